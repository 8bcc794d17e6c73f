"""Differential inverse kinematics within joint limits, for every identified or modelled arm."""

from collections.abc import Sequence

import numpy as np

from dail.core.arrays import Array, clip
from dail.geometry.rotations import constant, product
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
    xp = motion.__array_namespace__()
    eye = constant(np.eye(jacobian.shape[2]), motion)
    free = xp.ones_like(drift)
    step = drift
    for _ in range(_ROUNDS):
        known = free * drift + (1 - free) * step
        left = motion - xp.sum(jacobian * known[:, None, :], axis=2)
        moving = _transposed(jacobian * free[:, None, :])
        square = product(moving, _transposed(moving)) + damping * eye
        wanted = known + solve(square, product(moving, left[:, :, None]))[:, :, 0]
        step = clip(wanted, *room)
        free = xp.where(xp.abs(step - wanted) > 1e-9, 0.0 * free, free)
        if xp is np and free.all():
            break
    return step


def dexterity_gradient(jacobian: Array, weights: Array, damping: float) -> Array:
    """[N, joints]: the way from a singular pose, as the gradient of Yoshikawa's log manipulability.

    Args:
        jacobian: [N, 6, joints] of a serial chain, base first: the hand's step, then its turn.
        weights: [6], of its rows.
    """
    xp = jacobian.__array_namespace__()
    count = jacobian.shape[2]
    weighted = jacobian * weights[:, None]
    square = product(weighted, _transposed(weighted)) + damping**2 * constant(np.eye(6), jacobian)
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
    xp = first.__array_namespace__()

    def rolled(columns: Array, by: int) -> Array:
        return xp.concat([columns[:, by:, :], columns[:, :by, :]], axis=1)

    return rolled(first, 1) * rolled(second, 2) - rolled(first, 2) * rolled(second, 1)


def _transposed(matrices: Array) -> Array:
    return matrices.__array_namespace__().permute_dims(matrices, (0, 2, 1))
