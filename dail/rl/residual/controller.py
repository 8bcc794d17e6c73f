"""How a fine-tuned policy acts."""

from dataclasses import dataclass

import numpy as np

from dail.controllers.interface import Controller, Memory
from dail.controllers.network import Network
from dail.core.arrays import Affine, Array, join, length, namespace


@dataclass(frozen=True)
class Geometry:
    """`read` gives `ways` vectors of `position_dim` columns, then any others. Lengths are added."""

    read: Affine
    ways: int
    position_dim: int

    @property
    def size(self) -> int:
        """The number of output columns."""
        return self.read.size + self.ways

    def __call__(self, state: Array) -> Array:
        values = self.read(state)
        size = self.position_dim
        starts = range(0, self.ways * size, size)
        return join(values, *(length(values[:, at : at + size]) for at in starts))


@dataclass(frozen=True)
class Residual:
    """`inner`'s action, shifted before its tanh by a `network` on the `view`.

    It remembers `past_dim` columns of its last actions, which a robot with a delay needs.
    """

    inner: Controller
    geometry: Geometry
    network: Network
    past_dim: int
    short_of_bound: float = 0.97  # artanh is infinite at an action's bound

    def memory(self, count: int) -> Memory:
        """The last actions, newest first, and the inner controller's."""
        return {"actions": np.zeros((count, self.past_dim), np.float32)} | self.inner.memory(count)

    def view(self, state: Array, past: Array, action: Array) -> Array:
        """The state, its geometry, the `past` actions and the inner controller's `action`."""
        return join(state, self.geometry(state), past, action)

    def act(self, state: Array, memory: Memory) -> tuple[Array, Memory]:
        """The corrected action."""
        given, inner = self.inner.act(state, {k: v for k, v in memory.items() if k != "actions"})
        action = self.corrected(state, memory["actions"], given)
        return action, {"actions": join(action, memory["actions"])[:, : self.past_dim]} | inner

    def corrected(self, state: Array, past: Array, action: Array) -> Array:
        """[N, action_dim] actions in [-1, 1], for those of the inner controller."""
        xp = namespace(state)
        inside = self.short_of_bound * action
        inverse = 0.5 * xp.log((1 + inside) / (1 - inside))
        return xp.tanh(inverse + self.network(self.view(state, past, action)))
