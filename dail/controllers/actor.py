"""Memoryless controllers: one network from state to action."""

from dataclasses import dataclass

import numpy as np

from dail.controllers.interface import Memory
from dail.controllers.network import Network
from dail.core.arrays import Affine, Array, join, namespace


def with_goal_error(state: Array, goal_dim: int) -> Array:
    """The state, followed by desired goal - achieved goal."""
    if not goal_dim:
        return state
    return join(state, state[:, -goal_dim:] - state[:, -2 * goal_dim : -goal_dim])


@dataclass(frozen=True)
class Actor:
    """A deterministic actor, from DDPG or from cloning."""

    network: Network
    goal_dim: int

    def memory(self, count: int) -> Memory:
        """Nothing."""
        return {}

    def act(self, state: Array, memory: Memory) -> tuple[Array, Memory]:
        """[N, action_dim] actions in [-1, 1]."""
        output = self.network(with_goal_error(state, self.goal_dim))
        return namespace(state).tanh(output), memory

    def __call__(self, state: np.ndarray) -> np.ndarray:
        return self.act(state, {})[0]


@dataclass(frozen=True)
class PathActor:
    """Gives the effector's next step, from the `offsets` between effector, objects and goal."""

    offsets: Affine
    network: Network

    def memory(self, count: int) -> Memory:
        """Nothing."""
        return {}

    def act(self, state: Array, memory: Memory) -> tuple[Array, Memory]:
        """[N, position_dim] steps, in the expert's unit of length."""
        return self.network(self.offsets(state)), memory
