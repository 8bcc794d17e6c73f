"""Differential inverse kinematics within joint limits, for every identified or modelled arm."""

from collections.abc import Sequence

import numpy as np

from dail.core.arrays import Array, clip, namespace
from dail.geometry.rotations import constant, identity, product
from dail.geometry.solving import solve

_ROUNDS = 3  # so many joints may reach their limits in turn


def joint_step(
    jacobian: Array, motion: Array, room: Sequence[Array], drift: Array, damping: Array
) -> Array:
    """The [N, joints] step that best makes a `motion` of the hand, by damped least squares.

    Args:
        jacobian: [N, rows, joints], with its rows weighted as those of the [N, rows] `motion` are.
        room: How far each joint may go down and up. One that gets there leaves the rest to others.
        drift: [N, joints], what spare joints do.
        damping: A square, in the Jacobian's units.
    """
    xp = namespace(motion)
    eye = constant(identity(jacobian.shape[2]), motion)
    known, moving = drift, _transposed(jacobian)  # `moving` has zeros for the joints at a limit
    for _ in range(_ROUNDS):
        left = motion - product(jacobian, known[:, :, None])[:, :, 0]
        square = product(moving, _transposed(moving)) + damping * eye
        wanted = known + solve(square, product(moving, left[:, :, None]))[:, :, 0]
        step = clip(wanted, *room)
        is_stopped = xp.abs(step - wanted) > 1e-9
        if xp is np and not is_stopped.any():  # a further round would change nothing
            break
        known = xp.where(is_stopped, step, known)
        moving = xp.where(is_stopped[:, :, None], 0.0 * moving, moving)
    return step


def dexterity_gradient(jacobian: Array, weights: Array, damping: float) -> Array:
    """[N, joints]: the way from a singular pose, as the gradient of Yoshikawa's log manipulability.

    Args:
        jacobian: [N, 6, joints] of a serial chain, base first: the hand's step, then its turn.
        weights: [6], of its rows.
    """
    xp = namespace(jacobian)
    count = jacobian.shape[2]
    weighted = jacobian * weights[:, None]
    square = product(weighted, _transposed(weighted)) + damping**2 * constant(identity(6), jacobian)
    slopes = solve(square, weighted) * weights[:, None]  # of that logarithm, by each entry
    steps, turns = jacobian[:, :3, :], jacobian[:, 3:, :]
    # A joint turns the columns after it, and moves the hand about the axes before it.
    later = _cross(steps, slopes[:, :3, :]) + _cross(turns, slopes[:, 3:, :])
    earlier = _cross(slopes[:, :3, :], turns)
    from_here = constant(np.tri(count)[None], jacobian)
    sums = turns * product(later, from_here) + steps * product(earlier, 1 - from_here)
    return xp.sum(sums, axis=1)


def _cross(first: Array, second: Array) -> Array:
    """Of the columns of two [N, 3, k] arrays."""
    xp = namespace(first)
    first, second = (xp.concat([each, each], axis=1) for each in (first, second))
    return first[:, 1:4, :] * second[:, 2:5, :] - first[:, 2:5, :] * second[:, 1:4, :]


def _transposed(matrices: Array) -> Array:
    return namespace(matrices).permute_dims(matrices, (0, 2, 1))
