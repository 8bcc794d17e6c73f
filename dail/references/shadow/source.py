"""`shadow`: a virtual expert runs beside the learner, whose effector follows it."""

from dataclasses import dataclass

import numpy as np

from dail.control.learned.controller import OPEN_SPACE, Tracker, pace, turning_pace
from dail.controllers.interface import Controller, Memory, act_nested, nested
from dail.controllers.network import Network
from dail.core.arrays import Affine, Array, clip, join, length
from dail.geometry.rotations import nearest_rotation, turn_between, turned

_POLICY = "policy_"  # starts the names of the expert's own memory
_LEAST_SHARE = 0.25  # dividing the objects' motion by a smaller pace would magnify their noise
_FINGER_LAG = 0.5  # each finger travels half of the change in the opening
_OVERSHOOT = 1.05  # a reference just past the widest opening keeps the fingers fully open
_RESTING = 2.0  # the pace is full again at one and a half times the shortfall

# Stepping off an object. Each pair is a ramp from 0 to 1: slope * x - threshold.
_HELD_UP = 4, 0.6  # x: strides above the reference; less than 0.15 is a plain tracking error
_ABOVE = 5, 1.5  # x: height over the object in contact distances; under 0.3 it is beside it
_SIDEWAYS, _DOWNWARDS = 1.5, 0.2  # strides: slide off briskly, and keep touching
# The same for an open gripper, with x in its widest opening.
_OVER = 5, 1.25  # x: height over the object
_NEAR = 5, 5  # x: distance from it; this one falls
_OPEN = 5, 1  # x: the expert's opening


@dataclass(frozen=True)
class VirtualExpert:
    """Learned models of the expert's *body*: its observation and achieved goal.

    `model` maps (body, action) to the body's change, and `informed_model` does so knowing the
    objects' change. `rewrite` maps (body, objects) to the body with those objects written in.
    The effector touches an object at about `contact` from it. `rotation` reads the hand's matrix,
    if that is transferred.
    """

    policy: Controller
    starts: np.ndarray
    low: np.ndarray
    high: np.ndarray
    effector: Affine
    contact: float
    model: Network
    informed_model: Network | None
    rewrite: Affine
    rotation: Affine | None = None

    def nearest_start(self, position: Array) -> Array:
        """For each of [N, position_dim] positions, the first body whose effector is nearest."""
        xp = position.__array_namespace__()
        places = self.effector(self.starts)[:, : position.shape[1]]
        gaps = position[:, None, :] - places[None, :, :]
        return xp.take(self.starts, xp.argmin(xp.sum(gaps * gaps, axis=2), axis=1), axis=0)

    def advance(self, body: Array, action: Array, share: Array, moved: Array) -> Array:
        """The body after `share` of a step in which the real objects `moved`."""
        xp = body.__array_namespace__()
        known = clip(body, self.low, self.high)
        if self.informed_model is None:
            change = self.model(join(known, action))
        else:
            change = self.informed_model(
                join(known, action, moved / xp.maximum(share, _LEAST_SHARE))
            )
        return self.straightened(clip(body + share * change, self.low, self.high))

    def step(self, body: Array, action: Array) -> Array:
        """How the effector would move."""
        return self.model(join(clip(body, self.low, self.high), action)) @ self.effector.matrix

    def turn(self, body: Array, action: Array) -> tuple[Array, Array]:
        """The hand's [N, 9] rotation, and the [N, 3] turn that it would make."""
        after = body + self.model(join(clip(body, self.low, self.high), action))
        now, then = (nearest_rotation(self.rotation(each)) for each in (body, after))  # type: ignore[misc]
        return now, turn_between(now, then)

    def narrowed(self, body: Array, opening: Array) -> Array:
        """`body` with its fingers no wider than this [N, 1] `opening`."""
        xp, way = body.__array_namespace__(), self.effector.matrix[:, -1]
        excess = xp.maximum(self.effector(body)[:, -1:] - opening, 0.0)
        return body - excess * (way / (way @ way))

    def straightened(self, body: Array) -> Array:
        """`body` with a true rotation. A model's small errors would soon leave it none."""
        if self.rotation is None:
            return body
        xp, matrix = body.__array_namespace__(), self.rotation(body)
        back = xp.permute_dims(self.rotation.matrix, (1, 0))
        return body + (nearest_rotation(matrix) - matrix) @ back


