"""What a policy does while its cameras do not show its objects."""

from dataclasses import dataclass

import numpy as np

from dail.controllers.interface import Controller, Memory, either, nested, zeros
from dail.core.arrays import Affine, Array
from dail.safety.arm_limits import ArmLimits
from dail.safety.guard import FAULT

_OWN = "looking_"
_MISSING = 1  # the fault that the arm itself may be the cause of


@dataclass(frozen=True)
class Looking:
    """The `inner` controller, which has a guard, acts only on objects that are in sight.

    If they are lost, it holds. If one is missing from the start, the hand may hide it: the first
    joint then turns slowly to each side, once.

    Attributes:
        sight: Reads the cameras' fault, which is 0 for none.
        turn: Radians to each side.
        steps: That this takes, after as many as `patience`.
    """

    inner: Controller
    limits: ArmLimits
    sight: Affine
    turn: float = 0.4
    steps: int = 80
    patience: int = 3

    def memory(self, count: int) -> Memory:
        """The inner controller's, the drive's, and how long it has looked."""
        own = self.limits.drive.memory(count) | zeros(count, {"steps": 1, "has_seen": 1})
        return self.inner.memory(count) | nested(_OWN, own)

    def act(self, state: Array, memory: Memory) -> tuple[Array, Memory]:
        """The inner controller's action, or one that holds or looks."""
        own = {k.removeprefix(_OWN): v for k, v in memory.items() if k.startswith(_OWN)}
        before = {k: v for k, v in memory.items() if not k.startswith(_OWN)}
        fault = self.sight(np.nan_to_num(state))
        action, after = self.inner.act(np.where(fault > 0, np.nan, state), before)
        is_finite = np.isfinite(state).all(axis=1, keepdims=True)
        has_seen = (own["has_seen"] > 0) | (is_finite & (fault == 0))
        looks = is_finite & ~has_seen
        if looks.any():
            looking, kept = self._look(np.nan_to_num(state), own, fault == _MISSING)
            action = np.where(looks, looking, action)
            own |= either(looks, kept, own)
            after = either(looks, before, after) | {FAULT: after[FAULT]}
        return action, after | nested(_OWN, own | {"has_seen": 0 * own["steps"] + has_seen})

    def _look(self, state: Array, own: Memory, may_be_hidden: Array) -> tuple[Array, Memory]:
        drive = self.limits.drive
        steps = own["steps"] + may_be_hidden
        now, before = (
            self.turn * np.sin(2 * np.pi * np.clip((each - self.patience) / self.steps, 0, 1))
            for each in (steps, own["steps"])
        )
        sensed = self.limits.sense(state, own)
        change = self.limits.allowed((now - before) * np.eye(1, len(drive.scale)), sensed, state)
        action, kept = drive.send(change, sensed, 0 * change @ drive.mixing)
        return action, kept | {"steps": steps}
