"""What an action of the expert's means for one of the learner's effectors."""

from dataclasses import dataclass

from dail.control.arm import Effector
from dail.control.cartesian.model import CartesianModel, WristModel
from dail.control.reference import Target
from dail.controllers.interface import Memory, zeros
from dail.core.arrays import Array, clip, join, namespace, no_longer_than
from dail.geometry.rotations import nearer_half_turn, rotate, turn_between, turned
from dail.references.direct.grip import GRIP_MEMORY, Grip


@dataclass(frozen=True)
class DirectHand:
    """The models of one of the expert's effectors.

    Attributes:
        fast: Of the expert's full speed. From here on, a lagging arm slows the fingers down.
        least_finger_pace: The share of their speed that the fingers keep even so.
    """

    arm: CartesianModel
    wrist: WristModel | None
    grip: Grip | None
    fast: float = 0.5
    least_finger_pace: float = 0.6

    def memory(self, count: int) -> Memory:
        """The hidden target, the last pose and step, and the grip."""
        size = self.arm.gain.shape[1]
        sizes = {"target": size, "step": size, "place": size}
        if self.wrist:
            sizes |= {"target_rotation": 9, "rotation": 9}
        if self.grip:
            sizes |= GRIP_MEMORY | ({"floor": 1} if size == 3 else {})
        return zeros(count, sizes)

    def at(self, state: Array, effector: Effector, memory: Memory) -> "HandNow":
        """For one step, in the learner's [N, state_dim] `state`."""
        return HandNow(self, state, effector, memory)


class HandNow:
    """One step of a `DirectHand`.

    Attributes:
        shown: The [N, position_dim] place and any [N, 1] opening that the expert is told.
        rotation: The [N, 9] matrix that it is told, with a wrist.
        kept: The next memory, once every method has been called.
    """

    def __init__(self, model: DirectHand, state: Array, effector: Effector, memory: Memory) -> None:
        self.xp = xp = namespace(state)
        self.model = model
        self.memory = memory
        self.stride = effector.stride
        size = model.arm.gain.shape[1]
        real = effector.effector(state)
        self.place = real[:, :size]
        self.shown = [self.place]
        self.kept = {"place": self.place}
        self.low: Array = model.arm.low
        if grip := model.grip:
            self.opening = real[:, size:]
            shown, self.kept["overclosed"] = grip.shown(self.opening / grip.scale, memory)
            self.shown.append(shown)
            if size == 3:
                self._keep_off_the_floor(
                    grip.holds(self.opening / grip.scale, self.kept["overclosed"])
                )
        if model.wrist:
            # A symmetric hand is shown whichever way round is nearer the expert's at the start.
            own = effector.hand_rotation(state)
            last = xp.where(
                memory["started"] > 0, memory["rotation"], 0.0 * own + model.wrist.start
            )
            self.rotation = nearer_half_turn(own, last) if effector.symmetric else own
            self.kept["rotation"] = self.rotation

    def aim(self, action: Array, clock: Array, foresight: float) -> Target:
        """Move the hidden target by `clock` of the expert's steps, and give the hand's own step."""
        xp, arm, memory = self.xp, self.model.arm, self.memory
        place = self.place + foresight * (self.place - memory["place"]) * memory["started"]
        target = xp.where(memory["started"] > 0, memory["target"], place)
        # A learner that starts outside the box may stay there, but go no farther out.
        box = xp.minimum(target, self.low), xp.maximum(target, arm.high)
        gap = clip(target + clock * (action @ arm.gain), *box) - place
        gap = no_longer_than(gap, arm.longest_lead)
        # In single precision, NumPy's powers and ONNX Runtime's would differ in the last digit.
        response, inertia = (xp.astype(each, gap.dtype) for each in (arm.response, arm.inertia))
        step = (1 - (1 - response) ** clock) * gap
        step = step + inertia**clock * (memory["step"] - step)
        self.kept |= {"target": place + gap, "step": step}
        if not (wrist := self.model.wrist):
            return Target(self.place + step, step)
        aimed = xp.where(memory["started"] > 0, memory["target_rotation"], self.rotation)
        asked = clock * (action @ wrist.gain)
        asked = rotate(self.rotation, asked) if wrist.own_axes else asked
        self._lead = turn_between(self.rotation, turned(aimed, asked))
        return Target(
            self.place + step, step, turn=(1 - (1 - wrist.response) ** clock) * self._lead
        )

    def cut_short(self, target: Target, part: Array) -> Target:
        """An [N, 1] `part` of what `aim` gave. The hidden target comes back with it."""
        step = part * target.step
        self.kept |= {
            "target": self.place + part * (self.kept["target"] - self.place),
            "step": step,
        }
        if not self.model.wrist:
            return Target(self.place + step, step)
        self.kept["target_rotation"] = turned(self.rotation, part * self._lead)
        turn = part * target.turn
        return Target(self.place + step, step, rotation=turned(self.rotation, turn), turn=turn)

    def kept_up(self, clock: float) -> Array:
        """The [N, 1] share of its last step that the effector made, if that step was a fast one.

        Fingers that close during the approach must not arrive before a slower arm does.
        """
        xp, model, step = self.xp, self.model, self.memory["step"]
        made = xp.sum((self.place - self.memory["place"]) * step, axis=1, keepdims=True)
        fast = (model.fast * model.arm.speed * clock) ** 2
        wanted = xp.sum(step * step, axis=1, keepdims=True)
        return clip(1 - (wanted - made) / xp.maximum(wanted, fast), model.least_finger_pace, 1.0)

    def gripping(
        self, target: Target, action: Array, clock: float, kept_up: Array, share: Array
    ) -> Target:
        """`target` with any opening. The arms go at this `share` of the `clock`."""
        if not (grip := self.model.grip):
            return target
        pace = clock * kept_up
        pace = self.xp.where(self.kept["overclosed"] > 0, grip.firmness * pace, share * pace)
        squeeze = pace * grip.fingers.model.change(self.shown[1], action)
        self.kept |= grip.advance(self.opening / grip.scale, squeeze, clock, self.memory)
        return grip.aimed(target, self.opening, self.stride, self.kept)

    def _keep_off_the_floor(self, holds: Array) -> None:
        """What was picked up from the floor of the box is not pressed back into it.

        With longer fingers or a larger object than the expert's, it would drag there and slip from
        the hand.
        """
        xp, arm, height = self.xp, self.model.arm, self.place[:, 2:]
        lowest = arm.low[2:3]
        lies_there = height < lowest + arm.floor_steps * arm.speed
        floor = xp.where(lies_there, xp.maximum(height, lowest), lowest)
        self.kept["floor"] = floor = xp.where(holds, self.memory["floor"], floor)
        self.low = join(0.0 * height + arm.low[:2], xp.where(holds, floor, lowest))
