"""Any Gymnasium environment as a `Robot`."""

import copy
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any, Self

import gymnasium as gym
import numpy as np

from dail.core.specs import Spec
from dail.robots.guard import ONE_THREAD, close, guarded, keep_numbers
from dail.robots.robot import Robot, Step
from dail.robots.watchdog import watched


class GymnasiumRobot(Robot):
    """Copies of an environment, stepped in turn.

    Args:
        lanes: The most copies. `env` is the first.
        make: Makes each further copy, when that is first needed.

    Attributes:
        observations: Each lane's latest, as its environment gave it.
    """

    def __init__(
        self,
        name: str,
        env: gym.Env,
        spec: Spec,
        lanes: int = 1,
        make: Callable[[], gym.Env] | None = None,
    ) -> None:
        super().__init__(name, env, spec, lanes)
        self._make = make
        self._copies = [env]
        self._idle: list[gym.Env] = []

    def seen_as(self, spec: Spec) -> Self:
        """The very same copies, with their observations read as `spec` says."""
        other = copy.copy(self)
        other.spec = spec
        return other

    def inverse_kinematics(self, *motion: np.ndarray) -> np.ndarray:
        """Each copy's action for its row of the `motion`."""
        solvers = (env.get_wrapper_attr("inverse_kinematics") for env in self._copies)
        return np.array([solve(*row) for *row, solve in zip(*motion, solvers, strict=False)])

    def idle_env(self) -> gym.Env:
        """Only a known simulation is opened once more."""
        if self.is_simulation and self._make and not self._idle:
            self._idle.append(self._make())
            with guarded(self.name):
                _seeded_reset(self._idle[0], 0)
        return self._idle[0] if self._idle else self.env

    def reopen(self) -> None:
        """Close every copy, and make one anew."""
        if self._make:
            self.close()
            self.env = self._make()
            self._copies[:] = [self.env]

    def close(self) -> None:
        """Close every copy."""
        for env in (*self._copies, *self._idle):
            close(env, self.name)
        self._idle.clear()

    def _reset(self, seeds: Sequence[int]) -> np.ndarray:
        while self._make and len(self._copies) < len(seeds):
            self._copies.append(self._make())
        self.observations = []
        states = []
        with guarded(self.name), self._alone():
            for observation in map(_seeded_reset, self._copies, seeds):
                self.observations.append(observation)
                states.append(self.spec.to_state(observation))  # copies may share its arrays
        return np.stack(states)

    def _step(self, actions: np.ndarray, active: np.ndarray) -> Step:
        count = len(actions)
        step = Step(
            actions,
            self.states.copy(),
            rewards=np.zeros(count),
            terminated=np.zeros(count, bool),
            truncated=np.zeros(count, bool),
            infos={},
        )
        env_actions = self.spec.to_env_actions(actions)
        watch = nullcontext() if self.is_simulation else watched(self.name)
        with guarded(self.name), self._alone(), watch:
            for lane in np.flatnonzero(active).tolist():
                observation, reward, *ends, info = self._copies[lane].step(env_actions[lane])
                self.observations[lane] = observation
                step.states[lane] = self.spec.to_state(observation)
                step.rewards[lane : lane + 1] = reward
                step.terminated[lane], step.truncated[lane] = ends
                keep_numbers(info, step.infos, lane, count)
        return step

    def _alone(self) -> AbstractContextManager:
        return nullcontext() if self._idle else ONE_THREAD


def _seeded_reset(env: gym.Env, seed: int) -> Any:
    # Some suites ignore `reset`'s seed, and their copies would all play the same scenes.
    env.unwrapped.np_random = np.random.default_rng(seed)
    return env.reset(seed=seed)[0]
