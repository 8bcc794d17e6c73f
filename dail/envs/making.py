"""From an environment's name to the environment, with clear refusals."""

import contextlib
import importlib
import io
import math
import warnings
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import gymnasium as gym

from dail.core.data_files import users_code
from dail.core.errors import InputError
from dail.core.relocation import moved_file, moved_folder
from dail.core.runs import is_first_release
from dail.core.sources import Sources, code_sources, model_sources, named_sources
from dail.core.specs import Spec
from dail.core.user_code import failure, import_module
from dail.envs import DRIVER, MJCF, MJCF_ARM, PLANAR_VECTOR
from dail.envs.derived import Derived
from dail.envs.seeing import Seeing
from dail.envs.spaces import describe
from dail.perception.keys import perception_file
from dail.robots.care import Care
from dail.robots.careful import CarefulRobot
from dail.robots.planar import PlanarRobot
from dail.robots.robot import Robot

_USUAL_RATE = 20
_HARMLESS = (gym.wrappers.TimeLimit, gym.wrappers.OrderEnforcing, gym.wrappers.PassiveEnvChecker)
_SIMULATORS = ("dail", "gymnasium", "gymnasium_robotics", "metaworld")


@dataclass(frozen=True)
class Recipe:
    """How to make an environment, in any process. Modules in `folder` are importable.

    Attributes:
        any_step: Whether an episode that is being scored ends at its first success.
        derived: The arguments of `Derived`, for an environment that it wraps.
        limits: A scenario's table of them.
        columns: The keys that those need, as `Care` takes them.
        cameras: The arguments of `Seeing`, for an environment that it wraps.
    """

    name: str
    kwargs: dict[str, Any] = field(default_factory=dict)
    folder: str = "."
    any_step: bool = False
    derived: dict[str, Any] | None = None
    limits: dict[str, Any] = field(default_factory=dict)
    columns: dict[str, Any] = field(default_factory=dict)

    cameras: dict[str, Any] | None = None

    @property
    def is_single(self) -> bool:
        """Whether there can be only one: a driver's arm, or one whose cameras are calibrated."""
        return self.name == DRIVER or bool(self.cameras)

    def make(self, **extra: Any) -> gym.Env:
        """A new environment. `extra` keyword arguments go on top of the recipe's."""
        identifier = register(self.name, self.folder)
        extra |= {"folder": self.folder} if self.name == DRIVER else {}
        try:
            with warnings.catch_warnings(action="ignore"), users_code():
                env = gym.make(identifier, disable_env_checker=True, **(self.kwargs | extra))
                env = Seeing(env, **self.cameras) if self.cameras else env
                return env if self.derived is None else Derived(env, **self.derived)
        except InputError:
            raise
        except Exception as error:  # the environment's constructor is the user's code
            # Gymnasium raises a TypeError anew, with a long text and without its place.
            restated = " was raised from the environment creator" in str(error)
            cause = failure((error.__context__ or error) if restated else error)
            raise InputError(
                f"{self.name} could not be made ({cause}); check its kwargs"
            ) from error

    def robot(self, copies: int = 1, spec: Spec | None = None, env: gym.Env | None = None) -> Robot:
        """The fastest robot for this recipe.

        Args:
            copies: The most copies of the environment. A planar arm needs only one.
            spec: How to read observations, if that is known already.
            env: The first copy, if that is open already.
        """
        env = env or self.make()
        is_planar = env.spec and env.spec.vector_entry_point == PLANAR_VECTOR
        if (
            is_planar
            and unwrapped(env) is env.unwrapped
            and not ((spec and spec.form) or self.limits)
        ):
            return PlanarRobot(self.name, env, describe(env, self.name))
        spec = spec or describe(env, self.name)
        copies = 1 if self.is_single else copies
        robot = CarefulRobot(self.name, env, spec, copies, self.make, care=self.care(env))
        robot.is_simulation = is_simulation(self, env)
        return robot

    def care(self, env: gym.Env) -> Care:
        """What keeps `env` safe. A model that lies under other wrappers says nothing of actions."""
        inner = next((each for each in _layers(env) if "dail_arm" in dir(each)), None)
        model = getattr(inner, "dail_arm", None)
        if model and inner and inner is not unwrapped(env):
            is_alike = inner.observation_space == env.observation_space or isinstance(env, Derived)
            model = replace(model, drive=None) if is_alike else None
        return Care(model, self.limits, self.columns, 1 / (step_rate(env) or _USUAL_RATE))

    def sources(self, env: gym.Env) -> Sources:
        """Digests of the code and the models that `env`, made by this recipe, comes from."""
        entry = env.spec and env.spec.entry_point
        entry = entry if isinstance(entry, str) else getattr(entry, "__module__", "")
        modules = [self.name.rpartition(":")[0], entry.partition(":")[0]]
        modules += [kind.__module__ for each in _layers(env) for kind in type(each).__mro__]
        functions = (
            [self.kwargs[key] for key in ("driver", "between")] if self.name == DRIVER else []
        )
        modules += [each.rpartition(":")[0] for each in functions if isinstance(each, str)]
        sources = code_sources(filter(None, modules))
        sources |= named_sources(self.kwargs.values(), Path(self.folder))
        for path in self.models().values():
            sources |= model_sources(Path(path))
        return sources

    def models(self) -> dict[str, str]:
        """The keyword arguments that are paths of MJCF files."""
        given = self.kwargs if self.name in (MJCF, MJCF_ARM, DRIVER) else self.derived or {}
        return {key: given[key] for key in ("path", "hand") if given.get(key)}

    def as_seen_from(self, run: Path) -> "Recipe":
        """The recipe that `run` stored, with its paths where the project lies now."""
        paths = {key: moved_file(run, path) for key, path in self.models().items()}
        driver = self.kwargs["driver"] if self.name == DRIVER else None
        folder = moved_folder(run, self.folder, driver if isinstance(driver, str) else self.name)
        moved = replace(self, kwargs=self.kwargs | paths, folder=folder)
        if self.derived and self.derived.get("path"):
            moved = replace(self, derived=self.derived | paths, folder=folder)
        if self.cameras:
            moved = replace(moved, cameras=self.cameras | {"file": str(perception_file(run))})
        return moved.as_in_first_release() if is_first_release(run) else moved

    def as_in_first_release(self) -> "Recipe":
        """With the observation that an MJCF robot had in that release."""
        more = {"first_release": True} if self.name == MJCF else {}
        return replace(self, kwargs=self.kwargs | more)


