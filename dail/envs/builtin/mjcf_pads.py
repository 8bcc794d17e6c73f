"""A two-fingered gripper's pads, found from its geometry, whatever linkage moves them."""

from dataclasses import dataclass

import mujoco
import numpy as np

from dail.envs.builtin.mjcf_jaw import SingleJaw
from dail.envs.builtin.mjcf_model import bodies_below


@dataclass(frozen=True)
class Pads:
    """The `geoms` at the two fingertips, and all the `parts` of their bodies that collide.

    `approach` is the way that the fingers point and `closing` the way from one to the other, as
    [3] unit vectors in the pose that they were found in.
    """

    geoms: list[int]
    parts: np.ndarray
    approach: np.ndarray
    closing: np.ndarray
    widest: float = np.inf  # the gap that is worth using, in metres

    @classmethod
    def find(cls, model: mujoco.MjModel, data: mujoco.MjData, hand: int) -> "Pads | None":
        """The pads of the body `hand`, in `data`'s pose; None unless fingers move on both sides."""
        palm = model.body_weldid[hand]
        fingers = [each for each in bodies_below(model, palm) if model.body_weldid[each] != palm]
        solid = (model.geom_contype | model.geom_conaffinity) > 0
        geoms = np.flatnonzero(np.isin(model.geom_bodyid, fingers) & solid)
        if len(set(model.body_weldid[model.geom_bodyid[geoms]])) < 2:
            return None
        places = data.geom_xpos[geoms] - data.geom_xpos[geoms].mean(axis=0)
        roots = [each for each in fingers if model.body_weldid[model.body_parentid[each]] == palm]
        approach = _unit(data.geom_xpos[geoms].mean(axis=0) - data.xpos[roots].mean(axis=0))
        ahead = places @ approach
        sideways = places - np.outer(ahead, approach)
        closing = np.linalg.svd(sideways)[2][0]
        sides = [np.flatnonzero(sign * sideways @ closing > 0) for sign in (1, -1)]
        if not all(map(len, sides)):
            return None
        tips = [int(geoms[each[ahead[each].argmax()]]) for each in sides]
        parts = geoms[np.isin(model.geom_bodyid[geoms], model.geom_bodyid[tips])]
        return cls(tips, parts, approach, closing)

    def gap(self, model: mujoco.MjModel, data: mujoco.MjData) -> float:
        """Metres between the pads' surfaces."""
        return max(mujoco.mj_geomDistance(model, data, *self.geoms, 1.0, None), 0.0)

    def middle(self, model: mujoco.MjModel, data: mujoco.MjData) -> np.ndarray:
        """The [3] point between the pads' centres, in metres."""
        return data.geom_xpos[self.parts].mean(axis=0)


Gripper = Pads | SingleJaw


def find_gripper(model: mujoco.MjModel, data: mujoco.MjData, hand: int) -> Gripper | None:
    """That of the body `hand`, in `data`'s pose."""
    return Pads.find(model, data, hand) or SingleJaw.find(model, data, hand)


def _unit(vector: np.ndarray) -> np.ndarray:
    return vector / max(float(np.linalg.norm(vector)), 1e-9)
