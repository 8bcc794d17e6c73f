"""A Meta-World scene in which a Franka Panda carries the Sawyer's hand.

Meta-World finds its objects by their place in `qpos`, so the Sawyer's seven bodies stay, and each
takes a Panda link's place, inertia, limits and looks. As with the Sawyer, only the hand collides.
"""

from functools import cache
from pathlib import Path

import mujoco
import numpy as np

from dail.envs.builtin.panda import panda_scene

_BASE = (0, 0.15, 0)  # metres; the Panda is shorter than the Sawyer, so it stands nearer
_FACING_THE_TABLE = (1, 0, 0, 1)
_HOME = (0, -0.2, 0, -2.3, 0, 0.53, 0)  # the hand points down, near where the tasks start
_FLANGE = 0.107  # metres along the last link
_HAND_DEGREES = -135  # so that the last joint starts in the middle of its range


def with_panda(task: type) -> type:
    """A subclass of Meta-World's environment class `task`, whose model has the Panda."""

    def load(self: object) -> tuple[mujoco.MjModel, mujoco.MjData]:
        model = _scene(self.fullpath).compile()  # type: ignore[attr-defined]
        return model, mujoco.MjData(model)

    return type(task.__name__, (task,), {"_initialize_simulation": load})


@cache
def _panda() -> tuple[mujoco.MjModel, Path]:
    spec = panda_scene()
    return spec.compile(), Path(spec.meshdir)


def without_sawyer(path: str) -> mujoco.MjSpec:
    """The scene in `path`, with the Sawyer's links unseen, weightless and touching nothing."""
    spec = mujoco.MjSpec.from_file(path)
    base, hand = spec.body("right_arm_base_link"), spec.body("right_hand")
    kept = {hand.name, *(body.name for body in hand.find_all("body"))}
    for body in (base, *base.find_all("body")):
        if body.name not in kept:
            body.mass = min(body.mass, 1e-4)
            for geom in body.geoms:
                geom.contype, geom.conaffinity, geom.rgba = 0, 0, [0, 0, 0, 0]
    return spec


def _scene(path: str) -> mujoco.MjSpec:
    spec, (panda, meshes) = without_sawyer(path), _panda()
    base, hand = spec.body("right_arm_base_link"), spec.body("right_hand")
    base.pos, base.quat = _BASE, _FACING_THE_TABLE
    hand.pos, hand.quat = [0, 0, _FLANGE], _turned([1, 0, 0, 0], np.radians(_HAND_DEGREES))

    for index, body in enumerate([base, *(spec.body(f"right_l{i}") for i in range(7))]):
        link = panda.body(f"panda0_link{index}")
        spec.add_mesh(name=link.name, file=str(meshes / "collision" / f"link{index}.stl"))
        body.add_geom(
            type=mujoco.mjtGeom.mjGEOM_MESH,
            meshname=link.name,
            contype=0,
            conaffinity=0,
            group=1,
            rgba=[0.95, 0.95, 0.95, 1],
        )
        if index:
            # A reset starts from the model's own pose, and the Panda's zero is out of its range.
            joint, home = spec.joint(f"right_j{index - 1}"), _HOME[index - 1]
            joint.ref, joint.range = home, panda.joint(f"robot:panda0_joint{index}").range
            body.pos, body.quat = link.pos, _turned(link.quat, home)
            body.ipos, body.iquat = link.ipos, link.iquat
            body.mass, body.inertia = link.mass[0], link.inertia
    return spec


def _turned(quaternion: np.ndarray | list[int], angle: float) -> np.ndarray:
    """Turned by `angle` radians about its own third axis."""
    result = np.array(quaternion, np.float64)
    mujoco.mju_quatIntegrate(result, [0, 0, 1], angle)
    return result
