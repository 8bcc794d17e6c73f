"""Pieces of demonstrations, and one of them laid into the scene at hand."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from dail.controllers.interface import Memory
from dail.core.arrays import Array, join, length
from dail.geometry.rotations import nearer_half_turn, nearest_rotation, turn_between, turned
from dail.references.replay.anchors import START, placed, relative, unturned


@dataclass(frozen=True)
class Pieces:
    """The pieces of all demonstrations, one after another.

    With a row for each waypoint: the poses of the `hand` and of the moved `object` relative to the
    piece's anchor; `blend`, the share that is left there of the gap to where the hand really began;
    and whether the fingers are `shut`.

    With a row for each piece: its `anchor` and the `moved` object, one-hot; whether it `turns` with
    the anchor; whether the hand `carries` the object, which then follows its own path however it
    was grasped; whether that object `fits` at one rotation only, or else the hand `keeps_turn`; and
    whether the piece `is_last`.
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
        memory: Holds the "anchor" and "gap" that the piece began with.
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
        self.xp = xp = poses.__array_namespace__()
        self.pieces = pieces
        self.piece = piece
        self.hand = poses[:, START, :]
        chosen = self.of("anchor")
        moved = self.of("moved")
        self.held = xp.sum(moved[:, :, None] * poses, axis=1)
        self.moves = xp.sum(moved, axis=1, keepdims=True)
        anchor = xp.sum(chosen[:, :, None] * poses, axis=1)
        anchor = xp.where(chosen[:, START : START + 1] > 0, start, anchor)
        anchor = xp.where(self.of("turns") > 0, anchor, unturned(anchor))
        # An object is followed while the hand approaches it. What a move is tied to then stays put.
        is_fixed = xp.logical_and(self.moves > 0, xp.logical_not(fresh))
        self.anchor = xp.where(is_fixed, memory["anchor"], anchor)

        first = self._demonstrated(0.0 * piece)
        rotation = self.hand[:, 3:]
        if symmetric:
            rotation = nearer_half_turn(rotation, first[:, 3:])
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
        place = pose[:, :3] + blend * self.gap[:, :3]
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

    def _demonstrated(self, progress: Array) -> Array:
        hand, held = (self._placed(field, progress) for field in ("hand", "object"))
        fitted = placed(held, relative(self.held, self.hand))
        shifted = join(held[:, :3] + self.hand[:, :3] - self.held[:, :3], hand[:, 3:])
        carried = self.xp.where(self.of("fits") > 0, fitted, shifted)
        return self.xp.where(self.of("carries") > 0, carried, hand)

    def _placed(self, field: str, progress: Array) -> Array:
        pose = self.at(field, progress)
        return placed(self.anchor, join(pose[:, :3], nearest_rotation(pose[:, 3:])))

    def _rows(self, field: str, index: Array) -> Any:
        rows = self.xp.take(
            getattr(self.pieces, field), self.xp.astype(index[:, 0], self.xp.int64), axis=0
        )
        return self.xp.astype(rows, index.dtype)
