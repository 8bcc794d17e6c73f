"""Cutting demonstrations of several effectors into the phases of an `Ensemble`."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import fields, replace
from itertools import chain, pairwise
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from dail.core.arrays import Affine, picking, side_by_side
from dail.core.episodes import Episode
from dail.geometry.paths import without_loops
from dail.references.replay.analysis import anchors_of
from dail.references.replay.anchors import FIRST_OBJECT, START, WORLD, relative
from dail.references.replay.demonstration import Demonstration, demonstrations, rigid, weighted
from dail.references.replay.destination import Destination, destination
from dail.references.replay.ensemble import Ensemble
from dail.references.replay.ensemble_hand import Phases
from dail.references.replay.events import Move
from dail.references.replay.source import Grasp
from dail.scenarios.layout import Layout
from dail.scenarios.recorded import Label

_MOST = 100  # demonstrations
_WAYPOINTS = 50
_SPACING = 0.1  # of a hand's span; a tremor is smaller
_NEAR = 3.0  # spans from its grasp, within which a hand goes wholly by the object
_AT_HAND = 1.0  # spans from it, within which its fingers may touch the object
_BROUGHT = 4.0  # a taker goes by the object for the last quarter of its bringer's gap
_JOINED = 0.7  # the share of its way after which a hand is where it was demonstrated
_GRIPS = 0.15  # of the widest opening; narrower fingers hold nothing
_AT_ONCE = 0.03  # of a recording's frames
_LINGER = 2  # frames
_LETTING_GO = 0.01  # of it, over a recording's last frames

Shown = Sequence[Demonstration]  # one episode, for each effector


def fit_ensemble(
    expert: Layout,
    episodes: Sequence[Episode],
    labels: Sequence[Label],
    learner: Layout,
    widest: Sequence[float],
) -> tuple[Ensemble, dict[str, Any]]:
    """For a `learner` whose grippers have these `widest` openings, or 0; and what was found."""
    episodes = episodes[:_MOST]
    by_limb = [demonstrations(each, episodes, anchors_of(each)[0]) for each in expert.limbs]
    shown = list(zip(*by_limb, strict=True))
    holds = [_in_turn([_holds(each) for each in arms], len(arms[0].poses)) for arms in shown]
    shown = [tuple(map(_lingering, arms)) for arms in shown]
    reasons = _left_out(holds, labels)
    fumbles = [i for i in range(len(shown)) if i not in reasons and _fumbles(shown[i], holds[i])]
    if 2 * len(fumbles) <= len(shown) - len(reasons):
        reasons |= dict.fromkeys(fumbles, "it knocks or drops the object before its grasp")
    kept = [index for index in range(len(shown)) if index not in reasons]
    shown, holds = [shown[index] for index in kept], [holds[index] for index in kept]
    ends = _destinations(shown, holds)

    scene = _scene(expert)
    rows: list[list[dict[str, Any]]] = []
    starts, is_last = [], []
    for arms, own in zip(shown, holds, strict=True):
        phases = _Cutting(arms, own, ends, scene.size // 12).phases()
        starts.append(len(rows))
        is_last += [[False]] * (len(phases) - 1) + [[True]]
        rows += phases
    span = float(np.mean([each.span for each in shown[0]]))
    firsts = np.array([scene(episodes[index].states[0]) for index in kept])
    turns = [np.zeros(3), *(axis * quarters for quarters in (1, -1, 2) for axis in np.eye(3))]
    symmetries = Rotation.from_rotvec(np.pi / 2 * np.array(turns)).as_matrix()
    ensemble = Ensemble(
        parts=tuple(_stacked(each) for each in zip(*rows, strict=True)),
        grasps=tuple(Grasp(each) if each else None for each in widest),
        scene=_scene(learner),
        hands=side_by_side(*(_anchor(each, START) for each in learner.limbs)),
        turning=tuple(each.turns_hand for each in learner.limbs),
        scenes=firsts.astype(np.float32),
        weights=np.tile(np.r_[[0.25 / span] * 3, [1] * 9], scene.size // 12).astype(np.float32),
        starts=np.array(starts, np.float32),
        is_last=np.array(is_last, np.float32),
        symmetries=symmetries.reshape(-1, 9).astype(np.float32),
        position_dim=learner.position_dim,
        span=span,
    )
    names = [
        "the world",
        "its start",
        *(f"object {i + 1}" for i in range(expert.object_count)),
        "the goal",
    ]
    return ensemble, {
        "demonstrations": len(kept),
        "left_out": {labels[index].name: reason for index, reason in reasons.items()},
        "anchors": [names[each.anchor] for each in ends.values()],
    }


def _anchor(limb: Layout, index: int) -> Affine:
    read = anchors_of(limb)[0].read
    return read.then(picking(range(12 * index, 12 * index + 12), read.size))


def _scene(layout: Layout) -> Affine:
    """The world, each object, and each effector's goal if that is a place."""
    first = layout.limbs[0]
    goal = FIRST_OBJECT + layout.object_count
    reads = [_anchor(first, each) for each in (WORLD, *range(FIRST_OBJECT, goal))]
    return side_by_side(
        *reads, *(_anchor(e, goal) for e in layout.limbs if anchors_of(e)[0].count > goal)
    )


