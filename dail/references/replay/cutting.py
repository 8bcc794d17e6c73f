"""Cutting demonstrations into pieces, each tied to an anchor.

The idea is MimicGen's (Mandlekar et al. 2023), where a person marks the pieces and their objects.
"""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from dail.geometry.paths import ever_nearer, without_loops
from dail.references.replay.anchors import FIRST_OBJECT, START, WORLD, placed, relative, unturned
from dail.references.replay.demonstration import SLIP, Demonstration, rigid, weighted
from dail.references.replay.destination import Destination, destination
from dail.references.replay.events import Move
from dail.references.replay.pieces import Pieces
from dail.references.replay.tidying import Row, agree, fit_grasp, fit_place, from_above, steady

_WAYPOINTS = 40  # of each piece
_SPACING = 0.05  # of the size; a tremor is smaller
_JOINED = 0.8  # the share of its way after which a piece lies exactly as it was demonstrated
_STEEP = 4.0  # how much faster a lifted object rises than it travels
_KNOCKED, _MISPLACED, _PRESSING = 0.25, 0.45, 0.3  # of the hand's span
_UNLESS_SET = ("carries", "fits", "keeps_turn", "is_last", "order", "keeps_place", "follows")
_UNLESS_SET += ("presses", "slip", "knock", "tolerance", "may_jam", "retry", "skips")  # type: ignore[assignment]


def destinations(demonstrations: Sequence[Demonstration]) -> list[list[Destination]]:
    """For each of every demonstration's `moves_or_reach`."""
    alike = defaultdict(list)
    for each in demonstrations:
        for order, move in enumerate(each.moves_or_reach):
            alike[order, move.index].append((each, move))
    ends = {key: destination(shown) for key, shown in alike.items()}
    return [
        [ends[order, move.index] for order, move in enumerate(each.moves_or_reach)]
        for each in demonstrations
    ]


def cut(
    demonstrations: Sequence[Demonstration], turning: Sequence[bool]
) -> tuple[Pieces, list[int]]:
    """All pieces, and each demonstration's first. `turning` flags the anchors that have a rotation.

    Before each approach is a piece that backs off, for a second attempt.
    """
    rows: list[Row] = []
    firsts = []
    alike = defaultdict(list)
    for each, ends in zip(demonstrations, destinations(demonstrations), strict=True):
        firsts.append(len(rows))
        frame = 0
        for order, (move, end) in enumerate(zip(each.moves_or_reach, ends, strict=True)):
            # A first move is tried again from any demonstration, and a later one from its own.
            retry = {"retry": len(rows) * bool(order)}
            rows.append(_backing_off(each, move))
            if move.index != START:
                rows.append(_approach(each, frame, move) | retry)
                alike["hand", "approach", order, move.index].append(rows[-1])
            rows.append(
                _move(each, move, end, turning) | retry | {"skips": move != each.moves_or_reach[-1]}
            )
            field = "object" if rows[-1]["carries"] else "hand"
            alike[field, "move", order, move.index].append(rows[-1])
            frame = move.end
        rows.append(_withdrawal(each, move, end) | retry)
    for (field, *_), group in alike.items():
        agree(group, field, demonstrations[0].size)
    fields = {key: np.array([row[key] for row in rows], np.float32) for key in rows[0]}
    for key in ("hand", "object", "blend", "shut"):
        fields[key] = fields[key].reshape(len(rows) * _WAYPOINTS, -1)
    return Pieces(**{k: v[:, None] if v.ndim == 1 else v for k, v in fields.items()}), firsts


def _backing_off(each: Demonstration, move: Move) -> Row:
    """Back to where the hand began; or only up to that height, if it picks things from above."""
    row = _piece(each, Move(0, 0, START), START)
    above = each.smooth[0, START, 2] - each.smooth[move.start, START, 2] > each.span
    picks = above and each.holds(move) and each.lifts(move)
    shut = 0 * row["shut"] + (each.shut[0] and not picks)
    own = {"keeps_place": picks, "keeps_turn": picks}
    return row | own | {"blend": np.linspace(1, 0, _WAYPOINTS), "shut": shut}


def _approach(each: Demonstration, start: int, move: Move) -> Row:
    """The way to an object, as seen from wherever that lay. Of several tries, the last is kept."""
    poses = each.smooth[start : move.start + 1]
    frame = poses[-1:, move.index]
    hand = placed(frame, relative(poses[:, move.index], poses[:, START]))
    kept = ever_nearer(weighted(hand, each.size), _SPACING * each.size)
    frames = np.minimum(start + np.array(kept), max(move.start - 1, start))
    row = _fields(each, hand[kept], hand[kept], each.shut[frames], frame, move.index)
    if each.holds(move) and each.lifts(move) and from_above(row, frame, each.span):
        fit_grasp(row, frame, each.span)
        row["up"] = frame[0, 9:]
    return row | {"knock": _KNOCKED * each.span * each.holds(move)}


