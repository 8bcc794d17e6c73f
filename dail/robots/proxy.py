"""The default proxy task, derived from any environment: move the effector to a point."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import gymnasium as gym
import numpy as np

from dail.core.specs import Spec
from dail.robots.robot import Robot, Step

PROXY_HORIZON = 50
_ASIDE = 0.6  # of the spread of the points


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


class ReachingRobot(Robot):
    """The `inner` robot, with its goals, rewards and successes replaced by those of reaching.

    Args:
        effector: The state columns of its effector.
        points: [count, position_dim] places in its own frame. Each goal is one of them.
    """

    def __init__(self, inner: Robot, effector: Sequence[int], points: np.ndarray) -> None:
        self._task = _Within(0.1 * float(np.linalg.norm(points.std(axis=0))))
        spec = reach_spec(inner.spec, effector)
        super().__init__(f"reaching in {inner.name}", self._task, spec, inner.lanes)
        self._inner = inner
        self._effector = list(effector)
        self._points = points

    def hold(self) -> None:
        """The inner robot holds."""
        self._inner.hold()

    def close(self) -> None:
        """The inner robot belongs to its own sampler."""

    def _reset(self, seeds: Sequence[int]) -> np.ndarray:
        self._goals = self._points[np.array(seeds) % len(self._points)]
        return self._with_goals(self._inner.reset(seeds))

    def _step(self, actions: np.ndarray, active: np.ndarray) -> Step:
        step = self._inner.step(actions, active)
        states = self._with_goals(step.states)
        rewards = self._task.compute_reward(states[:, self.spec.achieved], self._goals, None)
        ended = step.terminated | step.truncated
        infos = {"is_success": rewards == 0}
        return Step(step.actions, states, rewards, np.zeros_like(ended), ended, infos)

    def _with_goals(self, states: np.ndarray) -> np.ndarray:
        return reach_states(states, self._inner.spec, self._effector, self._goals)


class WanderingRobot(ReachingRobot):
    """Its goal keeps moving: about every other step, part of the way to somewhere near a point.

    Most such goals are within a step or two. So each robot's action says how it makes a given
    step, at any speed that it already has, and that is what an action map must learn.
    """

    def _reset(self, seeds: Sequence[int]) -> np.ndarray:
        self._rng = np.random.default_rng(seeds)
        states = super()._reset(seeds)
        self._ends = self._goals
        return states

    def _step(self, actions: np.ndarray, active: np.ndarray) -> Step:
        step = super()._step(actions, active)
        here = step.states[:, self.spec.achieved]
        moves, share = self._rng.random((2, len(here), 1))
        aside = self._rng.normal(0, _ASIDE * self._points.std(axis=0), here.shape)
        aim = np.clip(self._ends + aside, self._points.min(axis=0), self._points.max(axis=0))
        self._goals = np.where(moves < 0.5, here + share**2 * (aim - here), self._goals)
        return step._replace(states=self._with_goals(step.states))
