"""`direct` for a robot that walks: the expert says which way, and the gait goes at its own pace."""

from dataclasses import dataclass

import numpy as np

from dail.control.gait.controller import Room, Walker
from dail.control.reference import EFFECTOR, Reference, Target
from dail.controllers.interface import Controller, Memory, act_nested, nested, zeros
from dail.core.arrays import Affine, Array, clip, join, length, namespace

_POLICY = "policy_"


@dataclass(frozen=True)
class Steering:
    """The expert is asked what it would do if it stood still where the learner is.

    Attributes:
        state: From the learner's position and `scene` to the expert's state at rest.
        push: [action_dim, position_dim], the direction in which each action sets the expert off.
        arrival: Within this distance of its `goal` the expert is content, where a larger robot may
            not be there yet. So the last of the way is straight.
        braking: Strides from the goal, at which the walker begins to slow down.
        smoothing: The share of the way that the direction follows the expert's in a step.
        hesitant: Of a full action. Below this, the walker slows down too.
    """

    policy: Controller
    state: Affine
    push: np.ndarray
    scene: Affine
    room: Room | None = None
    goal: Affine | None = None
    arrival: float = 0.0
    braking: float = 6.0
    smoothing: float = 0.3
    hesitant: float = 0.3

    def memory(self, count: int) -> Memory:
        """The direction, where it leads, and the expert's own memory."""
        size = self.push.shape[1]
        own = zeros(count, {"direction": size, "target": size})
        return own | nested(_POLICY, self.policy.memory(count))

    def next_reference(
        self, state: Array, body: Walker, memory: Memory
    ) -> tuple[Reference, Memory]:
        """See `ReferenceSource`. The target is a velocity alone."""
        xp = namespace(state)
        position = body.effector(state)
        asked = self.state(join(position, self.scene(state)) if self.scene.size else position)
        action, remembered = act_nested(_POLICY, self.policy, asked, memory)
        way = action @ self.push
        way = way / xp.maximum(length(way), self.hesitant)
        step = direction = memory["direction"] + self.smoothing * (way - memory["direction"])
        if self.room:
            level = np.eye(2, position.shape[1], dtype=np.float32)
            step = step + self.room.inwards(position) @ level
        step = body.stride * step / xp.maximum(length(step), self.hesitant)
        if self.goal:
            left = self.goal(state) - position
            near = clip(3 - 2 * length(left) / self.arrival, 0.0, 1.0)
            straight = left / xp.maximum(length(left) / body.stride, self.braking)
            step = step + near * (straight - step)
        own = {"direction": direction, "target": position + step}
        return {EFFECTOR: Target(None, step)}, own | remembered
