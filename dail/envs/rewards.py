"""An environment's reward and termination for goals that it never set."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import gymnasium as gym
import numpy as np

from dail.core.episodes import Episode
from dail.core.errors import InputError
from dail.core.observations import ObservationForm, Part
from dail.core.specs import GOAL_KEYS, Spec
from dail.robots.guard import ONE_THREAD, guarded

Infos = Mapping[str, np.ndarray]
_COMPARED_IN_FULL, _THEN_ONE_IN = 30_000, 100  # rows


class GoalReward:
    """Calls `compute_reward` and `compute_terminated` on many rows, however they are written.

    `example` is any episode of `env`; the functions are tried on it to see whether they take
    single rows or batches, read `info`, or ever terminate. Some batched forms are wrong for a few
    rows in a thousand, so they are compared with the single form for as long as they are used.
    Some also write to the environment, as FrankaKitchen's does, so give it a `Robot.idle_env`.
    """

    def __init__(self, env: gym.Env, name: str, spec: Spec, example: Episode) -> None:
        if not env.has_wrapper_attr("compute_reward"):
            raise InputError(
                f"{name} has no compute_reward(achieved_goal, desired_goal, info); "
                "add it, or pass --ddpg.relabel 0"
            )
        self._name = name
        self._reward = _with_own_goals(env.get_wrapper_attr("compute_reward"), spec)
        achieved, desired = example.states[1:, spec.achieved], example.states[:-1, spec.desired]
        # Rows with both outcomes, in a number that no broadcast can confuse with the goal's size.
        rows = np.arange(spec.goal_dim + 5) % len(example)
        achieved, desired = achieved[rows], desired[rows]
        desired[::2] = achieved[::2]
        infos = {key: values[rows] for key, values in example.infos.items()}
        self._single, expected = _for_one_row(self._reward, achieved, desired, infos)
        if expected is None:
            raise InputError(
                f"{name}'s compute_reward(achieved_goal, desired_goal, info) fails on one of its "
                "own steps; it must return one number, and may read only numbers from info"
            )
        self.reads_info = not _same(
            _attempt(_by_row, self._single, achieved, desired, {}), expected
        )
        self._batched, self._compared = not self.reads_info, 0
        self._terminated: Callable | None = None
        if env.has_wrapper_attr("compute_terminated"):
            function = _with_own_goals(env.get_wrapper_attr("compute_terminated"), spec)
            function, ends = _for_one_row(function, achieved, desired, infos)
            if np.any(ends):
                self._terminated = function
                self.reads_info |= _attempt(_by_row, function, achieved, desired, {}) is None

    def __call__(self, achieved: np.ndarray, desired: np.ndarray, infos: Infos) -> np.ndarray:
        """[N] rewards for [N, goal_dim] goals, and `infos` of N rows each."""
        with guarded(self._name), ONE_THREAD:
            if self._batched and len(achieved):
                rewards = _attempt(self._reward, achieved, desired, {})
                if np.size(rewards) == len(achieved) and rewards is not None:
                    rewards = np.asarray(rewards, np.float32).reshape(-1)
                    if self._agrees(rewards, achieved, desired):
                        return rewards
                self._batched = False
            return _by_row(self._single, achieved, desired, infos)

    def terminated(self, achieved: np.ndarray, desired: np.ndarray, infos: Infos) -> np.ndarray:
        """[N] flags: would the episode end at these [N, goal_dim] goals?"""
        if self._terminated is None:
            return np.zeros(len(achieved), bool)
        with guarded(self._name), ONE_THREAD:
            return _by_row(self._terminated, achieved, desired, infos) > 0

    def _agrees(self, rewards: np.ndarray, achieved: np.ndarray, desired: np.ndarray) -> bool:
        every = 1 if self._compared < _COMPARED_IN_FULL else _THEN_ONE_IN
        rows = np.r_[: len(rewards) : every, rewards.argmin(), rewards.argmax()]
        self._compared += len(rows)
        return _same(rewards[rows], _by_row(self._single, achieved[rows], desired[rows], {}))


def _with_own_goals(function: Callable, spec: Spec) -> Callable:
    """`function` for flat goals, if the environment's own are dicts or tuples of arrays."""
    forms = [
        [
            replace(part, path=part.path[1:])
            for part in spec.own_form.parts
            if part.path[:1] == (key,)
        ]
        for key in GOAL_KEYS[1:]
    ]
    if not any(part.path for parts in forms for part in parts):
        return function

    def nested(goal: np.ndarray, parts: list[Part]) -> Any:
        form = ObservationForm(tuple(parts), np.arange(spec.goal_dim))
        values = (goal[..., form.spans[part.name]] for part in parts)
        return form.nest(
            [v.reshape(*v.shape[:-1], *p.shape) for v, p in zip(values, parts, strict=True)]
        )

    return lambda achieved, desired, info: function(
        nested(achieved, forms[0]), nested(desired, forms[1]), info
    )


def _for_one_row(function: Callable, *rows: Any) -> tuple[Callable, Any]:
    """`function` for a single row, even if it takes only batches; and its values on `rows`."""

    def as_batch(achieved: np.ndarray, desired: np.ndarray, info: dict) -> Any:
        return function(achieved[None], desired[None], np.array([info]))  # as Stable-Baselines3

    def as_columns(achieved: np.ndarray, desired: np.ndarray, info: dict) -> Any:
        return function(achieved[None], desired[None], {k: v[None] for k, v in info.items()})

    for form in (function, as_batch, as_columns):
        if (values := _attempt(_by_row, form, *rows)) is not None:
            return form, values
    return function, None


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
    return np.size(found) == expected.size and np.allclose(
        np.ravel(found), expected, atol=1e-6, rtol=1e-4
    )
