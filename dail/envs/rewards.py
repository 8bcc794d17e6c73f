"""An environment's reward and termination for goals that it never set."""

from collections.abc import Callable, Mapping
from typing import Any

import gymnasium as gym
import numpy as np

from dail.core.episodes import Episode
from dail.core.errors import InputError
from dail.core.specs import Spec

Infos = Mapping[str, np.ndarray]


class GoalReward:
    """Calls `compute_reward` and `compute_terminated` on many rows, however they are written.

    `example` is any episode of `env`; the functions are tried on it to see whether they take
    batches, read `info`, or ever terminate.
    """

    def __init__(self, env: gym.Env, name: str, spec: Spec, example: Episode) -> None:
        if not env.has_wrapper_attr("compute_reward"):
            raise InputError(
                f"{name} has no compute_reward(achieved_goal, desired_goal, info); "
                "add it, or pass --ddpg.relabel 0"
            )
        self._reward = env.get_wrapper_attr("compute_reward")
        achieved, desired = example.states[1:, spec.achieved], example.states[:-1, spec.desired]
        # Rows with both outcomes, in a number that no broadcast can confuse with the goal's size.
        rows = np.arange(spec.goal_dim + 5) % len(example)
        achieved, desired = achieved[rows], desired[rows]
        desired[::2] = achieved[::2]
        infos = {key: values[rows] for key, values in example.infos.items()}
        expected = _attempt(_by_row, self._reward, achieved, desired, infos)
        if expected is None:
            raise InputError(
                f"{name}'s compute_reward(achieved_goal, desired_goal, info) fails on one of its "
                "own steps; it must return one number, and may read only numbers from info"
            )
        self.reads_info = not _same(
            _attempt(_by_row, self._reward, achieved, desired, {}), expected
        )
        self._batched = not self.reads_info and _same(
            _attempt(self._reward, achieved, desired, {}), expected
        )
        self._terminated: Callable | None = None
        if env.has_wrapper_attr("compute_terminated"):
            function = env.get_wrapper_attr("compute_terminated")
            if np.any(_attempt(_by_row, function, achieved, desired, infos)):
                self._terminated = function
                self.reads_info |= _attempt(_by_row, function, achieved, desired, {}) is None

    def __call__(self, achieved: np.ndarray, desired: np.ndarray, infos: Infos) -> np.ndarray:
        if self._batched:
            return np.asarray(self._reward(achieved, desired, {}), np.float32).reshape(-1)
        return _by_row(self._reward, achieved, desired, infos)

    def terminated(self, achieved: np.ndarray, desired: np.ndarray, infos: Infos) -> np.ndarray:
        """[N] flags: would the episode end at these [N, goal_dim] goals?"""
        if self._terminated is None:
            return np.zeros(len(achieved), bool)
        return _by_row(self._terminated, achieved, desired, infos) > 0


def _by_row(function: Callable, achieved: np.ndarray, desired: np.ndarray, infos: Infos) -> Any:
    values = [
        function(reached, wanted, {key: column[row] for key, column in infos.items()})
        for row, (reached, wanted) in enumerate(zip(achieved, desired, strict=True))
    ]
    return np.array(values, np.float32).reshape(len(achieved))


def _attempt(function: Callable, *arguments: Any) -> Any:
    try:
        return function(*arguments)
    except Exception:  # any failure of the user's function means "not this way"
        return None


def _same(found: Any, expected: np.ndarray) -> bool:
    return np.size(found) == expected.size and np.allclose(np.ravel(found), expected, atol=1e-6)
