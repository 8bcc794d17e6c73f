"""Units, frames and time limits that do not fit. Each check returns a warning, or None."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from dail.core.episodes import Episode
from dail.core.errors import InputError
from dail.evaluation.motion import effector_paths, fast_step, spread_of
from dail.geometry.frame import Frame
from dail.geometry.frame_estimate import FEW_SCENES, Estimate, anchor_points
from dail.scenarios.layout import Layout

_OTHER_UNIT = 3.0  # scenes of two tasks differ by less than this factor
_SAME_EXTENT = 1.5
_GOAL_UNIT = 20.0  # judged from only a few starts, so it takes more
# A shift along an axis counts beyond this many spreads of the objects along it, plus this share of
# the scenes' size. So a table's height must agree closely, and a place on it only roughly.
_FAR_SPREADS, _FAR = 1.5, 0.12
_TURNED_DEGREES = 30
_OPENINGS = (-0.02, 0.25)  # metres; the hand of no arm reads less or more
_MOVES = 0.005  # metres
_PLAY_PACE = 0.8  # of its stride, that a learner keeps up along a whole path


def frame_mismatch(
    declared: Frame, estimate: Estimate, theirs: np.ndarray, ours: np.ndarray, objects: int
) -> str | None:
    """`estimate` is from `theirs`, `ours` and `objects`, as `estimate_frame` takes them."""
    found = estimate.frame
    fix = f'write frame = "auto" under [learner], or declare it: the starts suggest {found.line()}'
    ratio = declared.scale / found.scale
    if max(ratio, 1 / ratio) > _OTHER_UNIT and not _same_extent(theirs, declared.scale * ours):
        return f"the units differ: the learner's lengths read {ratio:.3g} times the expert's; {fix}"
    size, anchors = theirs.shape[2], anchor_points(theirs, ours, objects)
    places = (
        theirs[:, anchors].reshape(-1, size),
        declared.affine(size)(ours[:, anchors]).reshape(-1, size),
    )
    gaps = np.abs(places[0].mean(axis=0) - places[1].mean(axis=0))
    spreads = _FAR_SPREADS + (len(ours) < FEW_SCENES) * 2 / np.sqrt(len(ours))
    allowed = spreads * np.max([each.std(axis=0) for each in places], 0) + _FAR * estimate.size
    if (gaps > allowed).any():
        gap = np.linalg.norm(gaps)
        return f"the frames differ: the learner's scenes lie {gap:.2g} from the expert's; {fix}"
    turn = abs((declared.yaw_degrees - found.yaw_degrees + 180) % 360 - 180)
    if estimate.turn_decided and estimate.alike and turn > _TURNED_DEGREES:
        return f"the frames differ: the learner's scenes are turned by {turn:.0f} degrees; {fix}"
    return None


def _same_extent(theirs: np.ndarray, ours: np.ndarray) -> bool:
    """From a few starts, the estimate falls back on a usual unit, and misses a scale such as 4."""
    used = anchor_points(theirs, ours, 0)
    extents = [np.linalg.norm(each[:, used].std(axis=(0, 1))) for each in (theirs, ours)]
    return bool(max(extents) < _SAME_EXTENT * min(extents))


def goal_unit_mismatch(
    expert: Layout, theirs: Sequence[Episode], learner: Layout, ours: Sequence[Episode]
) -> str | None:
    """Whether the learner's goals alone are in another unit, which no `frame` can mend."""
    if not expert.goal.size or expert.goal.size % expert.position_dim:
        return None
    sizes: list[Any] = []
    for layout, episodes in ((expert.in_own_frame(), theirs), (learner.in_own_frame(), ours)):
        starts = np.stack([each.states[0] for each in episodes])
        goals = layout.goal(starts)[:, : layout.position_dim].astype(np.float64)
        if not goals.any():  # padding
            return None
        away = np.linalg.norm(goals - layout.position(starts), axis=1).mean()
        motion = spread_of(np.concatenate(effector_paths(layout, episodes)))
        # One finger's goal may be just where it starts.
        sizes.append([np.linalg.norm(np.ptp(goals, axis=0)), max(away, motion), motion])
    varied = min(sizes[0][0], sizes[1][0]) > 0 and min(len(theirs), len(ours)) > 3
    spread, away, motion = np.maximum(sizes[1], 1e-12) / np.maximum(sizes[0], 1e-12)
    ratio = spread if varied else away
    if min(np.abs(np.log([ratio, ratio / motion]))) < np.log(_GOAL_UNIT):
        return None
    return (
        f"the units differ: the learner's goals read about {ratio:.2g} times the expert's, and its "
        "effector does not; give its goals in the unit of its effector"
    )


def gripper_mismatch(layout: Layout, episodes: Sequence[Episode], name: str) -> str | None:
    """Whether the opening of the domain called `name` can be in metres."""
    if not layout.has_gripper or layout.hand.fingers:
        return None
    openings = np.concatenate([layout.effector(each.states)[:, -1] for each in episodes])
    low, high = np.percentile(openings, [2, 98])  # fingers that hit something bend past their stops
    if low >= _OPENINGS[0] and high <= _OPENINGS[1]:
        return None
    return (
        f"the {name}'s gripper reads {low:.3g} to {high:.3g}, which is not in metres; give its "
        "units, as in gripper = { columns = ..., closed = 0, open = 1, width = 0.08 }"
    )


def time_mismatch(
    expert: Layout,
    expert_play: Sequence[Episode],
    demonstrations: Sequence[Episode],
    learner: Layout,
    learner_play: Sequence[Episode],
) -> str | None:
    """Whether the learner can travel as far in an episode as the expert does until it succeeds."""
    lengths = [
        np.linalg.norm(np.diff(path, axis=0), axis=1)[: 1 + np.argmax(each.successes)].sum()
        for each, path in zip(demonstrations, effector_paths(expert, demonstrations), strict=True)
        if each.successes is not None and each.successes.any()
    ]
    # With no success to go by, a skill is taken to fill a quarter of its time limit.
    usual = fast_step(effector_paths(expert, expert_play)) * expert.spec.horizon / 4
    stride = max(fast_step(effector_paths(learner, learner_play)), 1e-12)
    needed = (np.mean(lengths) if lengths else usual) / (_PLAY_PACE * stride)
    if needed <= learner.spec.horizon or learner.spec.ends_itself:
        return None
    return (
        f"the learner's time limit is {learner.spec.horizon} steps, and at its speed the expert's "
        f"path takes about {needed:.0f}; raise max_episode_steps in its kwargs"
    )


def check_gripper_moves(
    expert: Layout, theirs: Sequence[Episode], learner: Layout, ours: Sequence[Episode]
) -> None:
    """Refuse a learner whose opening never changes in play, where the expert's does."""
    if not (expert.has_gripper and learner.has_gripper):
        return
    spans = [
        np.ptp(np.concatenate([layout.effector(each.states)[:, -1] for each in episodes]))
        for layout, episodes in ((expert, theirs), (learner, ours))
    ]
    if spans[0] > _MOVES > 100 * spans[1] and sum(map(len, ours)) >= 50:
        raise InputError(
            "the learner's `gripper` never changes while it plays, so it could not grasp; check "
            "those columns, and that an action drives the fingers"
        )