def _move(each: Demonstration, move: Move, end: Destination, turning: Sequence[bool]) -> Row:
    """The way of an object to its destination; or the hand's, if it moves none."""
    holds = each.holds(move)
    is_shut = move.index != START and each.shut[move.start : move.end].all()
    goes_elsewhere = bool(is_shut and (holds or each.lifts(move)) and end.anchor != move.index)
    row = _piece(each, move, end.anchor, end.turns, goes_elsewhere and each.lifts(move))
    carries = goes_elsewhere or (holds and each.lifts(move))
    fits = bool(goes_elsewhere and end.order and turning[move.index])
    there = each.smooth[move.start : move.end + 1, end.anchor, :3]
    is_still = np.ptp(there, axis=0).max() < _KNOCKED * each.span
    on_object = FIRST_OBJECT <= end.anchor < FIRST_OBJECT + each.objects
    frame = _frame(each, move.start, end.anchor, end.turns)
    if holds and carries:
        steady(row, "object" if fits else "hand", frame)
    if holds and goes_elsewhere and each.releases(move):
        fit_place(
            row, frame, each.smooth[each.leaves_at(move), move.index, :3], each.span, on_object
        )
    return row | {
        "carries": carries,
        "fits": fits,
        "keeps_turn": carries and not fits,
        "order": end.order * fits,
        "follows": on_object and is_still and end.anchor != move.index,
        "presses": _PRESSING * each.span * (move.index != START),
        "slip": SLIP * each.span * holds,
        "may_jam": goes_elsewhere or move.index == START,
    }


def _withdrawal(each: Demonstration, move: Move, end: Destination) -> Row:
    """From wherever the last `move` ends. It watches that the object stays held, or stays put."""
    last = each.leaves_at(move)
    row = _piece(each, Move(move.end, last, START), WORLD)
    row |= {"blend": np.ones(_WAYPOINTS), "is_last": 1.0}
    if not each.holds(move):
        return row
    row["moved"] = np.eye(each.poses.shape[1])[move.index]
    if not each.releases(move):
        return row | {"slip": SLIP * each.span}
    tolerance = _MISPLACED * each.span + 2 * np.median(end.misses)
    row = _piece(each, Move(move.end, last, move.index), end.anchor, end.turns) | {
        key: row[key] for key in ("blend", "is_last")
    }
    return row | {"tolerance": tolerance * (end.anchor != move.index)}


def _frame(each: Demonstration, at: int, anchor: int, turns: bool) -> np.ndarray:
    pose = each.smooth[at : at + 1, anchor]
    return pose if turns else unturned(pose)


def _piece(
    each: Demonstration, move: Move, anchor: int, turns: bool = True, lifts: bool = False
) -> Row:
    """The frames of `move`, tied to `anchor` as it lay at their start."""
    poses = each.smooth[move.start : move.end + 1]
    kept = without_loops(weighted(poses[:, START], each.size), _SPACING * each.size)
    hand = poses[kept, START]
    held = poses[kept, move.index]
    shut = each.shut[np.minimum(move.start + np.array(kept), max(move.end - 1, move.start))]
    if lifts:  # What the demonstration cleared at its leisure may stand nearer in another scene.
        away = np.linalg.norm(hand[:, :2] - hand[0, :2], axis=1)
        rise = (np.minimum(hand[0, 2] + _STEEP * away, hand[:, 2].max()) - hand[:, 2]).clip(0)
        rise[hand[:, 2].argmax() :] = 0
        hand[:, 2] += rise
        held[:, 2] += rise
    frame = _frame(each, move.start, anchor, turns)
    moved = np.eye(poses.shape[1])[move.index] * (move.index != START)
    return _fields(each, hand, held, shut, frame, anchor) | {"moved": moved, "turns": turns}


def _fields(
    each: Demonstration,
    hand: np.ndarray,
    held: np.ndarray,
    shut: np.ndarray,
    frame: np.ndarray,
    anchor: int,
) -> Row:
    """Those of `Pieces`, from [N, 12] poses along a path, and the pose `frame` of its `anchor`."""
    lengths = np.linalg.norm(np.diff(weighted(hand, each.size), axis=0), axis=1)
    gone = np.r_[0, np.cumsum(lengths + 1e-9 * each.size)]
    at = np.linspace(0, gone[-1], _WAYPOINTS)

    def along(values: np.ndarray) -> np.ndarray:
        return np.stack([np.interp(at, gone, column) for column in values.T], axis=1)

    hand = rigid(along(hand))
    held = rigid(along(held))
    count = each.poses.shape[1]
    # The gap to the scene at hand closes while the hand travels level, and not as it dips.
    left = np.linalg.norm(hand[:, :2] - hand[-1, :2], axis=1) + 0.15 * (at[-1] - at)
    return {
        "hand": relative(frame, hand),
        "object": relative(frame, held),
        "blend": np.minimum.accumulate(np.clip(1 - (1 - left / left[0]) / _JOINED, 0, 1)),
        "shut": along(shut[:, None].astype(float)).round(),
        "anchor": np.eye(count)[anchor],
        "moved": np.zeros(count),
        "turns": True,
        "up": np.zeros(3),
        **dict.fromkeys(_UNLESS_SET, 0),
    }
