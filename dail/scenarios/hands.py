"""Hands that are not alike: another number of fingers, or fingers in place of a gripper."""

from collections.abc import Callable
from dataclasses import replace
from itertools import combinations

import numpy as np
from scipy.spatial.distance import pdist

from dail.core.arrays import Affine
from dail.scenarios.column_groups import GripperColumns
from dail.scenarios.layout import Layout

Start = Callable[[], np.ndarray]  # gives a domain's usual [state_dim] first state
_MOST_UNMATCHED = 3
_PADS = (
    0.2  # of the first opening: how far above its tips a pinch holds. At their ends, things slip.
)


def matched(expert: Layout, learner: Layout, theirs: Start, ours: Start) -> tuple[Layout, Layout]:
    """Both layouts, with the same effectors if they are hands'; otherwise as they are."""
    if not _are_fingertips(learner):
        return expert, learner
    if len(expert.hands) == 1 and expert.has_gripper and expert.position_dim == 3:
        return expert, _pinching(learner, ours(), expert.hand.closing_axis)
    counts = sorted(len(each.hands) for each in (expert, learner))
    if _are_fingertips(expert) and counts[0] > 2 and 0 < np.ptp(counts) <= _MOST_UNMATCHED:
        return _with_common_fingers(expert, learner, theirs(), ours())
    return expert, learner


def _are_fingertips(layout: Layout) -> bool:
    are_several = layout.has_effector and len(layout.hands) > 1
    return are_several and layout.position_dim == 3 and layout.has_bare_points


def _pinching(layout: Layout, start: np.ndarray, axis: np.ndarray) -> Layout:
    """The fingertips as one gripper, which closes along the expert's `axis` if that is known.

    The thumb is the one that starts farthest from the others. Any `offset` of its is the pinch's.
    """
    tips = layout.position(start).reshape(-1, 3)
    thumb = int(np.linalg.norm(tips - tips.mean(axis=0), axis=1).round(6).argmax())
    way = np.delete(tips, thumb, axis=0).mean(axis=0) - tips[thumb]
    axis = axis * np.sign(axis @ way) if axis.any() else way * [1, 1, 0]
    axis = (axis / (np.linalg.norm(axis) + 1e-12)).astype(np.float32)
    along = layout.frame.affine(3).matrix @ axis
    fingers = tuple(each.position for index, each in enumerate(layout.hands) if index != thumb)
    offset = layout.hands[thumb].offset or (
        0,
        0,
        round(_PADS * float(way @ axis) / layout.frame.scale, 4),
    )
    hand = replace(layout.hands[thumb], fingers=fingers, closing_axis=axis, offset=offset)
    weights = np.r_[-along, np.tile(along / len(fingers), len(fingers))]
    gripper = GripperColumns(hand.places, weights=tuple(weights.tolist()))
    return replace(layout, hands=(replace(hand, gripper=gripper),))


def _with_common_fingers(
    expert: Layout, learner: Layout, theirs: np.ndarray, ours: np.ndarray
) -> tuple[Layout, Layout]:
    """Those of the larger hand that lie most like the smaller one's, in the same order.

    The expert is told the usual goal for a finger that the learner lacks.
    """
    tips = expert.position(theirs).reshape(-1, 3), learner.position(ours).reshape(-1, 3)
    count = min(map(len, tips))

    def shape(points: np.ndarray) -> np.ndarray:
        return pdist(points) / (pdist(points).mean() + 1e-12)

    options = [
        (a, b)
        for a in combinations(range(len(tips[0])), count)
        for b in combinations(range(len(tips[1])), count)
    ]
    kept = min(
        options,
        key=lambda pair: np.abs(shape(tips[0][[*pair[0]]]) - shape(tips[1][[*pair[1]]])).sum(),
    )
    if (expert.spec.goal_dim, learner.spec.goal_dim) == (tips[0].size, tips[1].size):
        points = np.zeros((len(tips[1]), len(tips[0])), np.float32)
        points[kept[1], kept[0]] = 1
        usual = expert.goal(theirs) * np.repeat(~points.any(axis=0), 3)
        learner = replace(learner, goal_points=Affine(np.kron(points, np.eye(3, dtype="f")), usual))
    expert, learner = (
        replace(each, hands=tuple(each.hands[index] for index in own))
        for each, own in zip((expert, learner), kept, strict=True)
    )
    return expert, learner
