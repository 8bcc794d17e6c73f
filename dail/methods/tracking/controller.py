"""The tracker makes an effector follow a moving point; reaching is its simplest use."""

from dataclasses import dataclass

import numpy as np

from dail.policies.network import Affine, Array, Memory, Network, clip, join, length

ERROR_LIMIT = 3.0  # in strides; a farther reference is followed as if it were this near


@dataclass(frozen=True)
class Tracker:
    """`robot` gives the robot's columns, ending with the effector's; `stride` is a fast step."""

    network: Network
    robot: Affine
    effector_dim: int
    stride: float
    action_dim: int
    history: int

    def memory(self, count: int) -> Memory:
        """Whether the episode has started, the last robot columns, and the last actions."""
        sizes = {"started": 1, "robot": self.robot.size, "actions": self.history * self.action_dim}
        return {name: np.zeros((count, size), np.float32) for name, size in sizes.items()}

    def effector(self, state: Array) -> Array:
        """The followed features of [N, state_dim] states: [N, effector_dim]."""
        return self.robot(state)[:, -self.effector_dim :]

    def follow(
        self, state: Array, reference: Array, step: Array, memory: Memory
    ) -> tuple[Array, Memory]:
        """Act so that the effector is next at `reference`, which has just moved by `step`.

        Both are [N, effector_dim]: a position in the expert's frame, then any opening in metres.
        Returns [N, action_dim] actions in [-1, 1], and the next memory.
        """
        xp = state.__array_namespace__()
        robot = self.robot(state)
        error = (reference - robot[:, -self.effector_dim :]) / self.stride
        error = error * (ERROR_LIMIT / xp.maximum(length(error), ERROR_LIMIT))
        change = (robot - memory["robot"]) * memory["started"]
        inputs = join(robot, change, memory["actions"], error, step / self.stride)
        action = xp.tanh(self.network(inputs))
        return action, {
            "started": xp.ones_like(memory["started"]),
            "robot": robot,
            "actions": join(action, memory["actions"])[:, : self.history * self.action_dim],
        }


@dataclass(frozen=True)
class Reaching:
    """Send the effector to the goal, leaving any gripper as it is."""

    tracker: Tracker
    goal: Affine

    def memory(self, count: int) -> Memory:
        """The tracker's memory."""
        return self.tracker.memory(count)

    def act(self, state: Array, memory: Memory) -> tuple[Array, Memory]:
        """Follow the goal, as a reference that stands still."""
        reference = self.goal(state)
        if self.tracker.effector_dim > self.goal.size:
            reference = join(reference, self.tracker.effector(state)[:, -1:])
        return self.tracker.follow(state, reference, 0.0 * reference, memory)


OPEN_SPACE = 2.0  # strides of room where there is no object to be careful of


# How far the learner may lag, and how fast the reference may move: in strides, plus a share of
# the room to the nearest object. A learner that trails cuts corners, and hits what the expert
# goes round.
_LAG_STRIDES, _LAG_PER_ROOM = 0.4, 0.3
_SPEED_STRIDES, _SPEED_PER_ROOM = 0.6, 0.2
_STANDSTILL_LAG = 1.5  # allowed lags; the reference slows down from one less than this
_LEAST_PACE = 0.1  # or a reference that cannot be reached would stall the expert for good


def pace(lag: Array, step: Array, stride: float, room: Array) -> Array:
    """The share of the expert's `step` to take now, [N, 1], so that the learner keeps up.

    `step` is [N, position_dim]. `lag` is the learner's distance from the reference and `room`
    the effector's from touching an object, both [N, 1]. All are in the expert's unit of length.
    """
    xp = lag.__array_namespace__()
    allowed_lag = _LAG_STRIDES * stride + _LAG_PER_ROOM * room
    patience = clip(_STANDSTILL_LAG - lag / allowed_lag, _LEAST_PACE, 1.0)
    limit = _SPEED_STRIDES * stride + _SPEED_PER_ROOM * room
    return patience * limit / xp.maximum(length(step), limit)
