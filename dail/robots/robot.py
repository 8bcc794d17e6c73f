"""`Robot`: the only thing that steps an environment."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

import gymnasium as gym
import numpy as np

from dail.core.errors import InputError
from dail.core.specs import Spec
from dail.robots.limits import FiniteActions, Limit
from dail.safety.arm_limits import ArmLimits


class Step(NamedTuple):
    """One step of every lane. The rows of lanes that were not active mean nothing.

    `actions` are those that were executed, after the limits.
    """

    actions: np.ndarray
    states: np.ndarray
    rewards: np.ndarray
    terminated: np.ndarray
    truncated: np.ndarray
    infos: dict[str, np.ndarray]


class Robot(ABC):
    """Episodes that start together and are stepped in dail's units. Nothing resets by itself.

    Args:
        name: What messages call it.
        env: Its environment; the first, if it has several copies.
        spec: How it reads observations and scales actions.
        lanes: The most episodes that it runs side by side.
    """

    is_simulation = True  # if that is known; anything else may be a real robot
    arm: ArmLimits | None = None  # once it has been reset, if it is an arm that is limited

    def __init__(self, name: str, env: gym.Env, spec: Spec, lanes: int) -> None:
        self.name = name
        self.env = env
        self.spec = spec
        self.lanes = lanes
        self.limits: list[Limit] = [FiniteActions()]

    def reset(self, seeds: Sequence[int]) -> np.ndarray:
        """Start an episode for each seed, and return their [episodes, state_dim] states."""
        self.states = self._finite(self._reset(seeds))
        return self.states

    def step(self, actions: np.ndarray, active: np.ndarray) -> Step:
        """Execute what the `limits` leave of `actions`.

        Args:
            actions: [episodes, action_dim], scaled to [-1, 1].
            active: [episodes] flags of the lanes to step.
        """
        allowed = np.where(active[:, None], actions, 0)
        for limit in self.limits:
            allowed = limit.apply(allowed, self.states)
        step = self._step(allowed, active)
        self.states = self._finite(step.states)
        return step

    @property
    def may_be_real(self) -> bool:
        """Whether it is one copy of code that is not known to be a simulation."""
        return self.lanes == 1 and not self.is_simulation

    def idle_env(self) -> gym.Env:
        """For questions that may change an environment: a copy that is never stepped, if it can."""
        return self.env

    def holding(self) -> np.ndarray | None:
        """The [episodes, action_dim] action that stops it; None if it needs no stopping."""
        return None

    def hold(self) -> None:  # noqa: B027
        """Tell a robot that may be real to stand still. Nothing that fails here is raised."""

    def inverse_kinematics(self, *motion: np.ndarray) -> np.ndarray:
        """The environment's own solution, for the `ik` baseline, in the environment's units.

        Args:
            motion: The effector's [episodes, position_dim] steps, the [episodes] changes of its
                opening in metres, and any [episodes, 3] turns in radians.
        """
        raise InputError(f"{self.name} has no inverse_kinematics; leave the ik baseline out")

    @abstractmethod
    def close(self) -> None:
        """Close the environments that it opened."""

    @abstractmethod
    def _reset(self, seeds: Sequence[int]) -> np.ndarray: ...

    @abstractmethod
    def _step(self, actions: np.ndarray, active: np.ndarray) -> Step: ...

    def _finite(self, states: np.ndarray) -> np.ndarray:
        if not np.isfinite(states).all():
            column = np.argwhere(~np.isfinite(states))[0, 1]
            raise InputError(
                f"{self.name} returned a NaN or infinite observation (column {column}); "
                "fix the environment, or its simulation's stability"
            )
        return states