def base_env(name: str, kwargs: dict[str, Any] | None, render_mode: str | None) -> gym.Env:
    """An environment to wrap: with all of its own wrappers, but without its time limit."""
    drawing = {"render_mode": render_mode} if render_mode else {}
    return unwrapped(Recipe(name, kwargs or {}).make(**drawing, max_episode_steps=-1))


def is_simulation(recipe: Recipe, env: gym.Env) -> bool:
    """Whether `env` is all dail's or Gymnasium's code, so that other processes may open it too."""
    named = [recipe.name, *(each for each in recipe.kwargs.values() if isinstance(each, str))]
    return (
        not recipe.is_single
        and not any(":" in each for each in named)
        and all(type(each).__module__.partition(".")[0] in _SIMULATORS for each in _layers(env))
    )


def unwrapped(env: gym.Env) -> gym.Env:
    """`env` without the outer wrappers that change no action and no observation."""
    while isinstance(env, _HARMLESS):
        env = env.env
    return env


def _layers(env: gym.Env) -> list[gym.Env]:
    """`env` and all that it wraps."""
    return [env, *_layers(env.env)] if isinstance(env, gym.Wrapper) else [env]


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


def step_rate(env: gym.Env) -> float | None:
    """Steps in a second, from the environment's `dt` or else its frame rate; None with neither."""
    period = env.get_wrapper_attr("dt") if env.has_wrapper_attr("dt") else None
    rate = 1 / period if isinstance(period, float) and period else env.metadata.get("render_fps")
    if not rate:
        return None
    return round(rate) if math.isclose(rate, round(rate), rel_tol=1e-4) else round(float(rate), 4)
