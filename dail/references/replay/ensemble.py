"""`replay` for several effectors: all go through one demonstration on one clock.

A *phase* lasts until any gripper opens or shuts. All hands arrive before that happens, and none
goes on before it is over, so a giver waits for the taker. The idea is DexMimicGen's (Jiang et al.
2024), where a person marks the pieces and says which must be in step.
"""

from dataclasses import dataclass, field, replace
from functools import reduce
from itertools import permutations
from typing import Any

import numpy as np

from dail.control.arm import Effector
from dail.control.pacing import Pacing
from dail.control.reference import Reference, Target, reference_of
from dail.controllers.interface import Memory, nested, unnested, zeros
from dail.core.arrays import Affine, Array, clip, join, length, namespace
from dail.geometry.rotations import (
    compose,
    constant,
    inverse,
    nearer_half_turn,
    nearest_rotation,
    turn_between,
    turned,
)
from dail.references.replay.anchors import placed, relative
from dail.references.replay.source import Grasp


@dataclass(frozen=True)
class Phases:
    """One effector's part in the phases of all demonstrations, one after another.

    With a row for each waypoint:
        hand: Its pose; and `anchor`, that of what it goes by.
        weight: How far it goes by that, and not by the world.
        blend: The share that is left of the gap to where it really began the phase.
        follows: Whether it goes by where that is now, and not by where it last looked.

    With a row for each phase:
        goes_by: One-hot, over the scene's poses and then the effectors.
        turns: Whether it turns with that.
        shut: Whether the fingers are shut in the phase, and at its end.
        holds: The same for their opening on an object, or 0.
        held: One-hot as `goes_by`: the object that they hold in the phase, if any.
    """

    hand: np.ndarray
    anchor: np.ndarray
    weight: np.ndarray
    blend: np.ndarray
    goes_by: np.ndarray
    turns: np.ndarray
    follows: np.ndarray
    shut: np.ndarray
    holds: np.ndarray
    held: np.ndarray


