"""How `direct` acts. Nothing of the expert is simulated but the hidden target of its hand."""

from dataclasses import dataclass

import numpy as np

from dail.control.learned.controller import Tracker
from dail.controllers.interface import Controller, Memory, act_nested, nested
from dail.core.arrays import Affine, Array, clip, join, length
from dail.geometry.rotations import nearer_half_turn, rotate, turn_between, turned

_POLICY = "policy_"  # starts the names of the expert's own memory
# The target may lead by this many times its lead at full speed. The more, the harder the learner
# leans on a drawer or a button; but the farther it overshoots when that gives way.
_LEASH = 2.0
_GRIP_SLACK = 0.1  # of the fingers' fastest step: how far their target leads with no command
_GRIP_LEAD = 2.0  # strides; a greater error in the opening would crowd out the position's
_GRIP_MEMORY = ("grip", "squeeze", "opening", "credit")
ON_THE_FLOOR = 2.0  # of the expert's steps above it
_FAST, _LEAST_PACE = 0.5, 0.6  # of the expert's full speed; and of its fingers' speed
_STALLED = 0.1  # fingers that make less than this share of the commanded step hold something


@dataclass(frozen=True)
class Arm:
    """What the expert's action does to its effector, in the expert's unit of length.

    It moves a hidden target by action @ `gain`, [action_dim, position_dim], within the box from
    `low` to `high`. The effector heads for a step of `response` times its gap to that target, and
    keeps the share `inertia` of its last step. Those four are [position_dim].
    """

    gain: np.ndarray
    response: np.ndarray
    inertia: np.ndarray
    low: np.ndarray
    high: np.ndarray
    speed: float  # the step under a full action along one axis

    @property
    def leash(self) -> Array:
        """How far the target may be from the effector."""
        return _LEASH * self.speed / self.response.__array_namespace__().min(self.response)


@dataclass(frozen=True)
class Fingers:
    """What the expert's action does to its opening, in metres.

    `step` maps (opening, action) to the steady change of an empty gripper, which is about `speed`
    at most. Actions saturate at 1 / `sharpness`, and the fingers keep the share `inertia` of their
    last change. They range from `closed` to `widest`, begin an episode at `start`, and are at
    `holding` around the task's object.
    """

    step: Affine
    sharpness: float
    speed: float
    inertia: float
    closed: float
    widest: float
    start: float
    holding: float

    def change(self, opening: Array, action: Array) -> Array:
        """The [N, 1] steady change at these [N, 1] openings and [N, action_dim] actions."""
        return self.step(join(opening, clip(self.sharpness * action, -1.0, 1.0)))


@dataclass(frozen=True)
class Wrist:
    """What the expert's action does to its hand's rotation.

    It turns a hidden target by action @ `gain`, [action_dim, 3] radians, about the world's axes or
    the hand's `own_axes`. The hand makes up the share `response` of the gap in a step. `start` is
    the [1, 9] rotation with which it begins an episode.
    """

    gain: np.ndarray
    response: float
    own_axes: bool
    start: np.ndarray


