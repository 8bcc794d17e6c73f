"""The tracker makes an effector follow a moving point; reaching is its simplest use."""

from dataclasses import dataclass

import numpy as np

from dail.policies.network import Affine, Array, Memory, Network, join

ERROR_LIMIT = 3.0  # in strides; a farther reference is followed as if it were this near


def length(vectors: Array) -> Array:
    """[N, 1] Euclidean lengths."""
    xp = vectors.__array_namespace__()
    return xp.sqrt(xp.sum(vectors * vectors, axis=1, keepdims=True))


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
        sizes = {"started": 1, "robot": self.robot.size, "actions": self.history * self.action_dim}
        return {name: np.zeros((count, size), np.float32) for name, size in sizes.items()}

    def effector(self, state: Array) -> Array:
        return self.robot(state)[:, -self.effector_dim :]

    def follow(
        self, state: Array, reference: Array, step: Array, memory: Memory
    ) -> tuple[Array, Memory]:
        """Act so that the effector is next at `reference`, which has just moved by `step`."""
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
        return self.tracker.memory(count)

    def act(self, state: Array, memory: Memory) -> tuple[Array, Memory]:
        reference = self.goal(state)
        if self.tracker.effector_dim > self.goal.size:
            reference = join(reference, self.tracker.effector(state)[:, -1:])
        return self.tracker.follow(state, reference, 0.0 * reference, memory)