@dataclass(frozen=True)
class Hand:
    """How the learner's gripper follows the expert's.

    `model` maps (opening, its last change, action) to the next change of an *empty* gripper: one
    that holds something does not move, but it must go on squeezing. `widest` is the learner's
    widest opening, and the fingers close along `axis`, [1, position_dim], or zeros if unknown.
    One that `frees` the virtual fingers lets them close as far as the real ones have.
    """

    model: Network
    widest: float
    axis: np.ndarray
    frees: bool = False
    straddles: bool = False

    def sidestep(self, narrower_by: Array, towards_object: Array) -> Array:
        """A narrower gripper keeps the finger that is nearer the object where the expert's is."""
        xp = narrower_by.__array_namespace__()
        most = 0.5 * xp.maximum(narrower_by, 0.0)
        along = xp.sum(towards_object * self.axis, axis=1, keepdims=True)
        return clip(along, -most, most) * self.axis


@dataclass(frozen=True)
class Shadow:
    """`objects`, `goal` and the objects' `rotations` read the learner, in the expert's frame.

    The virtual expert rests while the learner's `shortfall`, from its achieved to its desired goal,
    is shorter than 1.
    """

    expert: VirtualExpert
    hand: Hand | None
    tracker: Tracker
    objects: Affine
    goal: Affine
    position_dim: int
    rotations: Affine | None = None
    shortfall: Affine | None = None

    def memory(self, count: int) -> Memory:
        """The virtual body, its last action and pace, the objects, and the inner memories."""
        body = self.expert.starts.shape[1]
        sizes = {"body": body, "expert_action": self.expert.model.input_mean.shape[0] - body}
        sizes |= {"pace": 1} | ({"objects": self.objects.size} if self.objects.size else {})
        sizes |= {"if_empty": 1} if self.hand and self.hand.frees else {}
        own = {name: np.zeros((count, size), np.float32) for name, size in sizes.items()}
        return own | self.tracker.memory(count) | nested(_POLICY, self.expert.policy.memory(count))

    def intended(self, memory: Memory) -> Array:
        """Where the virtual expert's effector is: [N, position_dim]."""
        return self.expert.effector(memory["body"])[:, : self.position_dim]

    def act(self, state: Array, memory: Memory) -> tuple[Array, Memory]:
        """Advance the virtual expert, ask its policy, and track where its effector goes next."""
        xp, expert, size = state.__array_namespace__(), self.expert, self.position_dim
        real = self.tracker.effector(state)
        seen = {"objects": self.objects(state)} if self.objects.size else {}

        moved = seen["objects"] - memory["objects"] if seen else None
        body = expert.advance(memory["body"], memory["expert_action"], memory["pace"], moved)
        if self.hand and self.hand.frees:
            body = expert.narrowed(body, xp.maximum(memory["if_empty"], real[:, size:]))
        if not (xp is np and memory["started"].all()):  # the search is half of a step's time
            body = xp.where(memory["started"] > 0, body, expert.nearest_start(real[:, :size]))
        rotations = [self.rotations(state)] if self.rotations else []
        body = expert.rewrite(join(body, *seen.values(), *rotations))
        virtual_state = join(body, self.goal(state))
        expert_action, remembered = act_nested(_POLICY, expert.policy, virtual_state, memory)

        virtual = expert.effector(body)
        here, step = virtual[:, :size], expert.step(body, expert_action)[:, :size]
        towards, room = self._nearest_object(here, seen.get("objects"))
        lag = 0.0
        if self.hand:
            opening, real_opening = virtual[:, size:], real[:, size:]
            before = (opening - expert.effector(memory["body"])[:, size:]) * memory["started"]
            squeeze = self.hand.model(join(opening, before, expert_action))
            here = here + self.hand.sidestep(opening - real_opening, towards)
            lag = _FINGER_LAG * xp.maximum(
                xp.minimum(opening, self.hand.widest) - real_opening, 0.0
            )
        share = pace(lag + length(here - real[:, :size]), step, self.tracker.stride, room)
        if expert.rotation:
            rotation, turn = expert.turn(body, expert_action)
            share = xp.minimum(share, turning_pace(self.tracker, state, rotation, turn))
        if self.shortfall:
            share = share * clip(_RESTING * (length(self.shortfall(state)) - 1), 0.0, 1.0)
        reference, step = here + share * step, share * step
        if size == 3 and seen:
            reference, step = self._step_off(real, seen["objects"], here, reference, step)
        if self.hand:  # the grip is not slowed with the rest
            reference = join(
                reference, xp.minimum(opening + squeeze, _OVERSHOOT * self.hand.widest)
            )
            step = join(step, squeeze)
        if self.hand and self.hand.straddles:
            reference, step = self._straddle(real, seen["objects"], virtual, reference, step)
        if expert.rotation:
            reference, step = (
                join(reference, turned(rotation, share * turn)),
                join(step, share * turn),
            )

        action, tracked = self.tracker.follow(state, reference, step, memory)
        own = {"body": body, "expert_action": expert_action, "pace": share}
        if self.hand and self.hand.frees:
            own["if_empty"] = xp.where(squeeze < 0, opening + share * squeeze, opening + 1.0)
        return action, own | seen | tracked | remembered

    def _step_off(
        self, real: Array, objects: Array, here: Array, reference: Array, step: Array
    ) -> tuple[Array, Array]:
        """Lead an effector that has landed on top of an object outwards, until it drops beside it.

        An expert that comes down millimetres behind an object leaves no room for a tracking error,
        and the virtual one, which feels nothing, would go on pushing from inside it. An open
        gripper is left alone: it means to come down around the object.
        """
        xp, stride = real.__array_namespace__(), self.tracker.stride
        place, contact = real[:, :3], self.expert.contact + 1e-9
        towards, room = self._nearest_object(place, objects)
        held_up = self._held_up(place, here)
        above = clip(-_ABOVE[0] * towards[:, 2:] / contact - _ABOVE[1], 0.0, 1.0)
        landed = held_up * above * clip(1 - room / stride, 0.0, 1.0)
        if self.hand:
            landed = landed * clip(1 - 2 * real[:, 3:] / contact, 0.0, 1.0)
        outwards = -towards[:, :2] / xp.maximum(length(towards[:, :2]), 1e-6)
        aside = join(
            place[:, :2] + _SIDEWAYS * stride * outwards, place[:, 2:] - _DOWNWARDS * stride
        )
        return reference + landed * (aside - reference), (1 - landed) * step

    def _straddle(
        self, real: Array, objects: Array, virtual: Array, reference: Array, step: Array
    ) -> tuple[Array, Array]:
        """Open a gripper that has a finger on top of an object, and centre it, until it drops."""
        stride, place = self.tracker.stride, real[:, :3]
        widest = self.hand.widest  # type: ignore[union-attr]
        towards, _ = self._nearest_object(place, objects)
        held_up = self._held_up(place, virtual[:, :3])
        above = clip(-_OVER[0] * towards[:, 2:] / widest - _OVER[1], 0.0, 1.0)
        near = clip(_NEAR[1] - _NEAR[0] * length(towards) / widest, 0.0, 1.0)
        is_open = clip(_OPEN[0] * virtual[:, 3:] / widest - _OPEN[1], 0.0, 1.0)
        landed = held_up * above * near * is_open
        around = join(
            place[:, :2] + towards[:, :2],
            place[:, 2:] - _DOWNWARDS * stride,
            _OVERSHOOT * widest + 0.0 * landed,
        )
        return reference + landed * (around - reference), (1 - landed) * step

    def _held_up(self, place: Array, meant: Array) -> Array:
        """[N, 1], from 0 to 1: how clearly the effector is above where it is `meant` to be."""
        gap = place[:, 2:] - meant[:, 2:]
        return clip(_HELD_UP[0] * gap / self.tracker.stride - _HELD_UP[1], 0.0, 1.0)

    def _nearest_object(self, here: Array, objects: Array | None) -> tuple[Array, Array]:
        """The way to it, and the room left before they touch."""
        size = self.position_dim
        if objects is None or self.objects.size % size:
            return 0.0 * here, 0.0 * here[:, :1] + OPEN_SPACE * self.tracker.stride
        xp, nearest = here.__array_namespace__(), objects[:, :size] - here
        for start in range(size, self.objects.size, size):
            other = objects[:, start : start + size] - here
            nearest = xp.where(length(other) < length(nearest), other, nearest)
        return nearest, xp.maximum(length(nearest) - self.expert.contact, 0.0)
