"""dail's planar arms as a `Robot`."""

from collections.abc import Mapping, Sequence
from typing import Any

import gymnasium as gym
import numpy as np

from dail.core.specs import GOAL_KEYS, Spec
from dail.robots.robot import Robot, Step

_LANES = 64


class PlanarRobot(Robot):
    """Steps all lanes in one MuJoCo call. No episode ends before the time limit."""

    def __init__(self, name: str, env: gym.Env, spec: Spec) -> None:
        super().__init__(name, env, spec, _LANES)
        self._task: Any = env.get_wrapper_attr("task")

    def inverse_kinematics(self, *motion: np.ndarray) -> np.ndarray:
        """Each arm's action for its row of the steps. It has no gripper and no wrist."""
        return self._task.physics.inverse_kinematics(self._task.state, motion[0])

    def close(self) -> None:
        """Close the environment."""
        self.env.close()

    def _reset(self, seeds: Sequence[int]) -> np.ndarray:
        return _states(self._task.reset([np.random.default_rng(seed) for seed in seeds]))

    def _step(self, actions: np.ndarray, active: np.ndarray) -> Step:
        observations, rewards, infos = self._task.step(actions)
        never = np.zeros(len(actions), bool)
        return Step(actions, _states(observations), rewards, never, never, infos)


def _states(observations: Mapping[str, np.ndarray]) -> np.ndarray:
    return np.concatenate([observations[key] for key in GOAL_KEYS], axis=1, dtype=np.float32)
