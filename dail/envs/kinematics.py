"""Kinematics read from a simulator, for environments and the `ik` baseline. No method sees them."""

from collections.abc import Callable

import mujoco
import numpy as np

DAMPING = 0.03  # metres; without it the joints race near a singular pose
TURN_WEIGHT = 0.1  # metres that a radian of the hand's rotation counts as
TURN_GAIN = 0.3  # the share of the rotation's error that is removed in a step
POSTURE_GAIN = 0.01  # the same for the distance from the rest pose, in the null space


def rotation_vector(quaternion: np.ndarray) -> np.ndarray:
    """The [3] rotation vector, in radians, of a wxyz quaternion."""
    vector = np.zeros(3)
    mujoco.mju_quat2Vel(vector, quaternion, 1.0)
    return vector


def turn_between(start: np.ndarray, now: np.ndarray) -> np.ndarray:
    """The [3] rotation vector, in radians and world axes, from one [3, 3] rotation to another."""
    quaternion = np.zeros(4)
    mujoco.mju_mat2Quat(quaternion, (now @ start.T).ravel())
    return rotation_vector(quaternion)


def joint_limits(model: mujoco.MjModel, joints: np.ndarray) -> np.ndarray:
    """[2, joints]: the least and greatest position of each; infinite where it has no limits."""
    return np.where(model.jnt_limited[joints], model.jnt_range[joints].T, [[-np.inf], [np.inf]])


def damped_least_squares(jacobian: np.ndarray, motion: np.ndarray, damping: float) -> np.ndarray:
    """The [joints] step that best gives the [rows] `motion` through a [rows, joints] Jacobian.

    Takes batches.
    """
    transposed = jacobian.swapaxes(-1, -2)
    square = jacobian @ transposed + damping**2 * np.eye(jacobian.shape[-2])
    return (transposed @ np.linalg.solve(square, motion[..., None]))[..., 0]


def joint_step(
    model: mujoco.MjModel,
    data: mujoco.MjData,
    joints: np.ndarray,
    point: np.ndarray,
    body: int,
    step: np.ndarray,
    turn: np.ndarray | None = None,
    rest: np.ndarray | None = None,
) -> np.ndarray:
    """How far to move `joints`, by id, so that the `point` on `body` moves by `step` metres.

    `turn` is the rotation vector from the body's orientation to the wanted one, and spare joints
    drift to the `rest` angles. A joint that would pass its limit is left out.
    """
    linear, angular = np.zeros((2, 3, model.nv))
    mujoco.mj_jac(model, data, linear, angular, point, body)
    jacobian, motion = linear[: len(step)], step
    if turn is not None:
        jacobian = np.vstack([jacobian, TURN_WEIGHT * angular])
        motion = np.append(step, TURN_WEIGHT * TURN_GAIN * turn)
    jacobian, angles = jacobian[:, model.jnt_dofadr[joints]], data.qpos[model.jnt_qposadr[joints]]
    low, high = joint_limits(model, joints)
    drift = 0 * angles if rest is None else POSTURE_GAIN * (rest - angles)
    free = np.ones(len(joints), bool)
    while True:
        left = motion - jacobian @ (free * drift)
        change = free * drift + damped_least_squares(jacobian * free, left, DAMPING)
        stopped = (angles + change < low) & (change < 0) | (angles + change > high) & (change > 0)
        if not stopped.any():
            return change
        free &= ~stopped


def within_bounds(actions: np.ndarray) -> np.ndarray:
    """Scaled into [-1, 1] along the last axis. Clipping would bend the effector's direction."""
    return actions / np.maximum(np.abs(actions).max(axis=-1, keepdims=True), 1)


def action_for_rates(
    simulate: Callable[[np.ndarray], np.ndarray], rates: np.ndarray, action_dim: int
) -> np.ndarray:
    """The action in [-1, 1] after which the joints turn at [joints] `rates`, for any actuators.

    `simulate` gives the [N, joints] rates one step after each of [N, action_dim] actions. Both
    rates may have a leading axis for several robots.
    """
    nudge = 0.05  # small enough that no servo meets its force limit
    idle, nudged = np.split(simulate(nudge * np.eye(action_dim + 1, action_dim, -1)), [1], axis=-2)
    inverse = np.linalg.pinv((nudged - idle) / nudge, 1e-4)
    return within_bounds(((rates[..., None, :] - idle) @ inverse)[..., 0, :])
