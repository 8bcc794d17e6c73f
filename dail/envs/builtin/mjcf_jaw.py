"""A gripper with one moving jaw, which closes against a finger that is part of the hand."""

from dataclasses import dataclass
from functools import partial

import mujoco
import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from dail.envs.builtin.mjcf_model import HINGE, ancestors, bodies_below
from dail.envs.builtin.mjcf_surfaces import surface
from dail.envs.kinematics import joint_limits

_PAD = 0.3  # of the jaw's length
_WIDEST_TURN = 0.9  # radians; beyond that, a hinged jaw only swings up and out of the way
_ALONG_THE_WRIST = 0.8  # a cosine; a jaw this near the last joint's axis is meant to point along it


@dataclass(frozen=True)
class SingleJaw:
    """The jaw on `joint`, of the body `palm`. It offers what `Pads` do.

    Attributes:
        line: The gap in metres is line[0] + line[1] * the joint's position.
        pad: [3], the middle of the fixed finger's pad, in the palm's axes.
        inwards: That pad's normal.
    """

    joint: int
    palm: int
    line: tuple[float, float]
    pad: np.ndarray
    inwards: np.ndarray
    approach: np.ndarray
    closing: np.ndarray
    widest: float

    @classmethod
    def find(cls, model: mujoco.MjModel, data: mujoco.MjData, hand: int) -> "SingleJaw | None":
        """The jaw of the body `hand`, in `data`'s pose; None unless it has just one."""
        palm = int(model.body_weldid[hand])
        bodies = bodies_below(model, palm)
        moving = [each for each in bodies if model.body_weldid[each] != palm]
        joints = np.flatnonzero(np.isin(model.jnt_bodyid, moving))
        fixed = surface(model, data, [each for each in bodies if each not in moving])
        jaw = surface(model, data, moving)
        if len(joints) != 1 or not (len(fixed) and len(jaw)):
            return None
        joint = int(joints[0])
        pivot, axis = data.xanchor[joint], data.xaxis[joint]
        is_hinge = model.jnt_type[joint] == HINGE
        radii = np.linalg.norm(np.cross(jaw - pivot, axis), axis=1)
        tip = jaw[radii > (1 - _PAD) * radii.max()]

        def moved(points: np.ndarray, change: float) -> np.ndarray:
            if not is_hinge:
                return points + change * axis
            return pivot + Rotation.from_rotvec(change * axis).apply(points - pivot)

        here = data.qpos[model.jnt_qposadr[joint]]
        low, high = joint_limits(model, joints)[:, 0].clip(here - np.pi, here + np.pi)
        tree = KDTree(fixed)
        ends = [low, high]
        nearness = [np.median(tree.query(moved(tip, each - here))[0]) for each in ends]
        shut, wide = ends if nearness[0] < nearness[1] else ends[::-1]
        positions = np.linspace(wide, shut, 120)
        near = partial(tree.query, distance_upper_bound=min(nearness) + 0.02 * radii.max())
        gaps = np.array([near(moved(tip, each - here))[0].min() for each in positions])
        first = int(np.argmax(gaps < gaps.min() + 0.01 * radii.max()))  # it may pass through
        tip = moved(tip, positions[first] - here)
        pad = fixed[tree.query(tip)[1]].mean(axis=0)
        sign = np.sign(wide - shut)
        lever = float(np.linalg.norm(np.cross(pad - pivot, axis))) if is_hinge else 1.0

        approach = pad - pivot - axis * ((pad - pivot) @ axis)
        approach /= np.linalg.norm(approach)
        above = np.flatnonzero(np.isin(model.jnt_bodyid, ancestors(model, palm)))
        if above.size and abs(along := data.xaxis[above[-1]] @ approach) > _ALONG_THE_WRIST:
            approach = np.sign(along) * data.xaxis[above[-1]]
        closing = sign * (np.cross(axis, approach) if is_hinge else axis)
        line = gaps[first] - sign * lever * positions[first], sign * lever
        own = data.xmat[palm].reshape(3, 3).T
        widest = min(line[0] + line[1] * wide, _WIDEST_TURN * lever)
        return cls(
            joint,
            palm,
            line,
            own @ (pad - data.xpos[palm]),
            own @ closing,
            approach,
            closing,
            widest,
        )

    def gap(self, model: mujoco.MjModel, data: mujoco.MjData) -> float:
        """Metres between the pads, along the jaw's arc."""
        return self.line[0] + self.line[1] * data.qpos[model.jnt_qposadr[self.joint]]

    def middle(self, model: mujoco.MjModel, data: mujoco.MjData) -> np.ndarray:
        """The [3] point half of the gap from the fixed pad, in metres."""
        own = self.pad + self.inwards * self.gap(model, data) / 2
        return data.xpos[self.palm] + data.xmat[self.palm].reshape(3, 3) @ own
