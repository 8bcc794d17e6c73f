"""The pose in which an arm holds its hand down above a table."""

from collections.abc import Callable

import mujoco
import numpy as np
from scipy.spatial.transform import Rotation

from dail.envs.builtin.mjcf_model import has_overlap
from dail.envs.kinematics import joint_limits, joint_step, turn_between

_TRIES = 50  # poses from which it is searched for, the present one first


def tool_axes(axes: np.ndarray, way: np.ndarray) -> np.ndarray:
    """[2, 3]: of a hand's [3, 3] `axes`, the one along the `way` from its wrist, and another."""
    along = way @ axes
    index = int(np.abs(along).argmax()) if np.abs(along).max() > 2 * abs(along[2]) + 1e-3 else 2
    sign = np.sign(along[index]) if index < 2 else 1
    return np.array([sign * axes[:, index], axes[:, 2 if index == 1 else 1]])


def point_down(
    model: mujoco.MjModel,
    data: mujoco.MjData,
    joints: np.ndarray,
    hand: int,
    point: Callable[[], np.ndarray],
    axes: np.ndarray,
    target: np.ndarray,
) -> bool:
    """Move `data` to such a pose, and say whether there is one.

    Args:
        hand: The body that carries the `point`, which goes to the `target`.
        axes: [2, 3]. The first is to point down, and the second along y either way.
    """
    rng = np.random.default_rng(0)
    address = model.jnt_qposadr[joints]
    low, high = joint_limits(model, joints)
    first = data.qpos.copy()
    own = data.xmat[hand].reshape(3, 3)
    turns = [Rotation.align_vectors([[0, 0, -1], [0, y, 0]], axes)[0] for y in (1, -1)]
    uprights = [turn.as_matrix() @ own for turn in sorted(turns, key=Rotation.magnitude)]
    for upright, attempt in ((each, n) for each in uprights for n in range(_TRIES)):
        data.qpos = first
        data.qpos[address] += bool(attempt) * rng.uniform(-1.5, 1.5, len(address))
        data.qpos[address] = data.qpos[address].clip(low, high)
        for _ in range(200):
            mujoco.mj_kinematics(model, data)
            mujoco.mj_comPos(model, data)
            way = 0.3 * (target - point())
            turn = -turn_between(upright, own)
            data.qpos[address] += joint_step(model, data, joints, point(), hand, way, turn)
        mujoco.mj_forward(model, data)
        if max(*np.abs(way), *np.abs(turn)) < 1e-3 and not has_overlap(data):
            return True
    return False