def _holds(each: Demonstration) -> list[Move]:
    """When the fingers are shut on which anchor: START for none. Failed grasps are left out."""
    if each.opening is None:
        return []
    last = len(each.poses) - 1
    strokes = each.strokes
    is_shut = each.opening[0] < each.widest / 2 and not (strokes and strokes[0].start < 0.1 * last)
    frames = [0] * bool(is_shut) + [
        e.end if e.shuts else e.start for e in strokes if e.shuts or is_shut or e != strokes[0]
    ]
    # A task may be over with the first instant of letting go.
    if (
        len(frames) % 2
        and each.opening[-1] - each.opening[frames[-1] :].min() > _LETTING_GO * each.widest
    ):
        rises = np.diff(each.opening[-3:]) > _LETTING_GO * each.widest / 2
        frames += [max(last - 2, frames[-1])] * bool(rises[-1])
    found = []
    for start, end in zip(frames[::2], [*frames[1::2], last + _LINGER + 1], strict=False):
        places = each.smooth[start : end + 1, FIRST_OBJECT : FIRST_OBJECT + each.objects, :3]
        away = np.linalg.norm(places - each.smooth[start : end + 1, START, None, :3], axis=2)
        is_on = each.objects and np.median(each.opening[start : end + 1]) > _GRIPS * each.widest
        index = FIRST_OBJECT + int((away.std(axis=0) + 0.1 * away[0]).argmin()) if is_on else START
        has_moved = np.ptp(each.smooth[start : end + 1, index, :3], axis=0).max() > each.span / 2
        is_lasting = end - start > 0.2 * last or end > last
        found += [Move(start, end, index)] * bool(is_lasting or (is_on and has_moved))
    return found


def _in_turn(holds: list[list[Move]], frames: int) -> list[list[Move]]:
    """A hand that lets go just as another grips the same object does so after that."""
    grasps = [each for moves in holds for each in _carried(moves)]

    def delayed(move: Move) -> Move:
        late = [
            e.start
            for e in grasps
            if e.index == move.index and 0 <= e.start - move.end <= _AT_ONCE * frames
        ]
        others = [
            each
            for each in late
            if each not in (e.start for moves in holds if move in moves for e in moves)
        ]
        return move._replace(end=max(others) + 1) if others else move

    return [list(map(delayed, moves)) for moves in holds]


def _lingering(each: Demonstration) -> Demonstration:
    """With its last frame repeated, so that what ends it has a phase of its own."""
    return replace(each, poses=np.pad(each.poses, [(0, _LINGER), (0, 0), (0, 0)], "edge"))


def _left_out(holds: list[list[list[Move]]], labels: Sequence[Label]) -> dict[int, str]:
    reasons = {
        i: "its recording says that it failed" for i in range(len(holds)) if labels[i].failed
    }
    reasons = reasons if len(reasons) < len(holds) else {}
    plots = {
        i: str([[m.index for m in arm] for arm in each])
        for i, each in enumerate(holds)
        if i not in reasons
    }
    [(usual, count)] = Counter(plots.values()).most_common(1)
    odd = [index for index, each in plots.items() if each != usual and 2 * count >= len(plots)]
    return dict(
        sorted((reasons | dict.fromkeys(odd, "it does not hold what most others hold")).items())
    )


