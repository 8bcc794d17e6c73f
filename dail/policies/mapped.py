"""Memoryless maps around another controller."""

from dataclasses import dataclass

from dail.moved import released_names
from dail.policies.network import Affine, Array, Controller, Memory


@dataclass(frozen=True)
class Viewed:
    """A controller that sees the state through `view`."""

    inner: Controller
    view: Affine

    def memory(self, count: int) -> Memory:
        """The inner controller's."""
        return self.inner.memory(count)

    def act(self, state: Array, memory: Memory) -> tuple[Array, Memory]:
        """The inner controller's action on the viewed state."""
        return self.inner.act(self.view(state), memory)


__getattr__ = released_names(__name__)
