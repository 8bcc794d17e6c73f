"""The default proxy task, derived from any environment: move the effector to a point."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import gymnasium as gym
import numpy as np

from dail.core.specs import Spec
from dail.robots.robot import Batch, Step

PROXY_HORIZON = 50


def reach_spec(spec: Spec, effector: Sequence[int]) -> Spec:
    """The spec of the reach task, whose goals have the size of the `effector` columns."""
    horizon = min(spec.step_limit, PROXY_HORIZON)
    return replace(spec, goal_dim=len(effector), horizon=horizon, form=None, ends_itself=False)


def reach_states(
    states: np.ndarray, spec: Spec, effector: Sequence[int], goals: np.ndarray
) -> np.ndarray:
    """States of the reach task: the same observation, the effector, and `goals`."""
    return np.hstack([states[:, : spec.observation_dim], states[:, effector], goals], dtype="f")


class _Within(gym.Env):
    """Only the reward of reaching, where relabelling looks for it."""

    def __init__(self, tolerance: float) -> None:
        self.tolerance = tolerance

    def compute_reward(self, achieved: np.ndarray, desired: np.ndarray, info: Any) -> np.ndarray:
        return (np.linalg.norm(achieved - desired, axis=-1) < self.tolerance) - 1.0


class ReachBatch:
    """`inner` with its goals, rewards and successes replaced. Each goal is one of `points`."""

    def __init__(self, inner: Batch, effector: Sequence[int], points: np.ndarray) -> None:
        self.inner, self.effector, self.points = inner, list(effector), points
        self.name, self.lanes = f"reaching in {inner.name}", inner.lanes
        self.spec = reach_spec(inner.spec, effector)
        self._task = _Within(0.1 * float(np.linalg.norm(points.std(axis=0))))
        self.env: gym.Env = self._task

    def reset(self, seeds: Sequence[int]) -> np.ndarray:
        """Start the inner episodes, each with a point as its goal."""
        self._goals = self.points[np.array(seeds) % len(self.points)]
        return reach_states(self.inner.reset(seeds), self.inner.spec, self.effector, self._goals)

    def step(self, actions: np.ndarray, active: np.ndarray) -> Step:
        """Step the inner episodes, and judge the effector alone."""
        step = self.inner.step(actions, active)
        states = reach_states(step.states, self.inner.spec, self.effector, self._goals)
        rewards = self._task.compute_reward(states[:, self.spec.achieved], self._goals, None)
        ended = step.terminated | step.truncated
        return Step(states, rewards, np.zeros_like(ended), ended, {"is_success": rewards == 0})

    def close(self) -> None:
        """The inner batch belongs to its own sampler."""
