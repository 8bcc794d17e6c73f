"""From an environment's name to the environment and its spec, with clear refusals."""

import contextlib
import importlib
import io
import warnings
from dataclasses import dataclass, field
from difflib import get_close_matches
from typing import Any

import gymnasium as gym
import numpy as np

from dail.core.errors import InputError
from dail.core.specs import GOAL_KEYS, Spec
from dail.core.user_code import import_module


@dataclass(frozen=True)
class Recipe:
    """How to make an environment, in any process. Modules in `folder` are importable."""

    name: str
    kwargs: dict[str, Any] = field(default_factory=dict)
    folder: str = "."

    def make(self, **extra: Any) -> gym.Env:
        """A new environment. `extra` keyword arguments go on top of the recipe's."""
        identifier = register(self.name, self.folder)
        try:
            with warnings.catch_warnings(action="ignore"):
                return gym.make(identifier, disable_env_checker=True, **(self.kwargs | extra))
        except InputError:
            raise
        except Exception as error:  # the environment's constructor is the user's code
            cause = str(error).split(" was raised from the environment creator")[0]
            raise InputError(
                f"{self.name} could not be made ({type(error).__name__}: {cause}); check its kwargs"
            ) from error


def register(name: str, folder: str = ".") -> str:
    """Import whatever registers the environment `name`, and return its bare id."""
    module, _, identifier = name.rpartition(":")
    with contextlib.redirect_stderr(io.StringIO()):  # Gymnasium-Robotics prints a notice
        if module:
            import_module(module, folder)
        if identifier not in gym.registry:
            importlib.import_module("gymnasium_robotics")
    if identifier not in gym.registry:
        newest_first = sorted(gym.registry, reverse=True)
        close = get_close_matches(identifier, newest_first, n=3)
        hint = f"did you mean {' or '.join(close)}? " if close else ""
        raise InputError(f"unknown environment {name!r}; {hint}For your own, write module:Id")
    return identifier


def describe(env: gym.Env, name: str) -> Spec:
    """The spec of `env`, or the reason why dail cannot use it."""
    horizon = env.spec and env.spec.max_episode_steps
    if not horizon:
        raise InputError(f"{name} has no time limit; register it with max_episode_steps")
    shape, goal_dim = _observation_shape(env.observation_space, name)
    space = env.action_space
    if isinstance(space, gym.spaces.Discrete):
        low = np.array(space.start, np.int64)
        return Spec(shape, goal_dim, low, np.array(low + space.n - 1), horizon, int(space.n))
    if not isinstance(space, gym.spaces.Box):
        raise InputError(f"{name}'s actions are {type(space).__name__}; use a Box or Discrete")
    if not space.is_bounded():
        raise InputError(f"{name} has unbounded actions; give its action Box finite bounds")
    return Spec(shape, goal_dim, space.low, space.high, horizon)


def require_goal_task(spec: Spec, name: str, alternative: str = "") -> None:
    """Refuse what neither DDPG with relabelling nor a transfer can use."""
    if not spec.goal_dim:
        raise InputError(
            f"{name} is not a goal environment: its observation must be a dict with "
            f"{', '.join(GOAL_KEYS)}{alternative}"
        )
    if spec.choices:
        raise InputError(f"{name} has discrete actions; give it a Box of actions{alternative}")


def _observation_shape(space: gym.Space, name: str) -> tuple[tuple[int, ...], int]:
    if isinstance(space, gym.spaces.Box):
        return space.shape, 0
    if not isinstance(space, gym.spaces.Dict):
        raise InputError(f"{name}'s observation is {type(space).__name__}; use a Box or goal dict")
    missing = [key for key in GOAL_KEYS if not isinstance(space.spaces.get(key), gym.spaces.Box)]
    if missing:
        raise InputError(
            f"{name} is not a goal environment: add a Box for {', '.join(missing)} "
            "to its observation"
        )
    achieved, desired = (gym.spaces.flatdim(space[key]) for key in GOAL_KEYS[1:])
    if achieved != desired:
        raise InputError(
            f"{name} has goals of different sizes: achieved_goal has {achieved} columns "
            f"and desired_goal {desired}; make them equal"
        )
    return space["observation"].shape or (), desired
