"""Limits: what stands between a commanded action and the robot."""

from typing import Protocol

import numpy as np

from dail.core.errors import RunError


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
