"""From an environment's name to the environment, with clear refusals."""

import contextlib
import importlib
import io
import warnings
from dataclasses import dataclass, field
from difflib import get_close_matches
from typing import Any

import gymnasium as gym

from dail.core.errors import InputError
from dail.core.user_code import import_module
from dail.moved import released_names


@dataclass(frozen=True)
class Recipe:
    """How to make an environment, in any process. Modules in `folder` are importable.

    With `any_step`, an episode that is being scored ends at its first success.
    """

    name: str
    kwargs: dict[str, Any] = field(default_factory=dict)
    folder: str = "."
    any_step: bool = False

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


__getattr__ = released_names(__name__)
