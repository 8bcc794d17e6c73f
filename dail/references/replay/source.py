"""`replay`'s references: the pieces of the nearest demonstration, at the learner's pace."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from dail.control.pacing import Pacing
from dail.control.reference import EFFECTOR, Reference, Target
from dail.controllers.interface import Memory, zeros
from dail.core.arrays import Array, clip, join, length, namespace
from dail.geometry.rotations import (
    constant,
    turn_between,
)
from dail.references.replay.anchors import START, Anchors, relative
from dail.references.replay.mishaps import Mishaps
from dail.references.replay.pieces import Pieces, PlacedPiece


def scene_of(poses: Array, first: int, size: float) -> Array:
    """What makes scenes alike: all as seen from the anchor `first`, and where that one lies."""
    own = poses[:, first, :]
    others = [relative(own, poses[:, index, :])[:, :3] for index in range(START, poses.shape[1])]
    return join(0.5 * others[0], *others[1:], 0.3 * own[:, :3], 0.5 * size * own[:, 3:]) / size


@dataclass(frozen=True)
class Grasp:
    """Opens or shuts the learner's fingers, and has the hand wait for them.

    Attributes:
        widest: The learner's widest opening, in metres.
        wide: The share of that which is open enough.
        still: The share of it that resting fingers move in a step.
        most_steps: The longest wait for the fingers.
        squeezing_steps: For which they must rest before a grip is firm.
        lead_strides: By which their target leads them.
        overshoot: A target past the widest opening keeps them fully open.
    """

    widest: float
    wide: float = 0.85
    still: float = 0.015
    most_steps: int = 30
    squeezing_steps: int = 3
    lead_strides: float = 2.0
    overshoot: float = 1.1

    def wait(self, opening: Array, shut: Array, fresh: Array, memory: Memory) -> Memory:
        """Its "gripping" counts the steps for which a new piece has waited, or is 0."""
        xp = namespace(opening)
        zero = 0.0 * shut
        waited = memory["gripping"]
        rests = xp.abs(opening - memory["opening"]) < self.still * self.widest
        holds = xp.logical_and(rests, xp.logical_and(opening < self.wide * self.widest, waited > 2))
        still = xp.where(holds, memory["still"] + 1, zero)
        over = xp.where(
            shut > 0.5, still >= self.squeezing_steps, opening > self.wide * self.widest
        )
        over = xp.logical_or(over, waited > self.most_steps)
        goes_on = xp.logical_and(waited > 0, xp.logical_not(over))
        changes = xp.logical_and(fresh, xp.abs(shut - memory["shut"]) * memory["started"] > 0.5)
        gripping = xp.where(changes, zero + 1, xp.where(goes_on, waited + 1, zero))
        return {"shut": shut, "gripping": gripping, "still": still, "opening": opening}

    def aimed(self, target: Target, opening: Array, shut: Array, stride: float) -> Target:
        """`target`, with fingers that are led from their [N, 1] `opening` to be `shut` or not."""
        most = self.lead_strides * stride
        lead = clip((1 - shut) * self.overshoot * self.widest - opening, -most, most)
        return replace(target, opening=opening + lead, opening_step=lead / self.lead_strides)


@dataclass(frozen=True, kw_only=True)
class Replay:
    """Goes on along a piece as far as the hand can follow, and then to the next.

    Attributes:
        scenes: [demonstrations, columns], by `scene_of` the anchor `first`.
        costs: [demonstrations], added to the distances of those scenes.
        starts: [demonstrations], the index of each one's first piece.
        size: The spread of the demonstrated hand, in the expert's unit. Shares below are of this.
        turns: Whether the hand's rotation is followed.
        arrived: A hand this near the end of its piece goes on to the next.
        arriving_steps: The longest wait for that.
        failure_cost: Added to the distance of a demonstration that has failed.
        most_room: In strides; see `Pacing`. With more, a slow arm trails and cuts into obstacles.
    """

    pieces: Pieces
    scenes: np.ndarray
    costs: np.ndarray
    starts: np.ndarray
    first: int
    anchors: Anchors
    position_dim: int
    size: float
    grasp: Grasp | None
    turns: bool
    arrived: float = 0.03
    arriving_steps: int = 12
    failure_cost: float = 3.0
    most_room: float = 6.0
    pacing: Pacing = field(default_factory=Pacing)
    mishaps: Mishaps = field(default_factory=Mishaps)

    def memory(self, count: int) -> Memory:
        """The piece and the waypoint, what the piece began with, the last target, and waits."""
        sizes = {"piece": 1, "progress": 1, "fresh": 1, "waited": 1, "start": 12, "anchor": 12}
        sizes |= {"gap": 6, "pose": 12, "target": self.position_dim, "tried": self.scenes.shape[0]}
        sizes |= {"spin": 1, **self.mishaps.memory_sizes}
        if self.grasp:
            sizes |= {"shut": 1, "gripping": 1, "still": 1, "opening": 1}
        return zeros(count, sizes)

    def next_reference(self, state: Array, body: Any, memory: Memory) -> tuple[Reference, Memory]:
        xp = namespace(state)
        last = self.pieces.waypoints - 1.0
        poses = self.anchors(state)
        hand = poses[:, START, :]
        begun = memory["started"] > 0
        progress = memory["progress"]
        own = {"start": xp.where(begun, memory["start"], hand)}
        nearest, tried = self._nearest(poses, own["start"], memory["tried"])
        piece = xp.where(begun, memory["piece"], nearest)
        fresh = xp.logical_or(memory["fresh"] > 0, xp.logical_not(begun))
        symmetric = getattr(body, "symmetric", False)  # a walker has no hand
        now = PlacedPiece(self.pieces, piece, poses, own["start"], memory, fresh, symmetric)
        own |= {"anchor": now.anchor, "gap": now.gap, "spin": now.spin}

        if self.grasp:
            opening = body.effector(state)[:, -1:]
            own |= self.grasp.wait(opening, now.at("shut", progress), fresh, memory)
        grips = own.get("gripping", 0.0 * progress) > 0  # the hand stays where the last piece ended
        here = now.reference(progress)
        lag = length(hand[:, :3] - xp.where(grips, memory["pose"], here)[:, :3])
        own |= self.mishaps.watch_hand(now, progress, here, fresh, self.size, memory)
        aside = join(self.mishaps.aside(own, self.size), 0.0 * here[:, 3:])
        way = 1 - 2 * own["backing"]
        ahead = now.reference(xp.maximum(progress + way, 0.0))
        rate = self._rate(state, body, hand, here + aside, ahead + aside, progress)
        care, trim = self.mishaps.keep_to_path(
            now, here + aside, ahead + aside, self.size, memory | own
        )
        goes_in = xp.logical_and(now.of("may_jam") > 0, now.at("blend", progress) < 0.01)
        rate = xp.where(goes_in, care * rate, rate)
        own["trim"] = xp.where(goes_in, trim, 0.0 * trim)
        after = xp.where(grips, progress, clip(progress + way * rate, 0.0, last))
        here = xp.where(grips, memory["pose"], here + aside)
        own["pose"] = xp.where(grips, here, now.reference(after) + aside)
        shift = join(own["trim"], 0.0 * here[:, 3:])
        target = self._target(here + shift, own["pose"] + shift)
        if self.grasp:
            target = self.grasp.aimed(target, opening, own["shut"], body.stride)
        own["target"] = target.position

        own["waited"] = xp.where(progress >= last, memory["waited"] + 1, 0.0 * lag)
        has_waited = own["waited"] > self.arriving_steps
        arrived = xp.logical_or(lag < self.arrived * self.size, has_waited)
        done = xp.logical_and(xp.logical_and(after >= last, progress >= last), arrived)
        done = xp.logical_and(done, now.of("is_last") < 1)
        lost, knocked, seen = self.mishaps.watch_object(now, progress, fresh, self.size, memory)
        own |= seen
        lost = xp.logical_or(lost, xp.logical_and(has_waited, self.mishaps.is_misplaced(now)))
        again = xp.logical_or(lost, knocked)
        anew = xp.logical_or(done, again)
        retry = xp.where(now.of("retry") > 0, now.of("retry"), nearest)
        own["piece"] = xp.where(again, retry, xp.where(done, piece + 1 + now.of("skips"), piece))
        own["tried"] = xp.where(xp.logical_or(lost, xp.logical_not(begun)), tried, memory["tried"])
        own["progress"] = xp.where(anew, 0.0 * after, after)
        own["fresh"] = xp.astype(xp.logical_or(anew, grips), state.dtype)
        return {EFFECTOR: target}, own

    def _nearest(self, poses: Array, start: Array, tried: Array) -> tuple[Array, Array]:
        """The first piece of the nearest demonstration, and `tried` with that one counted in."""
        xp = namespace(poses)
        poses = xp.concat(
            [poses[:, :START, :], start[:, None, :], poses[:, START + 1 :, :]], axis=1
        )
        gaps = scene_of(poses, self.first, self.size)[:, None, :] - self.scenes
        costs = xp.sqrt(xp.sum(gaps * gaps, axis=2)) + self.costs + self.failure_cost * tried
        chosen = xp.take(
            constant(np.eye(self.scenes.shape[0]), tried), xp.argmin(costs, axis=1), axis=0
        )
        return xp.sum(chosen * self.starts, axis=1, keepdims=True), tried + chosen

    def _rate(
        self, state: Array, body: Any, hand: Array, here: Array, ahead: Array, progress: Array
    ) -> Array:
        """Waypoints to go in this step. It is careful near both ends of a piece."""
        xp = namespace(state)
        count = self.pieces.waypoints
        way = count * (ahead[:, :3] - here[:, :3])
        room = length(way) * xp.minimum(progress, count - 1.0 - progress) / count
        room = xp.minimum(room, self.most_room * body.stride)
        share = self.pacing.share(length(hand[:, :3] - here[:, :3]), way, body.stride, room)
        if self.turns:
            turn = count * turn_between(here[:, 3:], ahead[:, 3:])
            share = xp.minimum(share, self.pacing.turning_share(body, state, here[:, 3:], turn))
            whole = Target(None, way[:, : self.position_dim], turn=turn)
            share = xp.minimum(share, body.feasible({EFFECTOR: whole}, state))
        return count * share

    def _target(self, here: Array, there: Array) -> Target:
        size = self.position_dim
        target = Target(there[:, :size], there[:, :size] - here[:, :size])
        if not self.turns:
            return target
        return replace(target, rotation=there[:, 3:], turn=turn_between(here[:, 3:], there[:, 3:]))
