"""Limits: what stands between a commanded action and the robot."""

from dataclasses import replace
from typing import Protocol

import numpy as np

from dail.core.errors import RunError
from dail.safety.arm_limits import ArmLimits
from dail.safety.room import ModelClearance

# Both leave room to a policy's own limits, whose model of the servos is better.
_SLACK = 0.002  # metres
_ACCELERATION = 0.8
_JUMP = 10  # times the most that a joint is told to move in a step


class Limit(Protocol):
    """A rule that every action obeys before a `Robot` executes it."""

    def apply(self, actions: np.ndarray, states: np.ndarray) -> np.ndarray:
        """The nearest actions that the rule allows.

        Args:
            actions: [episodes, action_dim], scaled to [-1, 1].
            states: The [episodes, state_dim] states in which they are to be taken.
        """


class FiniteActions:
    """Stops the run before a NaN or an infinity reaches a motor."""

    def apply(self, actions: np.ndarray, states: np.ndarray) -> np.ndarray:
        """`actions` as they are, since no finite action is near one that is not."""
        if not np.isfinite(actions).all():
            raise RunError(
                "the policy gave a NaN or infinite action, which was not sent to the robot; "
                "see whether `dail check` finds a column that is named wrongly"
            )
        return actions


class ArmLimit:
    """`ArmLimits` with their memory, for episodes that begin in these `states`."""

    def __init__(self, limits: ArmLimits, states: np.ndarray) -> None:
        self.limits = replace(
            limits,
            slack=_SLACK * isinstance(limits.clearance, ModelClearance),
            acceleration=_ACCELERATION,
        )
        self._memory = limits.drive.memory(len(states))
        self._good = states
        self._doubted = np.zeros((len(states), 1))

    def apply(self, actions: np.ndarray, states: np.ndarray) -> np.ndarray:
        """See `Limit`. A reading that cannot be true is replaced by the last good one."""
        limits = self.limits
        moved = np.abs(limits.reading(states) - limits.reading(self._good)) / limits.steps
        is_near = (moved[:, : limits.drive.joints] < _JUMP + self._doubted).all(
            axis=1, keepdims=True
        )
        is_good = is_near & np.isfinite(states).all(axis=1, keepdims=True)
        self._doubted = np.where(is_good, 0, self._doubted + 1)
        self._good = np.where(is_good, states, self._good)
        allowed, self._memory = limits.apply(actions, self._good, self._memory)
        return allowed.astype(np.float32)

    def holding(self, actions: np.ndarray) -> np.ndarray:
        """What stops the arm after these last `actions`. A gripper keeps its grip."""
        sensed = self.limits.sense(self._good, self._memory)
        return self.limits.drive.send(sensed.drift, sensed, actions)[0].astype(np.float32)
