"""Cutting demonstrations into pieces, and finding the anchor that each is tied to.

The idea is MimicGen's (Mandlekar et al. 2023), where a person marks the pieces and their objects.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.ndimage import gaussian_filter1d

from dail.geometry.paths import ever_nearer, without_loops
from dail.geometry.rotations import nearest_rotation, turned
from dail.references.replay.anchors import FIRST_OBJECT, START, WORLD, placed, relative, unturned
from dail.references.replay.events import Move, Stroke, gripped, holding, moves, strokes
from dail.references.replay.pieces import Pieces

_WAYPOINTS = 40  # of each piece
_SMOOTHING = 1 / 150  # of a demonstration's frames
_SPACING = 0.05  # of the size; a tremor is smaller
_JOINED = 0.8  # the share of its way after which a piece lies exactly as it was demonstrated
_NEARNESS = 0.1  # an anchor counts as this share of its distance less steady
_LIFTED, _STEEP = 0.3, 4.0  # of the size; and how much faster a lifted object rises than it travels
_SAME_SPOT = 0.12  # of the size: ends that are usually this near each other mean one place
_HOLDS = 0.8  # of the widest opening; wider fingers hold nothing
_ALIKE = 0.3  # the distance between matrices that are 12 degrees apart


@dataclass(frozen=True)
class Demonstration:
    """[T, anchors, 12] `poses`, the [T] `opening` if there is one, and the shared scales."""

    poses: np.ndarray
    opening: np.ndarray | None
    size: float
    widest: float
    objects: int

    @cached_property
    def smooth(self) -> np.ndarray:
        """`poses` without their tremor."""
        poses = gaussian_filter1d(self.poses, _SMOOTHING * len(self.poses), axis=0, mode="nearest")
        return _rigid(poses.reshape(-1, 12)).reshape(poses.shape)

    @cached_property
    def _motions(self) -> list[Move]:
        return moves(self.smooth[:, START, :3], self._places, self.size)

    @property
    def _places(self) -> np.ndarray:
        return self.smooth[:, FIRST_OBJECT : FIRST_OBJECT + self.objects, :3]

    @cached_property
    def strokes(self) -> list[Stroke]:
        """Of the fingers."""
        if self.opening is None:
            return []
        opening = gaussian_filter1d(self.opening, _SMOOTHING * len(self.opening))
        least = holding(opening, self._places, self._motions)
        return strokes(
            np.maximum(opening, least if least < _HOLDS * self.widest else 0), self.widest
        )

    @cached_property
    def moves(self) -> list[Move]:
        """Of the objects, whose `index` is that of their anchor."""
        found = gripped(self._motions, self.strokes, self.smooth[:, START, :3], self.size)
        return [each._replace(index=FIRST_OBJECT + each.index) for each in found]

    @cached_property
    def fumbles(self) -> float:
        """The strokes of the fingers, and how far objects were knocked before they were moved."""
        knocks = [
            np.linalg.norm(
                _weighted(np.diff(self.smooth[[m.start // 4, m.start], m.index], axis=0), self.size)
            )
            for m in self.moves
        ]
        return len(self.strokes) + 4 * sum(knocks) / self.size

    @cached_property
    def shut(self) -> np.ndarray:
        """[T]: whether the fingers are to be shut. They shut on arrival, and open on leaving."""
        first = self.opening is not None and self.opening[0] < self.widest / 2
        shut = np.full(len(self.poses), not self.strokes[0].shuts if self.strokes else first)
        if self.strokes and not self.strokes[0].shuts and self.strokes[0].start < 0.1 * len(shut):
            shut[:] = False  # it only began half open
        for stroke in self.strokes:
            arrival = [each.start for each in self.moves if stroke.start <= each.start < stroke.end]
            shut[min([stroke.end, *arrival]) if stroke.shuts else stroke.start :] = stroke.shuts
        earliest = 0
        for move in self.moves:  # grasps that came to nothing are left out
            if (open_at := np.flatnonzero(~shut[earliest : move.start + 1])).size:
                shut[earliest + open_at[0] : earliest + open_at[-1]] = False
            earliest = move.end
        return shut


@dataclass(frozen=True)
class Destination:
    """The `anchor` at which a move ends; whether it `turns` the move; whether the object `fits`."""

    anchor: int
    turns: bool
    fits: bool


def destination(shown: Sequence[tuple[Demonstration, Move]]) -> Destination:
    """The anchor from which these like moves end most alike. With few, a near one is preferred."""
    index, size = shown[0][1].index, shown[0][0].size
    before = np.array([each.smooth[move.start] for each, move in shown])
    ends = np.array([each.smooth[move.end, index] for each, move in shown])
    travel = np.linalg.norm(ends[:, :3] - before[:, index, :3], axis=1).mean()
    options = []
    for anchor in range(before.shape[1]):
        if anchor == START or (anchor != WORLD and not before[:, anchor, :3].any()):  # padding
            continue
        for turns in (False, True):
            seen = relative(before[:, anchor] if turns else unturned(before[:, anchor]), ends)
            off = np.abs(seen - np.median(seen, axis=0))
            spread = np.linalg.norm(off[:, :3], axis=1).mean()
            away = np.linalg.norm(seen[:, :3], axis=1).mean()
            away = {index: 0.7 * travel, WORLD: 0.8 * travel}.get(anchor, away)
            askew = np.linalg.norm(off[:, 3:], axis=1).mean() if len(shown) > 1 else _ALIKE
            fits = askew < _ALIKE
            cost = spread + _NEARNESS * (away + size * (0.2 * turns + 2 * min(askew, _ALIKE)))
            options.append((cost, Destination(anchor, turns or anchor == index, bool(fits))))
    return min(options, key=lambda option: option[0])[1]


def cut(
    demonstrations: Sequence[Demonstration], turning: Sequence[bool]
) -> tuple[Pieces, list[int]]:
    """All pieces, and each demonstration's first. `turning` flags the anchors that have a rotation.

    Each starts with a piece that leads back to the episode's start, for a second attempt.
    """
    ends = {}
    for order in range(max(max(len(each.moves) for each in demonstrations), 1)):
        shown = [(d, m) for d in demonstrations for m in _moves_or_reach(d)[order : order + 1]]
        for index in {move.index for _, move in shown}:
            ends[order, index] = destination([pair for pair in shown if pair[1].index == index])

    rows, firsts = [], []  # type: ignore[var-annotated]
    alike = defaultdict(list)
    for each in demonstrations:
        firsts.append(len(rows))
        home = _piece(each, Move(0, 0, START), START)
        rows.append(
            home | {"blend": np.linspace(1, 0, _WAYPOINTS), "shut": 0 * home["shut"] + each.shut[0]}
        )
        frame = 0
        for order, move in enumerate(_moves_or_reach(each)):
            end = ends[order, move.index]
            is_object = move.index != START
            if is_object:
                rows.append(_approach(each, frame, move))
                alike["hand", order, move.index].append(rows[-1])
            carries = (
                is_object and each.shut[move.start : move.end].all() and end.anchor != move.index
            )
            fits = carries and end.fits and turning[move.index]
            flags = {"carries": carries, "fits": fits, "keeps_turn": carries and not fits}
            rows.append(_piece(each, move, end.anchor, end.turns, lifts=bool(carries)) | flags)
            alike["object", order, move.index] += rows[-1:] * bool(carries)
            frame = move.end
        last = _piece(each, Move(frame, len(each.poses) - 1, START), WORLD)
        rows.append(last | {"blend": np.ones(_WAYPOINTS), "is_last": 1.0})
    for (field, *_), group in alike.items():
        _agree(group, field, demonstrations[0].size)
    fields = {key: np.array([row[key] for row in rows], np.float32) for key in rows[0]}
    for key in ("hand", "object", "blend", "shut"):
        fields[key] = fields[key].reshape(len(rows) * _WAYPOINTS, -1)
    return Pieces(**{k: v[:, None] if v.ndim == 1 else v for k, v in fields.items()}), firsts


def _agree(rows: list[dict], field: str, size: float) -> None:
    """Bend like pieces so that the `field` ends at their usual place and tilt, if they have one.

    Each demonstration is a little off, which a soft hand forgives and a stiff one does not.
    """
    if len(rows) < 3:
        return
    ends = np.array([row[field][-1] for row in rows])
    places = ends[:, :3]
    axes = ends[:, 5::3]
    shifts = np.median(places, axis=0) - places
    tilts = np.cross(axes, np.median(axes, axis=0))
    for row, shift, tilt in zip(rows, shifts, tilts, strict=True):
        share = 1 - row["blend"][:, None]
        is_usual = np.linalg.norm(shift) < 2 * _SAME_SPOT * size
        if is_usual and np.median(np.linalg.norm(shifts, axis=1)) < _SAME_SPOT * size:
            for key in ("hand", "object"):
                row[key][:, :3] += share * shift
        if np.median(np.linalg.norm(tilts, axis=1)) < _ALIKE / 2:
            row[field][:, 3:] = turned(row[field][:, 3:], share * tilt)


def _moves_or_reach(demonstration: Demonstration) -> list[Move]:
    return demonstration.moves or [Move(0, len(demonstration.poses) - 1, START)]


def _approach(each: Demonstration, start: int, move: Move) -> dict:
    """The way to an object, as seen from wherever that lay. Of several tries, the last is kept."""
    poses = each.smooth[start : move.start + 1]
    hand = placed(poses[-1:, move.index], relative(poses[:, move.index], poses[:, START]))
    kept = ever_nearer(_weighted(hand, each.size), _SPACING * each.size)
    frames = np.minimum(start + np.array(kept), max(move.start - 1, start))
    path = hand[kept], hand[kept], each.shut[frames]
    return _fields(each, *path, poses[-1:, move.index], move.index)


def _piece(
    each: Demonstration, move: Move, anchor: int, turns: bool = True, lifts: bool = False
) -> dict:
    """The frames of `move`, tied to `anchor` as it lay at their start."""
    poses = each.smooth[move.start : move.end + 1]
    kept = without_loops(_weighted(poses[:, START], each.size), _SPACING * each.size)
    hand = poses[kept, START]
    held = poses[kept, move.index]
    shut = each.shut[np.minimum(move.start + np.array(kept), max(move.end - 1, move.start))]
    if lifts and hand[:, 2].max() - hand[0, 2] > _LIFTED * each.size:
        # What the demonstration cleared at its leisure may stand nearer in another scene.
        away = np.linalg.norm(hand[:, :2] - hand[0, :2], axis=1)
        rise = (np.minimum(hand[0, 2] + _STEEP * away, hand[:, 2].max()) - hand[:, 2]).clip(0)
        rise[hand[:, 2].argmax() :] = 0
        hand[:, 2], held[:, 2] = hand[:, 2] + rise, held[:, 2] + rise
    frame = poses[:1, anchor] if turns else unturned(poses[:1, anchor])
    moved = np.eye(poses.shape[1])[move.index] * (move.index != START)
    return _fields(each, hand, held, shut, frame, anchor) | {"moved": moved, "turns": turns}


def _fields(
    each: Demonstration,
    hand: np.ndarray,
    held: np.ndarray,
    shut: np.ndarray,
    frame: np.ndarray,
    anchor: int,
) -> dict:
    """Those of `Pieces`, from [N, 12] poses along a path, and the pose `frame` of its `anchor`."""
    lengths = np.linalg.norm(np.diff(_weighted(hand, each.size), axis=0), axis=1)
    gone = np.r_[0, np.cumsum(lengths + 1e-9 * each.size)]
    at = np.linspace(0, gone[-1], _WAYPOINTS)

    def along(values: np.ndarray) -> np.ndarray:
        return np.stack([np.interp(at, gone, column) for column in values.T], axis=1)

    hand = _rigid(along(hand))
    held = _rigid(along(held))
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
        **dict.fromkeys(("carries", "fits", "keeps_turn", "is_last"), False),
    }


def _weighted(poses: np.ndarray, size: float) -> np.ndarray:
    """So that distances between them count a radian as 0.7 of the size."""
    return poses * np.r_[[1] * 3, [size / 2] * 9]


def _rigid(poses: np.ndarray) -> np.ndarray:
    return np.hstack([poses[:, :3], nearest_rotation(poses[:, 3:])])
