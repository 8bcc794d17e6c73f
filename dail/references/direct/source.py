"""`direct`'s references. Nothing of the expert is simulated but the hidden target of its hand."""

from dataclasses import dataclass, replace

from dail.control.arm import ArmController
from dail.control.cartesian.model import CartesianModel, WristModel
from dail.control.reference import EFFECTOR, Reference, Target
from dail.controllers.interface import Controller, Memory, act_nested, nested, zeros
from dail.core.arrays import Affine, Array, clip, join, no_longer_than
from dail.geometry.rotations import nearer_half_turn, rotate, turn_between, turned
from dail.references.direct.grip import GRIP_MEMORY, Grip

_POLICY = "policy_"  # starts the names of the expert's own memory


@dataclass(frozen=True)
class Direct:
    """Asks the expert's `policy`, moves its target, and gives where its hand would go next.

    Attributes:
        fill: From what both robots share (effector, opening, scene, and with a `wrist` the hand's
            rotation), its last change and the last action, to the expert's whole state.
        scene: Reads the learner's objects, goal and objects' rotations, in the expert's frame.
        clock: How many of the expert's steps one of the learner's stands for.
        foresight: The steps by which the learner acts late. The expert is shown where things will
            be by then, since its own loop would swing with any more lag than it has at home.
        fast: Of the expert's full speed. From here on, a lagging arm slows its fingers down.
        least_finger_pace: The share of their speed that the fingers keep even so.
        least_pace: The clock slows down to this share where the joints could not keep up. Otherwise
            the target would run ahead, and the expert would overshoot.
        headroom: The share of the joints' speed that is planned for.
    """

    policy: Controller
    fill: Affine
    arm: CartesianModel
    wrist: WristModel | None
    grip: Grip | None
    scene: Affine
    clock: float
    foresight: float = 0.0
    fast: float = 0.5
    least_finger_pace: float = 0.6
    least_pace: float = 0.25
    headroom: float = 0.8

    def memory(self, count: int) -> Memory:
        """The target and the last step, what was last shared and commanded, and the grip."""
        actions, size = self.arm.gain.shape
        sizes = {"target": size, "step": size, "expert_action": actions}
        sizes["shared"] = size + bool(self.grip) + self.scene.size + 9 * bool(self.wrist)
        if self.wrist:
            sizes["target_rotation"] = 9
        if self.grip:
            sizes |= GRIP_MEMORY | ({"floor": 1} if size == 3 else {})
        return zeros(count, sizes) | nested(_POLICY, self.policy.memory(count))

    def next_reference(
        self, state: Array, body: ArmController, memory: Memory
    ) -> tuple[Reference, Memory]:
        size = self.arm.gain.shape[1]
        real = body.effector(state)
        place = real[:, :size]
        parts = [place]
        low = self.arm.low
        own = {}
        if self.grip:
            opening = real[:, size:] / self.grip.scale
            shown, own["overclosed"] = self.grip.shown(opening, memory)
            parts.append(shown)
            if size == 3:
                holds = self.grip.holds(opening, own["overclosed"])
                low, own["floor"] = self._floor(place[:, 2:], holds, memory["floor"])
        if self.scene.size:
            parts.append(self.scene(state))
        if self.wrist:
            parts.append(self._shown_rotation(self.wrist, body, state, memory))

        own["shared"] = shared = join(*parts)
        change = (shared - memory["shared"]) * memory["started"]
        ahead = shared + self.foresight * change
        asked = self.fill(join(ahead, change / self.clock, memory["expert_action"]))
        action, remembered = act_nested(_POLICY, self.policy, asked, memory)
        own["expert_action"] = action

        own["target"], step = self._move(ahead[:, :size], low, action, self.clock, memory)
        share: Array = 1.0
        if self.least_pace < 1 and not self.wrist:
            share = body.feasible({EFFECTOR: Target(place + step, step / self.headroom)}, state)
            share = clip(share, self.least_pace, 1.0)
            own["target"], step = self._move(
                ahead[:, :size], low, action, share * self.clock, memory
            )
        target = Target(place + step, step)
        if self.wrist:
            # A wrist is often far slower than the expert's. Targets that ran on would be overshot.
            rotation = parts[-1]
            gap, turn = self._turn(self.wrist, rotation, action, memory)
            part = body.feasible({EFFECTOR: replace(target, turn=turn)}, state)
            own["target"] = place + part * (own["target"] - place)
            own["target_rotation"] = turned(rotation, part * gap)
            step, turn = part * step, part * turn
            target = Target(place + step, step, rotation=turned(rotation, turn), turn=turn)
        own["step"] = step
        if self.grip:
            xp = state.__array_namespace__()
            pace = self.clock * self._kept_up(place, memory)
            pace = xp.where(own["overclosed"] > 0, self.grip.firmness * pace, share * pace)
            squeeze = pace * self.grip.fingers.model.change(shown, action)
            own |= self.grip.advance(opening, squeeze, self.clock, memory)
            target = self.grip.aimed(target, real[:, size:], body.stride, own)
        return {EFFECTOR: target}, own | remembered

    def _move(
        self, place: Array, low: Array, action: Array, clock: Array, memory: Memory
    ) -> tuple[Array, Array]:
        """The hidden target, and the expert's step from `place`, after `clock` of its steps."""
        xp = place.__array_namespace__()
        arm = self.arm
        target = xp.where(memory["started"] > 0, memory["target"], place)
        # A learner that starts outside the box may stay there, but go no farther out.
        box = xp.minimum(target, low), xp.maximum(target, arm.high)
        gap = clip(target + clock * (action @ arm.gain), *box) - place
        gap = no_longer_than(gap, arm.longest_lead)
        # In single precision, NumPy's powers and ONNX Runtime's would differ in the last digit.
        response, inertia = (xp.astype(each, gap.dtype) for each in (arm.response, arm.inertia))
        step = (1 - (1 - response) ** clock) * gap
        return place + gap, step + inertia**clock * (memory["step"] - step)

    def _turn(
        self, wrist: WristModel, rotation: Array, action: Array, memory: Memory
    ) -> tuple[Array, Array]:
        """The [N, 3] turn from `rotation` to the next hidden target, and the hand's part of it."""
        xp = rotation.__array_namespace__()
        target = xp.where(memory["started"] > 0, memory["target_rotation"], rotation)
        asked = self.clock * (action @ wrist.gain)
        asked = rotate(rotation, asked) if wrist.own_axes else asked
        gap = turn_between(rotation, turned(target, asked))
        return gap, (1 - (1 - wrist.response) ** self.clock) * gap

    def _shown_rotation(
        self, wrist: WristModel, body: ArmController, state: Array, memory: Memory
    ) -> Array:
        """A symmetric hand is shown whichever way round is nearer the expert's at the start."""
        xp = state.__array_namespace__()
        rotation = body.hand_rotation(state)
        last = xp.where(
            memory["started"] > 0, memory["shared"][:, -9:], 0.0 * rotation + wrist.start
        )
        return nearer_half_turn(rotation, last) if body.symmetric else rotation

    def _kept_up(self, place: Array, memory: Memory) -> Array:
        """The [N, 1] share of its last step that the effector made, if that step was a fast one.

        Fingers that close during the approach must not arrive before a slower arm does.
        """
        xp = place.__array_namespace__()
        step = memory["step"]
        made = xp.sum((place - memory["shared"][:, : place.shape[1]]) * step, axis=1, keepdims=True)
        fast = (self.fast * self.arm.speed * self.clock) ** 2
        wanted = xp.sum(step * step, axis=1, keepdims=True)
        return clip(1 - (wanted - made) / xp.maximum(wanted, fast), self.least_finger_pace, 1.0)

    def _floor(self, height: Array, holds: Array, floor: Array) -> tuple[Array, Array]:
        """The box's low corner, and the [N, 1] height of its floor while something is held.

        What was picked up from the floor is not pressed back into it. With longer fingers or a
        larger object than the expert's, it would drag there and slip from the hand.
        """
        xp = height.__array_namespace__()
        lowest = self.arm.low[2:3]
        lies_there = height < lowest + self.arm.floor_steps * self.arm.speed
        floor = xp.where(holds, floor, xp.where(lies_there, xp.maximum(height, lowest), lowest))
        return join(0.0 * height + self.arm.low[:2], xp.where(holds, floor, lowest)), floor