@dataclass(frozen=True, kw_only=True)
class Ensemble:
    """Follows the demonstration whose scene began most like this one.

    After a drop, the hands go back to where the phase began, so that one which still holds sets the
    object down. They let go, and start again once every object stands as it did at first: hands
    that follow an upset one round would meet.

    Attributes:
        parts: Each effector's; and `grasps`, for those with a gripper.
        scene: Reads the poses of the world, each object and the goal's points.
        hands: Reads each effector's pose; upright, unless it is `turning`.
        scenes: [demonstrations, columns], what `scene` first read, and `weights` for those columns.
        starts: [demonstrations], the index of each one's first phase.
        is_last: [phases, 1] flags.
        symmetries: [turns, 9]: none, and then quarter and half turns about an object's own axes.
            One that has tumbled is taken after the one that rights it.
        span: The width of a hand, in the expert's unit.
        arrived: Of that; and `aligned`, in radians: how near its end a phase is over.
        arriving_steps: The longest wait for that.
        empty: Of their widest opening; fingers that are closer together may hold nothing.
        slipped: Of `span`: how far an object must then leave the hand to count as dropped, since
            fingers that fold around a handle meet at their tips.
        askew: The `_Hand.misplacement` that counts as a drop too. A taker that went on would run
            into the giver.
        easing: Waypoints that the hands go back in a step while fingers stay wide open around an
            object that is `thin`, as a share of that opening. Their tips are then on the table.
        upset: In radians of tilt, from how an object lay at first.
        tumbled: In radians of tilt, from how an object lay in the demonstration.
    """

    parts: tuple[Phases, ...]
    grasps: tuple[Grasp | None, ...]
    scene: Affine
    hands: Affine
    turning: tuple[bool, ...]
    scenes: np.ndarray
    weights: np.ndarray
    starts: np.ndarray
    is_last: np.ndarray
    symmetries: np.ndarray
    position_dim: int
    span: float
    arrived: float = 0.05
    aligned: float = 0.08
    arriving_steps: int = 15
    empty: float = 0.05
    slipped: float = 0.5
    askew: float = 0.6
    easing: float = 0.25
    thin: float = 0.7
    upset: float = 0.3
    tumbled: float = 0.8
    most_room: float = 6.0
    pacing: Pacing = field(default_factory=Pacing)

    @property
    def waypoints(self) -> int:
        """How many each phase has."""
        return self.parts[0].hand.shape[0] // self.is_last.shape[0]

    def memory(self, count: int) -> Memory:
        """The phase and the waypoint; and each hand's anchor, gap and fingers."""
        flags = "fresh", "ending", "backing", "resting"
        sizes = dict.fromkeys(("phase", "progress", "waited", *flags), 1)
        sizes["ups"] = self.scene.size // 4
        own = zeros(count, sizes | {"target": self.position_dim, "tried": self.scenes.shape[0]})
        for index, grasp in enumerate(self.grasps):
            sizes = {"anchor": 12, "symmetry": 9, "gap": 6, "to_held": 1, "rotation": 9}
            sizes |= dict.fromkeys(("shut", "gripping", "still", "opening") if grasp else (), 1)
            own |= nested(f"hand{index}_", zeros(count, sizes))
        return own

    def next_reference(self, state: Array, body: Any, memory: Memory) -> tuple[Reference, Memory]:
        """See `ReferenceSource`."""
        xp = namespace(state)
        begun = memory["started"] > 0
        nearest, tried = self._nearest(state, memory["tried"])
        phase = xp.where(begun, memory["phase"], nearest)
        fresh = (memory["fresh"] > 0) | ~begun
        progress, last = memory["progress"], self.waypoints - 1.0
        hands = self._placed(state, body, phase, fresh, memory)

        way = 1 - 2 * memory["backing"]
        here, ahead = (self._poses(hands, each) for each in (progress, progress + way))
        rate = self._rate(state, body, hands, here, ahead, progress)
        fingers = [each.fingers(memory["ending"]) for each in hands]
        busy = reduce(xp.logical_or, [each.busy for each in hands])
        rests = memory["resting"] > 0
        after = xp.where(busy | rests, progress, clip(progress + way * rate, 0.0, last))
        stalled = reduce(xp.logical_or, [each.is_stalled for each in hands])
        after = xp.where(stalled, progress - self.easing, after)
        there = self._poses(hands, after)
        targets = [
            each.target(*poses) for each, *poses in zip(hands, here, there, fingers, strict=True)
        ]

        zero = 0.0 * progress
        is_there = reduce(
            xp.logical_and, [e.is_at(state, pose) for e, pose in zip(hands, there, strict=True)]
        )
        waited = xp.where(progress >= last, memory["waited"] + 1, zero)
        has_arrived = (progress >= last) & (is_there | (waited > self.arriving_steps))
        is_over = (memory["ending"] > 0) & ~busy
        faults = [each.has_dropped() for each in hands]
        for (taker, _), (giver, pose) in permutations(zip(hands, here, strict=True), 2):
            faults.append(taker.misplacement(giver, pose) > self.askew)
        dropped = ~busy & reduce(xp.logical_or, faults)
        backs = dropped | (memory["backing"] > 0)
        again = backs & (after <= 0)
        done = is_over & ~backs & (_rows(self.is_last, phase) < 1)
        ups, is_upset = self._ups(state, memory)
        anew = done | again | (rests & ~is_upset)
        own = {
            "phase": xp.where(again, nearest, xp.where(done, phase + 1, phase)),
            "progress": xp.where(anew, zero, after),
            "fresh": xp.where(anew, zero + 1, zero),
            "waited": waited,
            "ending": xp.where(
                (has_arrived | (memory["ending"] > 0)) & ~anew & ~backs, zero + 1, zero
            ),
            "backing": xp.where(backs & ~again, zero + 1, zero),
            "resting": xp.where((again | rests) & is_upset, zero + 1, zero),
            "ups": ups,
            "target": targets[0].position,
            "tried": xp.where(again | ~begun, tried, memory["tried"]),
        }
        for index, (hand, pose) in enumerate(zip(hands, there, strict=True)):
            own |= nested(f"hand{index}_", hand.kept | {"rotation": pose[:, 3:]})
        return reference_of(targets), own

    def _ups(self, state: Array, memory: Memory) -> tuple[Array, Array]:
        """Which way was up for each pose of the scene at first, and [N, 1] flags of any change."""
        xp = namespace(state)
        count = self.scene.size // 12
        now = xp.reshape(xp.reshape(self.scene(state), (-1, count, 12))[:, :, 9:], (-1, 3 * count))
        first = xp.where(memory["started"] > 0, memory["ups"], now)
        return first, length(now - first) > self.upset

    def _nearest(self, state: Array, tried: Array) -> tuple[Array, Array]:
        """The first phase of the nearest demonstration, and `tried` with that one counted in."""
        xp = namespace(state)
        gaps = (self.scene(state)[:, None, :] - self.scenes) * self.weights
        costs = xp.sqrt(xp.sum(gaps * gaps, axis=2)) + 0.5 * tried
        chosen = xp.take(
            constant(np.eye(self.scenes.shape[0]), tried), xp.argmin(costs, axis=1), axis=0
        )
        return xp.sum(chosen * self.starts, axis=1, keepdims=True), tried + chosen

    def _placed(
        self, state: Array, body: Any, phase: Array, fresh: Array, memory: Memory
    ) -> list["_Hand"]:
        """In order, since a hand may go by an earlier one."""
        hands: list[_Hand] = []
        shared = {key: memory[key] for key in ("started", "ending", "progress")}
        poses = join(self.scene(state), self.hands(state))
        for index, effector in enumerate(body.effectors):
            own = unnested(f"hand{index}_", memory) | shared
            hands.append(_Hand(self, index, effector, state, poses, phase, fresh, own))
            if namespace(state) is not np or fresh.any():  # a quarter of a step's time
                hands[-1].begin(self._poses(hands[:-1], 0.0 * phase))
        return hands

    def _poses(self, hands: list["_Hand"], progress: Array) -> list[Array]:
        poses: list[Array] = []
        for hand in hands:
            poses.append(hand.reference(progress, poses))
        return poses

    def _rate(
        self,
        state: Array,
        body: Any,
        hands: list["_Hand"],
        here: list[Array],
        ahead: list[Array],
        progress: Array,
    ) -> Array:
        """Waypoints to go in this step: as many as the slowest hand can."""
        xp = namespace(state)
        count = self.waypoints
        shares, whole = [], []
        for hand, start, end in zip(hands, here, ahead, strict=True):
            stride = hand.effector.stride
            way = count * (end[:, :3] - start[:, :3])
            room = length(way) * xp.minimum(progress, count - 1.0 - progress) / count
            # One that hardly moves is in nobody's way, and must not hold the others up by its sag.
            room = clip(
                room + self.span * (1 - clip(length(way) / self.span, 0.0, 1.0)),
                0.0,
                self.most_room * stride,
            )
            shares.append(
                self.pacing.share(length(hand.pose[:, :3] - start[:, :3]), way, stride, room)
            )
            turn = count * turn_between(start[:, 3:], end[:, 3:]) if hand.turning else None
            if hand.turning:
                shares.append(self.pacing.turning_share(hand.effector, state, start[:, 3:], turn))
            whole.append(Target(None, way[:, : self.position_dim], turn=turn))
        return count * reduce(xp.minimum, shares, body.feasible(reference_of(whole), state))


