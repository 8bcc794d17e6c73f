"""Several copies of an environment, stepped together in dail's own units."""

import copy
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Protocol

import gymnasium as gym
import numpy as np

from dail.core.specs import GOAL_KEYS, Spec
from dail.envs import PLANAR_VECTOR
from dail.envs.making import Recipe
from dail.envs.spaces import describe
from dail.robots.guard import close, guarded, keep_numbers

BATCHED_LANES = 64


class Step(NamedTuple):
    """One step of every lane. The rows of lanes that were not active mean nothing."""

    states: np.ndarray
    rewards: np.ndarray
    terminated: np.ndarray
    truncated: np.ndarray
    infos: dict[str, np.ndarray]


class Batch(Protocol):
    """Up to `lanes` episodes that start together. Nothing resets by itself."""

    name: str
    spec: Spec
    lanes: int
    env: gym.Env

    def reset(self, seeds: Sequence[int]) -> np.ndarray:
        """Start an episode for each seed, and return their [episodes, state_dim] states."""

    def step(self, actions: np.ndarray, active: np.ndarray) -> Step:
        """Take [episodes, action_dim] actions in [-1, 1], in the lanes where `active` is true."""

    def close(self) -> None:
        """Close the environments."""


def open_batch(
    recipe: Recipe, copies: int, spec: Spec | None = None, env: gym.Env | None = None
) -> Batch:
    """The fastest batch for `recipe`: one MuJoCo call for a planar arm, or `copies` copies.

    `spec` says how to read observations, and `env` is the first copy, if they are at hand.
    """
    env = env or recipe.make()
    if env.spec and env.spec.vector_entry_point == PLANAR_VECTOR and not (spec and spec.form):
        return PlanarBatch(recipe, env)
    return CopyBatch(recipe, env, copies, spec)


class CopyBatch:
    """Any Gymnasium environment. Copies are made when first needed."""

    def __init__(self, recipe: Recipe, env: gym.Env, copies: int, spec: Spec | None = None) -> None:
        self.name, self.env, self.lanes = recipe.name, env, copies
        self.spec = spec or describe(env, recipe.name)
        self._recipe, self._envs = recipe, [env]

    def reset(self, seeds: Sequence[int]) -> np.ndarray:
        """Start one copy for each seed."""
        self._envs += [self._recipe.make() for _ in range(len(seeds) - len(self._envs))]
        started = zip(self._envs, seeds, strict=False)
        with guarded(self.name):
            self._states = np.stack(
                [self.spec.to_state(_reset(env, seed)) for env, seed in started]
            )
        return self._states

    def step(self, actions: np.ndarray, active: np.ndarray) -> Step:
        """Step the active copies in turn."""
        count = len(actions)
        self._states = self._states.copy()
        step = Step(self._states, np.zeros(count), np.zeros(count, bool), np.zeros(count, bool), {})
        env_actions = self.spec.to_env_actions(actions)
        with guarded(self.name):
            for lane in np.flatnonzero(active).tolist():
                observation, reward, *ends, info = self._envs[lane].step(env_actions[lane])
                step.states[lane] = self.spec.to_state(observation)
                step.rewards[lane : lane + 1] = reward
                step.terminated[lane], step.truncated[lane] = ends
                keep_numbers(info, step.infos, lane, count)
        return step

    def seen_as(self, spec: Spec) -> "CopyBatch":
        """The very same copies, with their observations read as `spec` says."""
        other = copy.copy(self)
        other.spec = spec
        return other

    def inverse_kinematics(self, *wanted: np.ndarray) -> np.ndarray:
        """Each copy's action for its row of the steps, openings and any turns: see `ik`."""
        solvers = (env.get_wrapper_attr("inverse_kinematics") for env in self._envs)
        return np.array([solve(*row) for *row, solve in zip(*wanted, solvers, strict=False)])

    def close(self) -> None:
        """Close every copy."""
        for env in self._envs:
            close(env, self.name)


def _reset(env: gym.Env, seed: int) -> Any:
    # Some suites ignore `reset`'s seed, and their copies would all play the same scenes.
    env.unwrapped.np_random = np.random.default_rng(seed)
    return env.reset(seed=seed)[0]


class PlanarBatch:
    """dail's planar arms, whose task steps all lanes at once."""

    lanes = BATCHED_LANES

    def __init__(self, recipe: Recipe, env: gym.Env) -> None:
        self.name, self.env, self.spec = recipe.name, env, describe(env, recipe.name)
        self._task: Any = env.get_wrapper_attr("task")

    def reset(self, seeds: Sequence[int]) -> np.ndarray:
        """Start one arm for each seed."""
        return _join(self._task.reset([np.random.default_rng(seed) for seed in seeds]))

    def step(self, actions: np.ndarray, active: np.ndarray) -> Step:
        """Step every arm; none ends before the time limit."""
        observations, rewards, infos = self._task.step(actions)
        never = np.zeros(len(actions), bool)
        return Step(_join(observations), rewards, never, never, infos)

    def inverse_kinematics(self, steps: np.ndarray, openings: np.ndarray) -> np.ndarray:
        """Each arm's action for its row of the [episodes, 2] `steps`: see `ik`."""
        return self._task.physics.inverse_kinematics(self._task.state, steps)

    def close(self) -> None:
        """Close the environment."""
        self.env.close()


def _join(observations: Mapping[str, np.ndarray]) -> np.ndarray:
    return np.concatenate([observations[key] for key in GOAL_KEYS], axis=1, dtype=np.float32)
