"""Signs that a scenario names the wrong columns. Each check returns a warning, or None."""

from collections.abc import Sequence
from itertools import permutations

import numpy as np

from dail.core.arrays import length
from dail.core.episodes import Episode, transitions
from dail.evaluation.evidence import NEAR, Evidence
from dail.evaluation.mismatches import gripper_mismatch
from dail.evaluation.motion import fast_step, first_touches, spread_of
from dail.scenarios.layout import Layout

_EFFECTOR = "the learner's `effector` seems to name the wrong columns: "
_OBJECTS = "the learner's `objects` seem to name the wrong columns: "
_FEWEST_TOUCHES = 5
_NEARER = 0.75
_DRIVEN = 0.5  # the share of an object's motion that the effector's may explain, in play


def in_any_frame(found: Evidence) -> str | None:
    """Mistakes that show in the learner's own numbers, whatever its `frame` is."""
    if np.mean([np.any(np.diff(path, axis=0), axis=1).mean() for path in found.ours]) < 0.5:
        return _EFFECTOR + "they hardly ever move"
    return (
        _driven_object(found)
        or _not_the_achieved_goal(found)
        or _axes_in_other_order(found.expert, found.demonstrations, "expert")
        or _axes_in_other_order(found.learner, [*found.motion, *found.attempts], "learner")
        or _touches_from_afar(found)
        or gripper_mismatch(found.expert, found.demonstrations, "expert")
        or gripper_mismatch(found.learner, found.motion, "learner")
    )


def in_this_frame(found: Evidence) -> str | None:
    """Mistakes that a wrong frame would explain too, so that is ruled out first."""
    ratio = spread_of(np.concatenate(found.ours)) / found.spread
    is_one_point = found.learner.position_dim <= 3  # fingers do cross their range in a few steps
    if fast_step(found.ours) > 0.4 * ratio * found.spread and ratio > 2 and is_one_point:
        return _EFFECTOR + "they cross much of their range in one step, as velocities do"
    starts = [np.linalg.norm(each[:, 0] - each[:, -1], axis=1).mean() for each in found.starts]
    if (apart := starts[1] * found.learner.frame.scale) > 4 * max(starts[0], found.spread):
        return _EFFECTOR + f"they start {apart:.2g} from the goal, against {starts[0]:.2g}"
    return None


def _unit(found: Evidence) -> float:
    """What the learner's lengths must be multiplied by, if its declared scale is wrong."""
    return found.estimate.frame.scale / found.learner.frame.scale


def _driven_object(found: Evidence) -> str | None:
    learner, data = found.learner, transitions(found.motion)
    moves = learner.objects(data.next_state) - learner.objects(data.state)
    if not moves.any():
        return None
    steps = learner.position(data.next_state) - learner.position(data.state)
    left = moves - steps @ np.linalg.lstsq(steps, moves)[0]
    if np.abs(left).mean() < (1 - _DRIVEN) * np.abs(moves).mean():
        return _OBJECTS + "they move whenever the effector does, as a difference from it would"
    return None


def _not_the_achieved_goal(found: Evidence) -> str | None:
    """A point that is the expert's achieved goal should be the learner's too."""
    sides = (found.expert, found.demonstrations), (found.learner, found.attempts or found.motion)
    if any(side.achieved.size != side.position_dim for side, _ in sides):
        return None
    gaps = []
    for side, episodes in sides:
        states = np.concatenate([each.states for each in episodes])
        ways = side.scenes(states)[:, : 1 + side.object_count] - side.achieved(states)[:, None]
        gaps.append(np.median(np.linalg.norm(ways, axis=2), axis=0))
    if not found.learner.spec.own_form.under("achieved_goal"):  # then it is only a stand-in
        return None
    for index, (at_home, here) in enumerate(zip(*gaps, strict=True)):
        if at_home < 0.01 * found.spread and here * _unit(found) > NEAR * found.spread:
            start = (
                _OBJECTS + "the expert's object" if index else _EFFECTOR + "the expert's effector"
            )
            return f"{start} is its achieved goal, and the learner's is not"
    return None


def _axes_in_other_order(layout: Layout, episodes: Sequence[Episode], name: str) -> str | None:
    """An object that is pushed or carried is near the effector, and goes its way."""
    size = layout.position_dim
    if not layout.object_count:
        return None
    own = layout.in_own_frame()
    touches = []
    for episode in episodes:
        hand = own.position(episode.states)
        place = own.objects(episode.states)[:, :size]
        steps, moves = np.diff(hand, axis=0), np.diff(place, axis=0)
        moved = length(moves)[:, 0] > 0.2 * fast_step([hand])
        if moved.any():
            touches.append(np.stack([hand[1:], place[1:], steps, moves])[:, moved])
    if len(touches) < _FEWEST_TOUCHES:
        return None
    hand, place, steps, moves = np.concatenate(touches, axis=1)
    orders = list(map(list, permutations(range(size)))) if size <= 3 else [list(range(size))]
    gaps = [np.percentile(length(hand[:, order] - place), 75) for order in orders]
    along = [np.sum(steps[:, order] * moves) for order in orders]
    best = int(np.argmin(gaps))
    if gaps[best] > _NEARER * gaps[0] or along[best] <= max(2 * along[0], 0):
        return None
    return (
        f"the {name}'s `effector` and `objects` seem to have their columns in different orders: "
        f"they only touch with the effector's in the order {orders[best]}"
    )


def _touches_from_afar(found: Evidence) -> str | None:
    nudge, unit = 0.1 * found.spread, _unit(found)
    theirs = first_touches(found.expert, found.demonstrations, nudge)
    # In play, the back of the hand knocks objects too, from further away than its pads.
    for episodes, hand in ((found.attempts, 0.25), (found.motion, 0.5)):
        ours = unit * first_touches(found.learner, episodes, nudge / unit)
        if min(len(theirs), len(ours)) >= _FEWEST_TOUCHES:
            usual, here = np.median(theirs), np.percentile(ours, 25)
            if here <= 2 * usual + hand * found.spread:
                return None
            return (
                _EFFECTOR
                + f"objects move when it is {here:.2g} away, against {usual:.2g} for the expert"
            )
    return None
