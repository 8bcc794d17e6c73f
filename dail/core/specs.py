"""What an environment looks like from outside, and the conversions to dail's own units."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from dail.core.errors import InputError

GOAL_KEYS = ("observation", "achieved_goal", "desired_goal")


@dataclass(frozen=True)
class Spec:
    """Shapes and bounds of one environment.

    A *state* is `observation`, `achieved_goal` and `desired_goal`, flattened and joined; a plain
    environment has `goal_dim` 0. Inside dail, continuous actions lie in [-1, 1], and a discrete
    action is one column that counts from 0 to `choices` - 1.
    """

    observation_shape: tuple[int, ...]
    goal_dim: int
    action_low: np.ndarray
    action_high: np.ndarray
    horizon: int
    choices: int = 0

    @property
    def observation_dim(self) -> int:
        """The number of state columns before the goals."""
        return math.prod(self.observation_shape)

    @property
    def state_dim(self) -> int:
        """The number of columns in a state."""
        return self.observation_dim + 2 * self.goal_dim

    @property
    def action_dim(self) -> int:
        """The number of columns in an action."""
        return self.action_low.size

    @property
    def sees_pixels(self) -> bool:
        """Whether the observation is an image."""
        return len(self.observation_shape) == 3

    @property
    def achieved(self) -> slice:
        """Where the achieved goal lies in a state."""
        return slice(self.observation_dim, self.observation_dim + self.goal_dim)

    @property
    def desired(self) -> slice:
        """Where the desired goal lies in a state: at its end."""
        return slice(self.observation_dim + self.goal_dim, self.state_dim)

    @property
    def parts(self) -> dict[str, slice]:
        """Where each key of a goal observation lies in a state."""
        slices = (slice(0, self.observation_dim), self.achieved, self.desired)
        return dict(zip(GOAL_KEYS, slices, strict=True))

    def to_state(self, observation: Any) -> np.ndarray:
        """A fresh float32 state from the environment's own observation."""
        if self.goal_dim:
            if not isinstance(observation, Mapping) or not all(k in observation for k in GOAL_KEYS):
                raise InputError(f"expected an observation dict with {', '.join(GOAL_KEYS)}")
            parts = [observation[key] for key in GOAL_KEYS]
        else:
            parts = [observation]
        state = np.concatenate(parts, axis=None, dtype=np.float32)
        if state.size != self.state_dim:
            raise InputError(
                f"expected an observation of {self.state_dim} numbers in all, not {state.size}"
            )
        return state

    def to_observation(self, state: np.ndarray) -> dict[str, np.ndarray]:
        """The goal observation in one state, or in a batch of them."""
        observation = {key: state[..., part] for key, part in self.parts.items()}
        shape = state.shape[:-1] + self.observation_shape
        return observation | {"observation": observation["observation"].reshape(shape)}

    def to_env_actions(self, actions: np.ndarray) -> np.ndarray:
        """[N, action_dim] actions in the environment's units, shape and dtype."""
        low, high = self.action_low, self.action_high
        actions = actions.reshape(len(actions), *low.shape)
        if self.choices:
            return (low + actions).astype(low.dtype)
        return scale_actions(actions, low, high).astype(low.dtype)

    def from_env_actions(self, actions: np.ndarray) -> np.ndarray:
        """The inverse of `to_env_actions`; a column whose bounds are equal gives 0."""
        low, high = self.action_low.ravel(), self.action_high.ravel()
        actions = np.reshape(actions, (len(actions), low.size))
        if self.choices:
            return (actions - low).astype(np.float32)
        width = np.where(high > low, high - low, 1)
        return np.clip((2 * actions - high - low) / width, -1, 1).astype(np.float32)


def scale_actions(actions: Any, low: Any, high: Any) -> Any:
    """From [-1, 1] to these bounds, for any array of the array API standard."""
    xp = actions.__array_namespace__()
    return xp.minimum(xp.maximum((high + low) / 2 + (high - low) / 2 * actions, low), high)