def _fumbles(arms: Shown, holds: list[list[Move]]) -> bool:
    """Whether an object is moved before its first lasting grasp."""
    firsts = {m.index: m.start for m in sorted(chain(*map(_carried, holds)), reverse=True)}
    paths = (arms[0].smooth[: start + 1, index, :3] for index, start in firsts.items())
    return any(np.ptp(each, axis=0).max() > arms[0].span / 2 for each in paths)


def _destinations(shown: list[Any], holds: list[list[list[Move]]]) -> dict[tuple, Destination]:
    """By (effector, order, anchor that is moved). One that holds nothing moves itself."""
    alike = defaultdict(list)
    for arms, own in zip(shown, holds, strict=True):
        for arm, (each, moves) in enumerate(zip(arms, own, strict=True)):
            last = len(each.poses) - 1
            for order, move in enumerate(_carried(moves) or [Move(0, last, START)]):
                alike[arm, order, move.index].append((each, move._replace(end=min(move.end, last))))
    return {key: destination(each) for key, each in alike.items()}


def _width(each: Demonstration, move: Move | None) -> float:
    """The fingers' opening on the object of a `move`; 0 if they hold none."""
    if not move or move.index == START or each.opening is None:
        return 0.0
    return float(np.median(each.opening[move.start : move.end + 1]))


def _carried(moves: list[Move]) -> list[Move]:
    return [each for each in moves if each.index != START]


def _stacked(rows: Sequence[dict[str, Any]]) -> Phases:
    tables = {each.name: np.vstack([row[each.name] for row in rows]) for each in fields(Phases)}
    return Phases(**{name: each.astype(np.float32) for name, each in tables.items()})