@dataclass(frozen=True)
class Direct:
    """`scene` reads the learner's objects, goal and objects' rotations, in the expert's frame.

    `fill` maps what both robots share (effector, opening, scene, and with a `wrist` the hand's
    rotation), its last change and the last action to the expert's whole state. One learner step
    stands for `clock` of the expert's. `widest` is the learner's widest opening.
    """

    policy: Controller
    fill: Affine
    arm: Arm
    fingers: Fingers | None
    tracker: Tracker
    scene: Affine
    clock: float
    widest: float
    wrist: Wrist | None = None

    def memory(self, count: int) -> Memory:
        """The target and the last step, what was last shared and commanded, and the grip."""
        actions, size = self.arm.gain.shape
        sizes = {"target": size, "step": size, "expert_action": actions}
        sizes["shared"] = self.tracker.effector_dim + self.scene.size + 9 * bool(self.wrist)
        sizes |= {"target_rotation": 9} if self.wrist else {}
        sizes |= dict.fromkeys(_GRIP_MEMORY if self.fingers else (), 1)
        sizes |= {"floor": 1} if self.fingers and size == 3 else {}
        own = {name: np.zeros((count, size), np.float32) for name, size in sizes.items()}
        return own | self.tracker.memory(count) | nested(_POLICY, self.policy.memory(count))

    def intended(self, memory: Memory) -> Array:
        """Where the expert wants its effector: [N, position_dim]."""
        return memory["target"]

    def act(self, state: Array, memory: Memory) -> tuple[Array, Memory]:
        """Ask the expert, move its target, and track where its hand would go next."""
        real, size = self.tracker.effector(state), self.arm.gain.shape[1]
        shared, own = real[:, :size], {}
        if self.fingers:
            opening = real[:, size:] / self._opening_scale
            shown, own["credit"] = _shown_opening(self.fingers, opening, memory)
            shared = join(shared, shown)
        if self.scene.size:
            shared = join(shared, self.scene(state))
        if self.wrist:
            shared = join(shared, self._shown_rotation(self.wrist, state, memory))
        change = (shared - memory["shared"]) * memory["started"] / self.clock
        asked = self.fill(join(shared, change, memory["expert_action"]))
        expert_action, remembered = act_nested(_POLICY, self.policy, asked, memory)

        low = self.arm.low
        if self.fingers and size == 3:
            holds = own["credit"] * clip(
                opening - self.fingers.closed - self.fingers.speed, 0.0, 1.0
            )
            low, own["floor"] = self._floor(real[:, 2:3], holds > 0, memory["floor"])
        own |= self._move(real[:, :size], low, expert_action, memory)
        if self.wrist:
            paced, turn = self._turn(self.wrist, state, shared, expert_action, own, memory)
            own |= paced
        lead = step = own["step"]
        if self.fingers:
            clock = self.clock * self._kept_up(real[:, :size], memory)
            own |= self._grip(self.fingers, opening, shown, expert_action, clock, memory)
            scale, most = self._opening_scale, _GRIP_LEAD * self.tracker.stride
            lead = join(lead, clip(scale * (own["grip"] - opening), -most, most))
            step = join(step, clip(scale * own["squeeze"], -most, most))
        reference = real + lead
        if self.wrist:
            reference, step = join(reference, turned(shared[:, -9:], turn)), join(step, turn)
        action, tracked = self.tracker.follow(state, reference, step, memory)
        own |= {"shared": shared, "expert_action": expert_action}
        return action, own | tracked | remembered

    @property
    def _opening_scale(self) -> float:
        """The learner's metres for one of the expert's. Fingers that never open have no range."""
        expert = self.fingers.widest if self.fingers else 0.0
        return self.widest / expert if min(self.widest, expert) > 1e-3 else 1.0

    def _move(self, place: Array, low: Array, action: Array, memory: Memory) -> Memory:
        """The next `target`, and the `step` that the expert's hand would make from `place`."""
        xp, arm, clock = place.__array_namespace__(), self.arm, self.clock
        target = xp.where(memory["started"] > 0, memory["target"], place)
        # A learner that starts outside the box may stay there, but go no farther out.
        low, high = xp.minimum(target, low), xp.maximum(target, arm.high)
        gap = clip(target + clock * (action @ arm.gain), low, high) - place
        gap = gap * (arm.leash / xp.maximum(length(gap), arm.leash))
        step = (1 - (1 - arm.response) ** clock) * gap
        return {"target": place + gap, "step": step + arm.inertia**clock * (memory["step"] - step)}

    def _shown_rotation(self, wrist: Wrist, state: Array, memory: Memory) -> Array:
        """A symmetric hand is shown whichever way round is nearer the expert's at the start."""
        xp, rotation = state.__array_namespace__(), self.tracker.rotation(state)  # type: ignore[misc]
        last = xp.where(
            memory["started"] > 0, memory["shared"][:, -9:], 0.0 * rotation + wrist.start
        )
        return nearer_half_turn(rotation, last) if self.tracker.symmetric else rotation

    def _turn(
        self, wrist: Wrist, state: Array, shared: Array, action: Array, move: Memory, memory: Memory
    ) -> tuple[Memory, Array]:
        """The targets and the step of `move`, slowed together with the hand's turn; and that turn.

        A wrist is often far slower than the expert's. Targets that ran on would be overshot.
        """
        xp, place, rotation = (
            state.__array_namespace__(),
            shared[:, : move["step"].shape[1]],
            shared[:, -9:],
        )
        target = xp.where(memory["started"] > 0, memory["target_rotation"], rotation)
        asked = self.clock * (action @ wrist.gain)
        asked = rotate(rotation, asked) if wrist.own_axes else asked
        gap = turn_between(rotation, turned(target, asked))
        turn = (1 - (1 - wrist.response) ** self.clock) * gap
        share = self.tracker.feasible(state, move["step"], turn)
        return {
            "target": place + share * (move["target"] - place),
            "step": share * move["step"],
            "target_rotation": turned(rotation, share * gap),
        }, share * turn

    def _kept_up(self, place: Array, memory: Memory) -> Array:
        """The [N, 1] share of its last step that the effector made, if that step was a fast one.

        Fingers that close during the approach must not arrive before a slower arm does.
        """
        xp, step = place.__array_namespace__(), memory["step"]
        made = xp.sum((place - memory["shared"][:, : place.shape[1]]) * step, axis=1, keepdims=True)
        fast = (_FAST * self.arm.speed * self.clock) ** 2
        wanted = xp.sum(step * step, axis=1, keepdims=True)
        return clip(1 - (wanted - made) / xp.maximum(wanted, fast), _LEAST_PACE, 1.0)

    def _floor(self, height: Array, holds: Array, floor: Array) -> tuple[Array, Array]:
        """The box's low corner, and the [N, 1] height of its floor while something is held.

        What was picked up from the floor is not pressed back into it. With longer fingers or a
        larger object than the expert's, it would drag there and slip from the hand.
        """
        xp, lowest = height.__array_namespace__(), self.arm.low[2:3]
        lies_there = height < lowest + ON_THE_FLOOR * self.arm.speed
        floor = xp.where(holds, floor, xp.where(lies_there, xp.maximum(height, lowest), lowest))
        return join(0.0 * height + self.arm.low[:2], xp.where(holds, floor, lowest)), floor

    def _grip(
        self,
        fingers: Fingers,
        opening: Array,
        shown: Array,
        action: Array,
        clock: Array,
        memory: Memory,
    ) -> Memory:
        """The fingers' next target, `grip`, and their `squeeze`, on the expert's scale.

        The target starts where the expert's fingers do, which may take no command to stay open.
        """
        xp = opening.__array_namespace__()
        squeeze = clock * fingers.change(shown, action)
        # Fingers that were pressed against a stop or an object have no speed to lose first.
        moved = (opening - memory["opening"]) * memory["started"]
        last = xp.where(squeeze * memory["squeeze"] < 0, moved, memory["squeeze"])
        squeeze = squeeze + fingers.inertia**self.clock * (last - squeeze)
        grip = xp.where(memory["started"] > 0, memory["grip"], 0.0 * opening + fingers.start)
        most = xp.maximum(xp.abs(squeeze), _GRIP_SLACK * fingers.speed)
        # Closing starts from the real fingers, and leads them by one step, which sets the force.
        grip = xp.where(squeeze < -_GRIP_SLACK * fingers.speed, opening, grip) + squeeze
        grip = clip(grip, opening - most, fingers.widest + most)
        return {"grip": grip, "squeeze": squeeze, "opening": opening}


def _shown_opening(fingers: Fingers, opening: Array, memory: Memory) -> tuple[Array, Array]:
    """The opening that the expert is told, and by how much that may be less than the real one.

    An expert waits until its fingers have closed as far as they do around its own object. So once
    the learner's have stopped at a wider one, it is told that they go on closing.
    """
    xp, squeeze, credit = opening.__array_namespace__(), memory["squeeze"], memory["credit"]
    closing = squeeze < -2 * _GRIP_SLACK * fingers.speed
    stalled = xp.logical_and(closing, opening - memory["opening"] > _STALLED * squeeze)
    credit = xp.where(stalled, credit - squeeze, xp.where(squeeze > 0, 0.0 * credit, credit))
    opening = clip(opening, fingers.closed, fingers.widest)
    return xp.maximum(opening - credit, xp.minimum(opening, fingers.holding)), credit
