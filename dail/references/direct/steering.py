"""`direct` for a robot that walks: the expert says which way, and the gait goes at its own pace."""

from dataclasses import dataclass

import numpy as np

from dail.control.gait.controller import Room, Walker
from dail.controllers.interface import Controller, Memory, act_nested, nested
from dail.core.arrays import Affine, Array, clip, join, length

_POLICY = "policy_"
_BRAKING = 6.0  # strides from the goal, at which a walker begins to slow down
_SMOOTHING = 0.3  # the share of the way that the direction follows the expert's in a step
_HESITANT = 0.3  # of a full action; below this the walker slows down too


@dataclass(frozen=True)
class Steering:
    """The expert is asked what it would do if it stood still where the learner is.

    `state` maps the learner's position and `scene` to the expert's state at rest, and `push` maps
    its action to the direction in which that sets it off. Within `arrival` of its `goal` the expert
    is content, where a larger robot may not be there yet; so the last of the way is straight.
    """

    policy: Controller
    state: Affine
    push: np.ndarray
    tracker: Walker
    scene: Affine
    room: Room | None = None
    goal: Affine | None = None
    arrival: float = 0.0

    def memory(self, count: int) -> Memory:
        """The direction, where it leads, and the inner memories."""
        zeros = np.zeros((count, self.tracker.effector_dim), np.float32)
        inner = self.tracker.memory(count) | nested(_POLICY, self.policy.memory(count))
        return {"direction": zeros, "reference": zeros} | inner

    def intended(self, memory: Memory) -> Array:
        """Where the body was to be after the step: [N, position_dim]."""
        return memory["reference"]

    def act(self, state: Array, memory: Memory) -> tuple[Array, Memory]:
        """[N, action_dim] actions of the learner."""
        xp, position = state.__array_namespace__(), self.tracker.effector(state)
        asked = self.state(join(position, self.scene(state)) if self.scene.size else position)
        action, remembered = act_nested(_POLICY, self.policy, asked, memory)
        way = action @ self.push
        way = way / xp.maximum(length(way), _HESITANT)
        direction = memory["direction"] + _SMOOTHING * (way - memory["direction"])
        step = direction
        if self.room:
            level = np.eye(2, position.shape[1], dtype=np.float32)
            step = step + self.room.inwards(position) @ level
        step = self.tracker.stride * step / xp.maximum(length(step), _HESITANT)
        if self.goal:
            left = self.goal(state) - position
            near = clip(3 - 2 * length(left) / self.arrival, 0.0, 1.0)
            straight = left / xp.maximum(length(left) / self.tracker.stride, _BRAKING)
            step = step + near * (straight - step)
        action, walked = self.tracker.walk(state, step, memory)
        return action, {"direction": direction, "reference": position + step} | walked | remembered
