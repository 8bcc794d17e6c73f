"""The body controllers of a hand, whose fingertips share motors and so are followed together."""

from dataclasses import dataclass

import numpy as np

from dail.control.arm import ArmController, Effector
from dail.control.reference import EFFECTOR, Reference, Target
from dail.controllers.interface import Memory, nested, unnested, zeros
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

    Once they have closed on something, the fingers' motors keep their last action, and the others
    carry it. Each tip's own tracking error would otherwise be more than the squeeze.

    Attributes:
        inner: Takes all fingertips' positions as one.
        tips: From a position and an opening to those.
        fingers: [action_dim], 1 for each motor that changes their distances.
        squeeze: The most by which the opening's target lies inside it, in metres.
        holding: The least and the greatest opening at which they may hold something.
        stalled: The share of `squeeze` that fingers on an object close by in a step, at most.
        patience: Steps for which they must have stalled.
    """

    inner: ArmController
    tips: Affine
    fingers: np.ndarray
    squeeze: float
    holding: tuple[float, float]
    stalled: float = 0.1
    patience: int = 2

    def memory(self, count: int) -> Memory:
        """The inner controller's; the last opening, and for how long that has stalled."""
        sizes = {
            "started": 1,
            "pinch_opening": 1,
            "pinch_stalled": 1,
            "pinch_action": self.action_dim,
        }
        return nested("pinch_", self.inner.memory(count)) | zeros(count, sizes)

    def follow(self, reference: Reference, state: Array, memory: Memory) -> tuple[Array, Memory]:
        """See `BodyController`."""
        xp = state.__array_namespace__()
        target = reference[EFFECTOR]
        real = self.effector(state)
        opening = real[:, 3:]
        wanted = opening if target.opening is None else target.opening
        stalled = memory["pinch_stalled"]
        is_still = memory["pinch_opening"] - opening < self.stalled * self.squeeze
        is_closing = (wanted < opening) & (opening > self.holding[0]) & (opening < self.holding[1])
        counts = is_closing & (is_still | (stalled >= self.patience))
        stalled = xp.where(counts, stalled + memory["started"], 0.0 * stalled)
        holds = stalled >= self.patience

        shaped = self.tips(join(target.position, xp.maximum(wanted, opening - self.squeeze)))
        carried = (
            self.inner.effector(state) + (target.position - real[:, :3]) @ self.tips.matrix[:3, :]
        )
        tips = Target(xp.where(holds, carried, shaped), target.step @ self.tips.matrix[:3, :])
        # It remembers its own actions. Told of the squeeze, it would expect the fingers to move.
        action, kept = self.inner.follow({EFFECTOR: tips}, state, unnested("pinch_", memory))
        action = xp.where(holds, action + self.fingers * (memory["pinch_action"] - action), action)
        own = {"pinch_opening": opening, "pinch_stalled": stalled, "pinch_action": action}
        return action, nested("pinch_", kept) | own | {"started": kept["started"]}
