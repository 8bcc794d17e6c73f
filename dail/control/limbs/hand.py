"""The body controllers of a hand, whose fingertips share motors and so are followed together."""

from dataclasses import dataclass

from dail.control.arm import ArmController, Effector
from dail.control.reference import EFFECTOR, Reference, Target
from dail.controllers.interface import Memory
from dail.core.arrays import Affine, Array, join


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


@dataclass(frozen=True, kw_only=True)
class Pinch(ArmController):
    """Fingertips that stand in for a parallel gripper: the thumb on one side, the rest opposite.

    Attributes:
        inner: Takes all fingertips' positions as one.
        tips: From a position and an opening to those.
    """

    inner: ArmController
    tips: Affine

    def memory(self, count: int) -> Memory:
        """The inner controller's."""
        return self.inner.memory(count)

    def follow(self, reference: Reference, state: Array, memory: Memory) -> tuple[Array, Memory]:
        """See `BodyController`."""
        target = reference[EFFECTOR]
        opening = self.effector(state)[:, 3:] if target.opening is None else target.opening
        closing = 0.0 * opening if target.opening is None else target.opening_step
        tips = Target(
            self.tips(join(target.position, opening)), join(target.step, closing) @ self.tips.matrix
        )
        return self.inner.follow({EFFECTOR: tips}, state, memory)
