"""One effector of an `Ensemble`: its part in the demonstrations, laid into the present scene."""

from dataclasses import dataclass, replace

import numpy as np

from dail.control.arm import Effector
from dail.control.reference import Target
from dail.controllers.interface import Memory
from dail.core.arrays import Affine, Array, clip, join, length, namespace
from dail.geometry.rotations import (
    compose,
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
class SharedPlan:
    """All effectors' parts, and how closely each must keep to its own.

    Attributes:
        parts: Each effector's; and `grasps`, for those with a gripper.
        scene: Reads the poses of the world, each object and the goal's points.
        turning: Whether each effector's rotation is followed.
        is_last: [phases, 1] flags.
        symmetries: [turns, 9]: none, and then quarter and half turns about an object's own axes.
            One that has tumbled is taken after the one that rights it.
        span: The width of a hand, in the expert's unit.
        arrived: Of that; and `aligned`, in radians: how near its end a phase is over.
        empty: Of their widest opening; fingers that are closer together may hold nothing.
        slipped: Of `span`: how far an object must then leave the hand to count as dropped, since
            fingers that fold around a handle meet at their tips.
        thin: Of a wide opening. Fingers that stay wide open around a thinner object are stalled,
            with their tips on the table.
        tumbled: In radians of tilt, from how an object lay in the demonstration.
    """

    parts: tuple[Phases, ...]
    grasps: tuple[Grasp | None, ...]
    scene: Affine
    turning: tuple[bool, ...]
    is_last: np.ndarray
    symmetries: np.ndarray
    position_dim: int
    span: float
    arrived: float = 0.05
    aligned: float = 0.08
    empty: float = 0.05
    slipped: float = 0.5
    thin: float = 0.7
    tumbled: float = 0.8

    @property
    def waypoints(self) -> int:
        """How many each phase has."""
        return self.parts[0].hand.shape[0] // self.is_last.shape[0]


class PlacedHand:
    """One effector in each episode's present phase, for one step.

    Args:
        index: Which of the `whole` plan's effectors it is.
        poses: [N, 12 for each]: the scene's poses, and then the effectors'.
        phase: [N, 1]; and `fresh`, flags of those that begin in this step.
        memory: Its own entries, and the ensemble's "started", "ending" and "progress".

    Attributes:
        kept: Its next memory.
    """

    def __init__(
        self,
        whole: SharedPlan,
        index: int,
        effector: Effector,
        state: Array,
        poses: Array,
        phase: Array,
        fresh: Array,
        memory: Memory,
    ) -> None:
        self.xp = xp = namespace(state)
        self.whole = whole
        self.effector = effector
        self.phase = phase
        self.fresh = fresh
        self.memory = memory
        self.part = whole.parts[index]
        self.grasp = whole.grasps[index]
        self.turning = whole.turning[index]
        self.first_hand = whole.scene.size // 12
        poses = xp.reshape(poses, (-1, self.first_hand + len(whole.parts), 12))
        self.pose = poses[:, self.first_hand + index, :]
        self.opening = effector.effector(state)[:, -1:]
        self.busy = self.is_stalled = self.opening < self.opening
        self.goes_by = rows_at(self.part.goes_by, phase)
        seen = xp.sum(self.goes_by[:, :, None] * poses, axis=1)
        # Closing fingers push the object, and a hand that followed it would never stop.
        follows = self._at("follows", memory["progress"]) > memory["ending"]
        self.kept = {key: memory[key] for key in ("symmetry", "gap")}
        self.kept["anchor"] = xp.where(fresh | follows, seen, memory["anchor"])
        held = xp.sum(rows_at(self.part.held, phase)[:, :, None] * poses, axis=1)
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
            keeps = rows_at(self.part.holds, self.phase)[:, :1] * self.memory["started"] > 0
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
        shut = rows_at(self.part.shut, self.phase)
        shut = self.xp.where(ending > 0, shut[:, 1:], shut[:, :1])
        if self.grasp:
            self.kept |= self.grasp.wait(self.opening, shut, shut >= 0, self.memory)
            self.busy = self.kept["gripping"] > 0
            width = rows_at(self.part.holds, self.phase)[:, 1:]
            wide = self.grasp.wide * self.grasp.widest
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
        holds = rows_at(self.part.holds, self.phase)[:, :1] > 0
        is_empty = self.opening < whole.empty * (self.grasp.widest if self.grasp else 0)
        return holds & is_empty & (self.slip > whole.slipped * whole.span)

    def misplacement(self, giver: "PlacedHand", meant: Array) -> Array:
        """How far an object that has shifted in the `giver`'s fingers moves this hand's grasp.

        In [N, 1] shares of the hands' demonstrated distance; 0 unless it comes for that object.
        `meant` is the giver's reference, whose rotation is never half a turn off.
        """
        xp, end = self.xp, 0.0 * self.phase + (self.whole.waypoints - 1.0)
        comes = xp.sum(self.goes_by * rows_at(giver.part.held, self.phase), axis=1, keepdims=True)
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
        now = xp.where(rows_at(self.part.turns, self.phase) > 0, now, join(now[:, :3], then[:, 3:]))
        moved = placed(now, relative(then, hand))
        weight = self._at("weight", progress)
        turn = weight * turn_between(hand[:, 3:], moved[:, 3:])
        return join(hand[:, :3] + weight * (moved - hand)[:, :3], turned(hand[:, 3:], turn))

    def _at(self, name: str, progress: Array) -> Array:
        """A field of `Phases` between two waypoints. Past either end, it goes straight on."""
        count = self.whole.waypoints
        whole = clip(self.xp.floor(progress), 0.0, count - 2.0)
        table, index = getattr(self.part, name), count * self.phase + whole
        before, after = rows_at(table, index), rows_at(table, index + 1)
        return before + (progress - whole) * (after - before)


def rows_at(table: Array, index: Array) -> Array:
    """The rows of `table` at [N, 1] whole numbers, which are held as floats."""
    xp = namespace(index)
    if xp is np:  # the same, in a third of the time
        return table[index[:, 0].astype(int)].astype(index.dtype)
    return xp.astype(xp.take(table, xp.astype(index[:, 0], xp.int64), axis=0), index.dtype)
