"""The body controller of a hand, whose fingertips share motors and so are followed together."""

from dataclasses import dataclass

from dail.control.arm import ArmController, Effector
from dail.control.reference import EFFECTOR, Reference, Target
from dail.controllers.interface import Memory
from dail.core.arrays import Array, join


@dataclass(frozen=True)
class Fingertips:
    """A `BodyController`. The `inner` one takes all `effectors`' positions as one."""

    inner: ArmController
    effectors: tuple[Effector, ...]

    def memory(self, count: int) -> Memory:
        """The inner controller's."""
        return self.inner.memory(count)

    def anticipate(self, state: Array, memory: Memory) -> Array:
        """The state as it is."""
        return state

    def feasible(self, reference: Reference, state: Array) -> Array:
        """See `BodyController`."""
        return self.inner.feasible(self._as_one(reference), state)

    def follow(self, reference: Reference, state: Array, memory: Memory) -> tuple[Array, Memory]:
        """See `BodyController`."""
        return self.inner.follow(self._as_one(reference), state, memory)

    def _as_one(self, reference: Reference) -> Reference:
        places = [each.position for each in reference.values()]
        steps = join(*(each.step for each in reference.values()))
        return {EFFECTOR: Target(None if places[0] is None else join(*places), steps)}
