"""Pieces of demonstrations, and one of them laid into the scene at hand."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from dail.controllers.interface import Memory
from dail.core.arrays import Array, clip, join, length, namespace
from dail.geometry.rotations import nearer_half_turn, nearest_rotation, turn_between, turned
from dail.references.replay.anchors import START, placed, relative, unturned, upright

_BEHIND = 10  # waypoints, over which the heading of an object is taken


@dataclass(frozen=True)
class Pieces:
    """The pieces of all demonstrations, one after another.

    With a row for each waypoint: the poses of the `hand` and of the moved `object` relative to the
    piece's anchor; `blend`, the share that is left there of the gap to where the hand really began;
    and whether the fingers are `shut`.

    With a row for each piece: its `anchor` and the `moved` object, one-hot; whether it `turns` with
    the anchor; whether the hand `carries` the object, which then follows its own path however it
    was grasped; whether that object `fits` at one rotation only, or else the hand `keeps_turn`; and
    whether the piece `is_last`. These are 0 where they do not apply:

    Attributes:
        up: The vertical in the anchor's own axes. If that has tumbled, it is taken as upright.
        order: At how many turns about the vertical the object fits.
        keeps_place: The hand only rises.
        follows: The anchor is followed although an object is moved.
        presses: The most by which the hand goes on, where an object that it pushes is behind.
        slip: A held object that shifts this far in the hand has been missed or dropped.
        knock: An object that moves this far as the hand comes down on it has been knocked aside.
        tolerance: An object that ends this far from where it was left is fetched again.
        may_jam: A hand that is held up backs out, and tries again.
        retry: The piece to go back to after any of those; 0 for the nearest demonstration's first.
        skips: How many pieces lie between this one and the next.
    """

    hand: np.ndarray
    object: np.ndarray
    blend: np.ndarray
    shut: np.ndarray
    anchor: np.ndarray
    moved: np.ndarray
    turns: np.ndarray
    carries: np.ndarray
    fits: np.ndarray
    keeps_turn: np.ndarray
    is_last: np.ndarray
    up: np.ndarray
    order: np.ndarray
    keeps_place: np.ndarray
    follows: np.ndarray
    presses: np.ndarray
    slip: np.ndarray
    knock: np.ndarray
    tolerance: np.ndarray
    may_jam: np.ndarray
    retry: np.ndarray
    skips: np.ndarray

    @property
    def waypoints(self) -> int:
        """How many each piece has, evenly spaced."""
        return self.hand.shape[0] // self.anchor.shape[0]


class PlacedPiece:
    """Each episode's present piece, laid into its scene.

    Args:
        piece: [N, 1], its index among the `pieces`.
        poses: [N, anchors, 12], from `Anchors`.
        start: The [N, 12] pose in which the hand began the episode.
        memory: Holds the "anchor", "spin" and "gap" that the piece began with.
        fresh: [N, 1] flags of the pieces that begin on this step.
        symmetric: Whether the hand is the same after half a turn about its z axis.
    """

    def __init__(
        self,
        pieces: Pieces,
        piece: Array,
        poses: Array,
        start: Array,
        memory: Memory,
        fresh: Array,
        symmetric: bool,
    ) -> None:
        self.xp = xp = namespace(poses)
        self.pieces = pieces
        self.piece = piece
        self.hand = poses[:, START, :]
        chosen = self.of("anchor")
        moved = self.of("moved")
        self.held = xp.sum(moved[:, :, None] * poses, axis=1)
        self.moves = xp.sum(moved, axis=1, keepdims=True)
        anchor = xp.sum(chosen[:, :, None] * poses, axis=1)
        anchor = xp.where(chosen[:, START : START + 1] > 0, start, anchor)
        anchor = xp.where(self.of("turns") > 0, upright(anchor, self.of("up")), unturned(anchor))
        # An object is followed while the hand approaches it. What a move is tied to then stays put,
        # unless it lay still in the demonstration.
        is_fixed = xp.logical_and(self.moves > self.of("follows"), xp.logical_not(fresh))
        self.anchor = xp.where(is_fixed, memory["anchor"], anchor)
        self.spin = xp.where(fresh, self._least_spin(), memory["spin"])

        first = self._demonstrated(0.0 * piece)
        rotation = self.hand[:, 3:]
        if symmetric:  # but what the hand holds is not the same after half a turn
            nearer = nearer_half_turn(rotation, first[:, 3:])
            rotation = xp.where(self.of("fits") > 0, rotation, nearer)
        gap = join(self.hand[:, :3] - first[:, :3], turn_between(first[:, 3:], rotation))
        self.gap = xp.where(fresh, gap, memory["gap"])
        self.first_height = first[:, 2:3] + self.gap[:, 2:3]

    def of(self, field: str) -> Array:
        """The piece's row of a field of `Pieces`."""
        return self._rows(field, self.piece)

    def at(self, field: str, progress: Array) -> Array:
        """A field of `Pieces` between two waypoints. Past the last, it goes straight on."""
        count = self.pieces.waypoints
        whole = self.xp.minimum(self.xp.floor(progress), count - 2.0)
        before, after = (self._rows(field, count * self.piece + whole + i) for i in (0, 1))
        return before + (progress - whole) * (after - before)

    def reference(self, progress: Array) -> Array:
        """The pose for the hand: the demonstrated one, and what is left of the gap to it."""
        xp = self.xp
        pose = self._demonstrated(progress)
        blend = self.at("blend", progress)
        level = xp.maximum(blend, self.of("keeps_place"))
        place = pose[:, :3] + join(level, level, blend) * self.gap[:, :3]
        # A hand that began lower than the demonstration's does not dip with it into the table.
        lowest = xp.where(
            self.of("is_last") > 0, place[:, 2:], xp.minimum(pose[:, 2:3], self.first_height)
        )
        turn = xp.maximum(blend, self.of("keeps_turn")) * self.gap[:, 3:]
        return join(place[:, :2], xp.maximum(place[:, 2:], lowest), turned(pose[:, 3:], turn))

    def miss(self, progress: Array) -> Array:
        """[N, 1]: how much farther from the hand the moved object is than it was."""
        shown = self.at("hand", progress)[:, :3] - self.at("object", progress)[:, :3]
        return self.moves * (length(self.hand[:, :3] - self.held[:, :3]) - length(shown))

    def misplaced(self) -> Array:
        """[N, 1]: how far the moved object is from where it was left. It may have sunk further."""
        way = (
            self.held[:, :3]
            - self._placed("object", 0.0 * self.piece + self.pieces.waypoints - 1)[:, :3]
        )
        return length(join(way[:, :2], self.xp.maximum(way[:, 2:], 0.0)))

    def _least_spin(self) -> Array:
        """[N, 1] radians about the vertical, by which the object's end is turned to be nearest."""
        xp = self.xp
        end = self._placed("object", 0.0 * self.piece + self.pieces.waypoints - 1)
        order = self.of("order")
        yaw = turn_between(end[:, 3:], self.held[:, 3:])[:, 2:]
        return xp.round(yaw * order / (2.001 * np.pi)) * 2 * np.pi / xp.maximum(order, 1.0)

    def _demonstrated(self, progress: Array) -> Array:
        hand, held = (self._placed(field, progress) for field in ("hand", "object"))
        spun = turned(held[:, 3:], join(0.0 * self.spin, 0.0 * self.spin, self.spin))
        fitted = placed(join(held[:, :3], spun), relative(self.held, self.hand))
        shifted = join(held[:, :3] + self.hand[:, :3] - self.held[:, :3], hand[:, 3:])
        carried = self.xp.where(self.of("fits") > 0, fitted, shifted)
        way = held[:, :3] - self._placed("object", self.xp.maximum(progress - _BEHIND, 0.0))[:, :3]
        way = way / (length(way) + 1e-9)
        behind = self.xp.sum((shifted - hand)[:, :3] * way, axis=1, keepdims=True)
        pressed = join(hand[:, :3] + way * clip(behind, 0.0, self.of("presses")), hand[:, 3:])
        return self.xp.where(self.of("carries") > 0, carried, pressed)

    def _placed(self, field: str, progress: Array) -> Array:
        pose = self.at(field, progress)
        return placed(self.anchor, join(pose[:, :3], nearest_rotation(pose[:, 3:])))

    def _rows(self, field: str, index: Array) -> Any:
        rows = self.xp.take(
            getattr(self.pieces, field), self.xp.astype(index[:, 0], self.xp.int64), axis=0
        )
        return self.xp.astype(rows, index.dtype)