class _Cutting:
    """One demonstration, whose scene has so many `anchors`."""

    def __init__(
        self, arms: Shown, holds: list[list[Move]], ends: dict[tuple, Destination], anchors: int
    ) -> None:
        self.arms = arms
        self.holds = holds
        self.ends = ends
        self.anchors = anchors
        self.last = len(arms[0].poses) - 1

    def phases(self) -> list[list[dict[str, Any]]]:
        """For each phase, each effector's fields of `Phases`."""
        events = {f for moves in self.holds for each in moves for f in each[:2] if f < self.last}
        return [
            [
                self._part(arm, start, end, self._waypoints(start, end))
                for arm in range(len(self.arms))
            ]
            for start, end in pairwise(sorted({0, *events, self.last}))
        ]

    def _waypoints(self, start: int, end: int) -> np.ndarray:
        """Times, in frames, that are evenly spaced along what all hands do together."""
        path = np.hstack(
            [weighted(e.smooth[start : end + 1, START], 2 * e.span) / e.span for e in self.arms]
        )
        return start + np.array(without_loops(path, _SPACING))

    def _along(self, values: np.ndarray, frames: np.ndarray) -> np.ndarray:
        """[waypoints, columns] of [T, columns] `values`, evenly spaced along the kept `frames`."""
        path = np.hstack(
            [weighted(e.smooth[frames, START], 2 * e.span) / e.span for e in self.arms]
        )
        gone = np.r_[0, np.cumsum(np.linalg.norm(np.diff(path, axis=0), axis=1) + 1e-9)]
        at = np.linspace(0, gone[-1], _WAYPOINTS)
        return np.stack([np.interp(at, gone, each) for each in values[frames].T], axis=1)

    def _holding(self, arm: int, frame: int) -> Move | None:
        return next((each for each in self.holds[arm] if each.start <= frame < each.end), None)

    def _part(self, arm: int, start: int, end: int, frames: np.ndarray) -> dict[str, Any]:
        each = self.arms[arm]
        hand = rigid(self._along(each.smooth[:, START], frames))
        held = [self._holding(arm, frame) for frame in (start, end)]
        row = {
            "hand": hand,
            "shut": [bool(move) for move in held],
            "holds": [_width(each, move) for move in held],
            "held": np.arange(self.anchors + len(self.arms))
            == (held[0].index - 1 if held[0] else -1),
        }
        carried = _carried(self.holds[arm])
        coming = next((move for move in carried if move.start > start), None)
        if (move := held[0]) and move.index != START:
            for other in range(arm):  # both hold one object, and so keep their relative pose
                if (theirs := self._holding(other, start)) and theirs.index == move.index:
                    lead = rigid(self._along(self.arms[other].smooth[:, START], frames))
                    return row | self._tied(self.anchors + other, lead, 1.0, 1.0)
            goal = self.ends[arm, carried.index(move), move.index]
            return row | self._to(arm, goal, move, start, hand)
        if coming:
            grasp = relative(*(each.smooth[[coming.start], i] for i in (coming.index, START)))
            thing = rigid(self._along(each.smooth[:, coming.index], frames))
            away = np.linalg.norm((relative(thing, hand) - grasp)[:, :3], axis=1, keepdims=True)
            weight = (2 - away / (_NEAR * each.span)).clip(0, 1)
            is_brought = False
            for other in set(range(len(self.arms))) - {arm}:
                if (theirs := self._holding(other, start)) and theirs.index == coming.index:
                    # Chasing an object that is still being brought round would hit its bringer.
                    left = self._part(other, start, end, frames)["blend"]
                    weight = weight * (1 - _BROUGHT * (left - left[-1])).clip(0)
                    is_brought = True
            # A hand may come near, rise and come again. The gap must not last into the first time.
            near = np.flatnonzero(away < _AT_HAND * each.span)
            blend = self._blend(each, hand, coming.start, end, near[0] if near.size else None)
            # A hand that has just let go may still be touching it, and would chase it for ever.
            follows = {"follows": (blend == 0) | is_brought}
            return row | self._tied(coming.index - 1, thing, weight, blend) | follows
        if carried:  # it withdraws from wherever it let go
            return row | self._tied(WORLD, hand, 0.0, 1.0)
        return row | self._to(arm, self.ends[arm, 0, START], Move(0, self.last, START), start, hand)

    def _to(
        self, arm: int, goal: Destination, move: Move, start: int, hand: np.ndarray
    ) -> dict[str, Any]:
        """For a hand that is on its way to where a `move` ends."""
        each = self.arms[arm]
        if goal.anchor == move.index:  # that is wherever it began
            return self._tied(WORLD, hand, 0.0, 1.0)
        is_goal = goal.anchor == FIRST_OBJECT + each.objects
        index = max(goal.anchor - 1, WORLD) + arm * is_goal
        anchor = np.tile(each.smooth[start, goal.anchor], (_WAYPOINTS, 1))
        end = min(
            [self.last, *(f for moves in self.holds for m in moves for f in m[:2] if f > start)]
        )
        return self._tied(index, anchor, 1.0, self._blend(each, hand, move.end, end)) | {
            "turns": goal.turns
        }

    def _blend(
        self, each: Demonstration, hand: np.ndarray, due: int, end: int, by: int | None = None
    ) -> np.ndarray:
        """The gap closes as the hand travels: well before the frame `due`, and `by` a waypoint."""
        gone = np.r_[
            0, np.cumsum(np.linalg.norm(np.diff(weighted(hand, 2 * each.span), axis=0), axis=1))
        ]
        later = weighted(each.smooth[[end, min(due, self.last)], START], 2 * each.span)
        whole = gone[-1] + np.linalg.norm(np.diff(later, axis=0))
        joined = min(_JOINED * whole, gone[by]) if by else _JOINED * whole
        return (1 - gone / (joined + 1e-9)).clip(0)[:, None]

    def _tied(self, index: int, anchor: np.ndarray, weight: Any, blend: Any) -> dict[str, Any]:
        column = np.ones((_WAYPOINTS, 1))
        goes_by = np.eye(self.anchors + len(self.arms))[index]
        return {"anchor": anchor, "weight": weight * column, "blend": blend * column} | {
            "goes_by": goes_by,
            "turns": True,
            "follows": 0 * column,
        }
