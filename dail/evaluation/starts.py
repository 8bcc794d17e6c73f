"""What two domains' first states say of the frame, and of the axes of their hands."""

import numpy as np
from scipy.spatial.transform import Rotation

from dail.geometry.frame_estimate import Estimate, estimate_frame, yaw_between
from dail.geometry.rotations import nearer_half_turn, nearest_rotation
from dail.scenarios.layout import Layout

_OTHER_AXES = 60  # degrees; hands that merely start in other poses differ by less
_USUAL = 0.7  # of a rotation's size: what is left of it in the mean of starts that are alike


def frame_of_starts(
    expert: Layout, theirs: np.ndarray, learner: Layout, ours: np.ndarray, rng: np.random.Generator
) -> Estimate:
    """The frame that [N, state_dim] first states suggest, whatever the scenario declares.

    Objects' rotations are believed before the hands', since each robot has its own start pose.
    """
    first, second = expert.in_own_frame(), learner.in_own_frame()
    reads = (
        (first.object_rotations, second.object_rotations),
        (first.hand_rotation, second.hand_rotation),
    )
    hints = (yaw_between(a(theirs), b(ours)) for a, b in reads if a.size)
    hint = next((each for each in hints if each is not None), None)
    return estimate_frame(first.scenes(theirs), second.scenes(ours), expert.object_count, rng, hint)


def axes_mismatch(
    expert: Layout, theirs: np.ndarray, learner: Layout, ours: np.ndarray
) -> str | None:
    """Whether the hands start so far turned from each other that their axes must differ."""
    if not expert.turns_hand:
        return None
    sides = (expert, theirs), (learner, ours)
    means = [side.hand_rotation(states).mean(axis=0, keepdims=True) for side, states in sides]
    if min(map(np.linalg.norm, means)) < _USUAL * np.sqrt(3) or not learner.hand.rotation:
        return None
    wanted, actual = map(nearest_rotation, means)
    wanted = nearer_half_turn(wanted, actual) if learner.is_symmetric else wanted
    turn = Rotation.from_matrix(actual.reshape(3, 3).T @ wanted.reshape(3, 3))
    if (degrees := np.degrees(turn.magnitude())) < _OTHER_AXES:
        return None
    whole = Rotation.from_euler("xyz", learner.hand.rotation.degrees, degrees=True) * turn
    fix = (5 * np.round(whole.as_euler("xyz", degrees=True) / 5)).astype(int).tolist()
    return (
        f"the hands start {degrees:.0f} degrees apart. If they really stand alike, check the "
        f"rotation's `format`, or give the learner's effector turn_degrees = {fix}"
    )
