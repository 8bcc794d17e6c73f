"""How `replay` acts: it follows the pieces of the nearest demonstration, at the learner's pace."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from dail.control.learned.controller import Tracker, pace, turning_pace
from dail.controllers.interface import Memory
from dail.core.arrays import Array, clip, join, length
from dail.geometry.rotations import (
    constant,
    nearer_half_turn,
    nearest_rotation,
    turn_between,
    turned,
)
from dail.references.replay.anchors import START, Anchors, placed, relative, unturned

WAYPOINTS = 40  # of each piece, evenly spaced
_LAST = WAYPOINTS - 1.0
# As shares of the demonstrations' size.
_ARRIVED = 0.03
_LOST = 0.6  # an object this far from where it should be, as seen from the hand, has been missed
_TRIED = 3.0  # added to the distance of a demonstration that has failed
# In steps: the longest waits for the hand to arrive and for the fingers; and for a firm grip.
_ARRIVING, _GRIPPING, _SQUEEZING = 12, 30, 3
_WIDE, _STILL = 0.85, 0.015  # of the widest opening: open enough, and a step of resting fingers
_GRIP_LEAD = 2.0  # strides, by which the fingers' reference leads them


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


def scene_of(poses: Array, first: int, size: float) -> Array:
    """What makes scenes alike: all as seen from the anchor `first`, and where that one lies."""
    own = poses[:, first, :]
    others = [relative(own, poses[:, index, :])[:, :3] for index in range(START, poses.shape[1])]
    return join(0.5 * others[0], *others[1:], 0.3 * own[:, :3], 0.5 * size * own[:, 3:]) / size


@dataclass(frozen=True)
class Replay:
    """`scenes` is [demonstrations, columns], by `scene_of` the anchor `first`; `costs` add to their
    distances, and `starts` are their first pieces. `size` is the spread of the demonstrated hand,
    and `widest` the learner's opening, or 0 if it has no gripper. The hand's rotation is followed
    if it `turns`.
    """

    pieces: Pieces
    scenes: np.ndarray
    costs: np.ndarray
    starts: np.ndarray
    first: int
    anchors: Anchors
    tracker: Tracker
    position_dim: int
    size: float
    widest: float
    turns: bool

    def memory(self, count: int) -> Memory:
        """The piece and the waypoint, what the piece began with, the last reference, and waits."""
        sizes = {"piece": 1, "progress": 1, "fresh": 1, "waited": 1, "gripping": 1, "still": 1}
        sizes |= {"shut": 1, "start": 12, "anchor": 12, "gap": 6, "reference": 12}
        sizes |= {"tried": self.scenes.shape[0]}
        own = {name: np.zeros((count, size), np.float32) for name, size in sizes.items()}
        return own | self.tracker.memory(count)

    def intended(self, memory: Memory) -> Array:
        """Where the demonstration wants the effector: [N, position_dim]."""
        return memory["reference"][:, : self.position_dim]

    def act(self, state: Array, memory: Memory) -> tuple[Array, Memory]:
        """Go on along the piece as far as the hand can follow, and then to the next."""
        xp, poses, begun = state.__array_namespace__(), self.anchors(state), memory["started"] > 0
        hand = poses[:, START, :]
        own = {"start": xp.where(begun, memory["start"], hand)}
        nearest, tried = self._nearest(poses, own["start"], memory["tried"])
        piece, progress = xp.where(begun, memory["piece"], nearest), memory["progress"]
        fresh = xp.logical_or(memory["fresh"] > 0, xp.logical_not(begun))
        now = _Now(self, piece, poses, own["start"], memory, fresh)
        own |= {"anchor": now.anchor, "gap": now.gap}

        here, ahead = now.reference(progress), now.reference(progress + 1)
        own |= self._grip(state, now.at("shut", progress), fresh, memory)
        rate = self._rate(state, hand, here, ahead, progress)
        grips = own["gripping"] > 0  # the hand then stays where the last piece ended
        after = xp.where(grips, progress, xp.minimum(progress + rate, _LAST))
        here = xp.where(grips, memory["reference"], here)
        own["reference"] = xp.where(grips, here, now.reference(after))
        action, tracked = self._follow(state, here, own["reference"], own["shut"], memory)

        lag = length(hand[:, :3] - here[:, :3])
        own["waited"] = xp.where(progress >= _LAST, memory["waited"] + 1, 0.0 * lag)
        arrived = xp.logical_or(lag < _ARRIVED * self.size, own["waited"] > _ARRIVING)
        done = xp.logical_and(xp.logical_and(progress >= _LAST, arrived), now.of("is_last") < 1)
        lost = now.miss(progress) > _LOST * self.size
        anew = xp.logical_or(done, lost)
        own["piece"] = xp.where(lost, nearest, xp.where(done, piece + 1, piece))
        own["tried"] = xp.where(xp.logical_or(lost, xp.logical_not(begun)), tried, memory["tried"])
        own["progress"] = xp.where(anew, 0.0 * after, after)
        own["fresh"] = xp.astype(xp.logical_or(anew, grips), state.dtype)
        return action, own | tracked

    def _nearest(self, poses: Array, start: Array, tried: Array) -> tuple[Array, Array]:
        """The first piece of the nearest demonstration, and `tried` with that one counted in."""
        xp, count = poses.__array_namespace__(), self.scenes.shape[0]
        poses = xp.concat(
            [poses[:, :START, :], start[:, None, :], poses[:, START + 1 :, :]], axis=1
        )
        gaps = scene_of(poses, self.first, self.size)[:, None, :] - self.scenes
        best = xp.argmin(xp.sqrt(xp.sum(gaps * gaps, axis=2)) + self.costs + _TRIED * tried, axis=1)
        chosen = xp.take(constant(np.eye(count), tried), best, axis=0)
        return xp.sum(chosen * self.starts, axis=1, keepdims=True), tried + chosen

    def _rate(self, state: Array, hand: Array, here: Array, ahead: Array, progress: Array) -> Array:
        """Waypoints to go in this step. It is careful near both ends of a piece."""
        xp, tracker = state.__array_namespace__(), self.tracker
        way = WAYPOINTS * (ahead[:, :3] - here[:, :3])
        room = length(way) * xp.minimum(progress, _LAST - progress) / WAYPOINTS
        share = pace(length(hand[:, :3] - here[:, :3]), way, tracker.stride, room)
        if self.turns:
            turn = WAYPOINTS * turn_between(here[:, 3:], ahead[:, 3:])
            share = xp.minimum(share, turning_pace(tracker, state, here[:, 3:], turn))
            share = xp.minimum(share, tracker.feasible(state, way[:, : self.position_dim], turn))
        return WAYPOINTS * share

    def _grip(self, state: Array, shut: Array, fresh: Array, memory: Memory) -> Memory:
        """`gripping` counts the steps for which a new piece has waited for its fingers, or is 0."""
        xp, zero = state.__array_namespace__(), 0.0 * shut
        if not self.widest:
            return {"shut": shut, "gripping": zero, "still": zero}
        opening, waited = self.tracker.effector(state)[:, -1:], memory["gripping"]
        rests = xp.abs(opening - memory["robot"][:, -1:]) < _STILL * self.widest
        holds = xp.logical_and(rests, xp.logical_and(opening < _WIDE * self.widest, waited > 2))
        still = xp.where(holds, memory["still"] + 1, zero)
        over = xp.where(shut > 0.5, still >= _SQUEEZING, opening > _WIDE * self.widest)
        goes_on = xp.logical_and(
            waited > 0, xp.logical_not(xp.logical_or(over, waited > _GRIPPING))
        )
        changes = xp.logical_and(fresh, xp.abs(shut - memory["shut"]) * memory["started"] > 0.5)
        gripping = xp.where(changes, zero + 1, xp.where(goes_on, waited + 1, zero))
        return {"shut": shut, "gripping": gripping, "still": still}

    def _follow(
        self, state: Array, here: Array, there: Array, shut: Array, memory: Memory
    ) -> tuple[Array, Memory]:
        size, tracker = self.position_dim, self.tracker
        reference, step = there[:, :size], there[:, :size] - here[:, :size]
        if self.widest:
            opening, most = tracker.effector(state)[:, -1:], _GRIP_LEAD * tracker.stride
            lead = clip((1 - shut) * 1.1 * self.widest - opening, -most, most)
            reference, step = join(reference, opening + lead), join(step, lead / _GRIP_LEAD)
        if self.turns:
            reference = join(reference, there[:, 3:])
            step = join(step, turn_between(here[:, 3:], there[:, 3:]))
        return tracker.follow(state, reference, step, memory)


class _Now:
    """Each episode's present `piece`, laid into its scene. It is `fresh` on its first step."""

    def __init__(
        self, replay: Replay, piece: Array, poses: Array, start: Array, memory: Memory, fresh: Array
    ) -> None:
        self.xp = xp = poses.__array_namespace__()
        self.pieces, self.piece, self.hand = replay.pieces, piece, poses[:, START, :]
        chosen, moved = self.of("anchor"), self.of("moved")
        self.held, self.moves = (
            xp.sum(moved[:, :, None] * poses, axis=1),
            xp.sum(moved, axis=1, keepdims=True),
        )
        anchor = xp.sum(chosen[:, :, None] * poses, axis=1)
        anchor = xp.where(chosen[:, START : START + 1] > 0, start, anchor)
        anchor = xp.where(self.of("turns") > 0, anchor, unturned(anchor))
        # An object is followed while the hand approaches it. What a move is tied to then stays put.
        is_fixed = xp.logical_and(self.moves > 0, xp.logical_not(fresh))
        self.anchor = xp.where(is_fixed, memory["anchor"], anchor)

        first, rotation = self._demonstrated(0.0 * piece), self.hand[:, 3:]
        if replay.tracker.symmetric:
            rotation = nearer_half_turn(rotation, first[:, 3:])
        gap = join(self.hand[:, :3] - first[:, :3], turn_between(first[:, 3:], rotation))
        self.gap = xp.where(fresh, gap, memory["gap"])
        self.first_height = first[:, 2:3] + self.gap[:, 2:3]

    def of(self, field: str) -> Array:
        """The piece's row of a field of `Pieces`."""
        return self._rows(field, self.piece)

    def at(self, field: str, progress: Array) -> Array:
        """A field of `Pieces` between two waypoints. Past the last, it goes straight on."""
        whole = self.xp.minimum(self.xp.floor(progress), _LAST - 1)
        before, after = (self._rows(field, WAYPOINTS * self.piece + whole + i) for i in (0, 1))
        return before + (progress - whole) * (after - before)

    def reference(self, progress: Array) -> Array:
        """The pose for the hand: the demonstrated one, and what is left of the gap to it."""
        xp, pose, blend = self.xp, self._demonstrated(progress), self.at("blend", progress)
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
