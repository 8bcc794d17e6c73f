"""What two domains' first states say of the frame, and of the axes of their hands."""

from typing import TypeGuard

import numpy as np
from scipy.spatial.transform import Rotation

from dail.geometry.frame import is_spatial
from dail.geometry.frame_estimate import Estimate, estimate_frame, yaw_between
from dail.geometry.rotations import nearer_half_turn, nearest_rotation
from dail.scenarios.column_groups import RotationColumns
from dail.scenarios.layout import Layout

_TIPPED = 0.2
_OTHER_AXES = 60  # degrees; hands that merely start in other poses differ by less
_USUAL = 0.7  # of a rotation's size: what is left of it in the mean of starts that are alike


def frame_of_starts(
    expert: Layout,
    theirs: np.ndarray,
    learner: Layout,
    ours: np.ndarray,
    rng: np.random.Generator,
    size: float | None = None,
) -> Estimate:
    """The frame that [N, state_dim] first states suggest, whatever the scenario declares.

    Objects' rotations are believed before the hands', since each robot has its own start pose.
    `size` is the scale, if it is known and the units turn out to be the same.
    """
    first, second = expert.in_own_frame(), learner.in_own_frame()
    if not is_spatial(expert.position_dim):
        return Estimate(learner.frame, 1.0, turn_decided=True, alike=True)
    if expert.position_dim > 3:
        points = (e.scenes(s).reshape(len(s), -1, 3) for e, s in ((first, theirs), (second, ours)))
        return estimate_frame(next(points), next(points), 0, rng)
    reads = [
        (first.object_rotations, second.object_rotations),
        (first.hand_rotation, second.hand_rotation),
    ]
    if any(
        each and each.symmetric for each in (e.rotation for e in (*expert.things, *learner.things))
    ):
        reads = reads[1:]  # of the turns that look alike, a camera always gives the least
    hints = (yaw_between(a(theirs), b(ours)) for a, b in reads if a.size)
    hint = next((each for each in hints if each is not None), None)
    axes = [complex(*each.hands[0].closing_axis[:2]) for each in (expert, learner)]
    closing = round(np.angle(axes[0] / axes[1], deg=True)) if all(axes) else None
    scenes = first.scenes(theirs), second.scenes(ours)
    return estimate_frame(*scenes, expert.object_count, rng, hint, closing, size)


def axes_mismatch(
    expert: Layout, theirs: np.ndarray, learner: Layout, ours: np.ndarray
) -> str | None:
    """Whether a quaternion has the other order, or the hands' axes must differ."""
    sides = {"expert": (expert, theirs), "learner": (learner, ours)}
    for name, (layout, states) in sides.items():
        for each in filter(_is_quaternion, layout.rotations[1:]):
            tipped, reordered = (_tilt(each, s) for s in (states, _reordered(each, states)))
            if tipped > _TIPPED and reordered < 0.1 * tipped:
                return _other_order(f"the {name}'s `objects` only lie flat", each)
    turn = _turn_between_hands(expert, theirs, learner, ours)
    if turn is None or not learner.hand.rotation:
        return None
    if (degrees := np.degrees(turn.magnitude())) < _OTHER_AXES:
        return None
    whole = Rotation.from_euler("xyz", learner.hand.rotation.degrees, degrees=True) * turn
    fix = (5 * np.round(whole.as_euler("xyz", degrees=True) / 5)).astype(int).tolist()
    text = (
        f"the hands start {degrees:.0f} degrees apart. If they really stand alike, check the "
        f"rotation's `format`, or give the learner's effector turn_degrees = {fix}"
    )
    if _is_quaternion(hand := learner.hand.rotation):
        left = _turn_between_hands(expert, theirs, learner, _reordered(hand, ours))
        if left is not None and np.degrees(left.magnitude()) < _OTHER_AXES / 2:
            return f"{text}; {_other_order('they agree', hand)}"
    return text


def _turn_between_hands(
    expert: Layout, theirs: np.ndarray, learner: Layout, ours: np.ndarray
) -> Rotation | None:
    """From the learner's usual first rotation to the expert's; None if either has none."""
    if not expert.turns_hand:
        return None
    sides = (expert, theirs), (learner, ours)
    means = [side.hand_rotation(states).mean(axis=0, keepdims=True) for side, states in sides]
    if min(map(np.linalg.norm, means)) < _USUAL * np.sqrt(3):
        return None
    wanted, actual = map(nearest_rotation, means)
    wanted = nearer_half_turn(wanted, actual) if learner.is_symmetric else wanted
    return Rotation.from_matrix(actual.reshape(3, 3).T @ wanted.reshape(3, 3))


def _is_quaternion(rotation: RotationColumns | None) -> TypeGuard[RotationColumns]:
    return bool(rotation and rotation.posed and rotation.format in ("wxyz", "xyzw"))


def _reordered(rotation: RotationColumns, states: np.ndarray) -> np.ndarray:
    """Posed `states`, as they would be if this quaternion were read in the other order."""
    is_first = rotation.format == "wxyz"
    matrices = nearest_rotation(states[:, rotation.columns] + 1e-6 * np.eye(3).ravel())
    numbers = Rotation.from_matrix(matrices.reshape(-1, 3, 3)).as_quat(scalar_first=is_first)
    other = Rotation.from_quat(numbers, scalar_first=not is_first)
    states = states.copy()
    states[:, rotation.columns] = other.as_matrix().reshape(-1, 9)
    return states


def _tilt(rotation: RotationColumns, states: np.ndarray) -> float:
    """How much the starts differ in which side is up. On a table, they differ only in yaw."""
    return float(np.linalg.norm(states[:, rotation.columns[6:]].std(axis=0)))


def _other_order(finding: str, rotation: RotationColumns) -> str:
    other = "xyzw" if rotation.format == "wxyz" else "wxyz"
    return f'{finding} if the quaternion is read in the other order: format = "{other}"'
