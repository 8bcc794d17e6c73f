"""Joint limits from motion: a joint that stays put though it is driven, while the hand moves on."""

import numpy as np

UNKNOWN = 1e6  # fast steps, to a limit that was never met
_GIVE = 4.0  # fast steps, by which a joint that crashes into a soft stop may pass it
_CLEAR = 0.5  # fast steps; it is kept this far from where it was usually pressed
_STILL, _DRIVEN = 0.2, 0.03  # of the step that the servos should make; and that, of a fast one
_FEWEST = 6  # steps
_FREE = 3.0  # the hand's fast steps. If its height changed more, no table was in the way.


def find_stops(
    joints: np.ndarray, made: np.ndarray, expected: np.ndarray, heights: np.ndarray
) -> np.ndarray:
    """[2, joints]: the least and greatest position of each. Everything is in fast steps.

    Args:
        joints: [N, joints] positions before each step.
        made: The steps from there, and `expected` those of the servos' model.
        heights: [N], of the hand.
    """
    stops = np.outer([-1, 1], np.full(joints.shape[1], UNKNOWN))
    for side, sign in enumerate((-1, 1)):
        is_outmost = sign * joints > (sign * joints).max(axis=0) - _GIVE
        is_held = (
            is_outmost & (sign * expected > _DRIVEN) & (np.abs(made) < _STILL * sign * expected)
        )
        for joint, rows in enumerate(is_held.T):
            if rows.sum() >= _FEWEST and np.ptp(heights[rows]) > _FREE:
                stops[side, joint] = sign * (np.median(sign * joints[rows, joint]) - _CLEAR)
    return stops