class _Hand:
    """One effector in each episode's present phase, laid into its scene."""

    def __init__(
        self,
        whole: Ensemble,
        index: int,
        effector: Effector,
        state: Array,
        poses: Array,
        phase: Array,
        fresh: Array,
        memory: Memory,
    ) -> None:
        self.xp = xp = namespace(state)
        self.whole, self.effector, self.phase, self.fresh, self.memory = (
            whole,
            effector,
            phase,
            fresh,
            memory,
        )
        self.part, self.grasp, self.turning = (
            whole.parts[index],
            whole.grasps[index],
            whole.turning[index],
        )
        self.first_hand = whole.scene.size // 12
        poses = xp.reshape(poses, (-1, self.first_hand + len(whole.parts), 12))
        self.pose = poses[:, self.first_hand + index, :]
        self.opening = effector.effector(state)[:, -1:]
        self.busy = self.is_stalled = self.opening < self.opening
        self.goes_by = _rows(self.part.goes_by, phase)
        seen = xp.sum(self.goes_by[:, :, None] * poses, axis=1)
        # Closing fingers push the object, and a hand that followed it would never stop.
        follows = self._at("follows", memory["progress"]) > memory["ending"]
        self.kept = {key: memory[key] for key in ("symmetry", "gap")}
        self.kept["anchor"] = xp.where(fresh | follows, seen, memory["anchor"])
        held = xp.sum(_rows(self.part.held, phase)[:, :, None] * poses, axis=1)
        to_held = length(held[:, :3] - self.pose[:, :3])
        self.kept["to_held"] = xp.where(fresh, to_held, memory["to_held"])
        self.slip = xp.abs(to_held - self.kept["to_held"])

    def begin(self, earlier: list[Array]) -> None:
        """Note how a fresh phase lies, in which the `earlier` hands start at these poses."""
        xp, whole = self.xp, self.whole
        start = 0.0 * self.phase
        now, then = self.kept["anchor"][:, 3:], nearest_rotation(self._at("anchor", start)[:, 3:])
        own = compose(inverse(now), then)
        # A turn on the table is no tumble, however large: a hammer is no cube.
        ups = xp.reshape(now[:, 6:, None] * then[:, None, 6:], (-1, 9))
        upright, alike = (each @ xp.permute_dims(whole.symmetries, (1, 0)) for each in (ups, own))
        is_own = upright[:, :1] > np.cos(whole.tumbled)
        best = xp.take(whole.symmetries, xp.argmax(10 * upright + alike, axis=1), axis=0)
        best = xp.where(is_own, 0.0 * own + whole.symmetries[:1, :], 0.0 * own + best)
        self.kept["symmetry"] = xp.where(self.fresh, best, self.memory["symmetry"])
        first = self._demonstrated(start, earlier)
        rotation = self.pose[:, 3:]
        if self.effector.symmetric:
            # Either way round will do until it holds an object, which must not end up reversed.
            keeps = _rows(self.part.holds, self.phase)[:, :1] * self.memory["started"] > 0
            like = xp.where(keeps, self.memory["rotation"], first[:, 3:])
            rotation = nearer_half_turn(rotation, like)
        gap = join(self.pose[:, :3] - first[:, :3], turn_between(first[:, 3:], rotation))
        self.kept["gap"] = xp.where(self.fresh, gap, self.memory["gap"])

    def reference(self, progress: Array, earlier: list[Array]) -> Array:
        """The [N, 12] pose: the demonstrated one, and what is left of the gap to it."""
        pose = self._demonstrated(progress, earlier)
        gap = self._at("blend", progress) * self.kept["gap"]
        return join(pose[:, :3] + gap[:, :3], turned(pose[:, 3:], gap[:, 3:]))

    def fingers(self, ending: Array) -> Array:
        """[N, 1], 1 for shut. They are `busy` for a while after each change."""
        shut = _rows(self.part.shut, self.phase)
        shut = self.xp.where(ending > 0, shut[:, 1:], shut[:, :1])
        if self.grasp:
            self.kept |= self.grasp.wait(self.opening, shut, shut >= 0, self.memory)
            self.busy = self.kept["gripping"] > 0
            width, wide = (
                _rows(self.part.holds, self.phase)[:, 1:],
                self.grasp.wide * self.grasp.widest,
            )
            is_thin = (width > 0) & (width < self.whole.thin * wide)
            is_late = self.kept["gripping"] > 2 * self.grasp.squeezing_steps
            self.is_stalled = is_thin & is_late & (shut > 0) & (self.opening > wide)
        return shut

    def target(self, here: Array, there: Array, shut: Array) -> Target:
        """From one [N, 12] pose to the next."""
        size = self.whole.position_dim
        target = Target(there[:, :size], there[:, :size] - here[:, :size])
        if self.turning:
            target = replace(
                target, rotation=there[:, 3:], turn=turn_between(here[:, 3:], there[:, 3:])
            )
        return (
            self.grasp.aimed(target, self.opening, shut, self.effector.stride)
            if self.grasp
            else target
        )

    def is_at(self, state: Array, pose: Array) -> Array:
        """[N, 1] flags."""
        is_near = length(pose[:, :3] - self.pose[:, :3]) < self.whole.arrived * self.whole.span
        if not self.turning:
            return is_near
        return is_near & (length(self.effector.turn_to(state, pose[:, 3:])) < self.whole.aligned)

    def has_dropped(self) -> Array:
        """[N, 1] flags of fingers that have met, and whose object has not come along."""
        whole = self.whole
        holds = _rows(self.part.holds, self.phase)[:, :1] > 0
        is_empty = self.opening < whole.empty * (self.grasp.widest if self.grasp else 0)
        return holds & is_empty & (self.slip > whole.slipped * whole.span)

    def misplacement(self, giver: "_Hand", meant: Array) -> Array:
        """How far an object that has shifted in the `giver`'s fingers moves this hand's grasp.

        In [N, 1] shares of the hands' demonstrated distance; 0 unless it comes for that object.
        `meant` is the giver's reference, whose rotation is never half a turn off.
        """
        xp, end = self.xp, 0.0 * self.phase + (self.whole.waypoints - 1.0)
        comes = xp.sum(self.goes_by * _rows(giver.part.held, self.phase), axis=1, keepdims=True)
        if xp is np and not comes.any():
            return comes
        hand, theirs = self._at("hand", end), giver._at("hand", end)
        grasp = placed(self._anchor(), relative(self._at("anchor", end), hand))
        now = relative(join(giver.pose[:, :3], meant[:, 3:]), grasp)[:, :3]
        shown = relative(theirs, hand)[:, :3]
        return comes * length(now - shown) / (length(shown) + 1e-9)

    def _anchor(self) -> Array:
        """The [N, 12] pose of what it goes by, righted if that has tumbled."""
        now = self.kept["anchor"]
        return join(now[:, :3], compose(now[:, 3:], self.kept["symmetry"]))

    def _demonstrated(self, progress: Array, earlier: list[Array]) -> Array:
        xp = self.xp
        hand, then = (self._at(each, progress) for each in ("hand", "anchor"))
        hand, then = (join(each[:, :3], nearest_rotation(each[:, 3:])) for each in (hand, then))
        now = self._anchor()
        for index, pose in enumerate(earlier, self.first_hand):
            now = xp.where(self.goes_by[:, index : index + 1] > 0, pose, now)
        now = xp.where(_rows(self.part.turns, self.phase) > 0, now, join(now[:, :3], then[:, 3:]))
        moved = placed(now, relative(then, hand))
        weight = self._at("weight", progress)
        turn = weight * turn_between(hand[:, 3:], moved[:, 3:])
        return join(hand[:, :3] + weight * (moved - hand)[:, :3], turned(hand[:, 3:], turn))

    def _at(self, name: str, progress: Array) -> Array:
        """A field of `Phases` between two waypoints. Past either end, it goes straight on."""
        count = self.whole.waypoints
        whole = clip(self.xp.floor(progress), 0.0, count - 2.0)
        table, index = getattr(self.part, name), count * self.phase + whole
        before, after = _rows(table, index), _rows(table, index + 1)
        return before + (progress - whole) * (after - before)


def _rows(table: Array, index: Array) -> Array:
    xp = namespace(index)
    if xp is np:  # the same, in a third of the time
        return table[index[:, 0].astype(int)].astype(index.dtype)
    return xp.astype(xp.take(table, xp.astype(index[:, 0], xp.int64), axis=0), index.dtype)
