"""A user's Python function or class as a controller."""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from functools import cached_property, partial
from typing import Any

import numpy as np

from dail.controllers.interface import Memory
from dail.core.arrays import Array
from dail.core.data_files import users_code
from dail.core.errors import InputError
from dail.core.specs import Spec
from dail.core.user_code import failure, import_object

ACTING_METHODS = ("get_action", "predict", "__call__")  # the first that an object has is used


@dataclass(frozen=True)
class Scripted:
    """`module:name`, from the environment's own observation to an action in its own units.

    A class is made with no arguments, once for each episode that runs at a time. Those objects
    are its memory: each is `reset` between episodes if it can be, and otherwise made anew.
    """

    reference: str
    folder: str
    spec: Spec

    def __reduce__(self) -> tuple:
        """A sampler process imports the code and makes its own objects."""
        return type(self), tuple(getattr(self, field.name) for field in fields(self))

    @cached_property
    def function(self) -> Callable:
        """The function, class or object that `reference` names."""
        return import_object(self.reference, self.folder, ACTING_METHODS)

    @cached_property
    def _objects(self) -> list[Any]:
        return []

    @users_code()
    def memory(self, count: int) -> Memory:
        """For a class, the acting method of `count` fresh objects."""
        source, objects = self.function, self._objects
        try:
            if not inspect.isclass(source):
                if hasattr(source, "reset"):
                    source.reset()
                return {}
            if not hasattr(source, "reset"):
                objects.clear()
            objects += [source() for _ in range(count - len(objects))]
            for each in objects[:count]:
                if hasattr(each, "reset"):
                    each.reset()
            return {"objects": [_acting_method(each) for each in objects[:count]]}
        except Exception as error:  # the class is the user's code
            raise self._failed(
                error,
                f"it is made and reset with no arguments, and needs {' or '.join(ACTING_METHODS)}",
            ) from error

    def act(self, state: Array, memory: Memory) -> tuple[Array, Memory]:
        """Ask the code about each row in turn. It may write into what it is given."""
        return self.ask(list(map(self.spec.to_env_observation, state)), memory), memory

    @users_code()
    def ask(self, observations: Sequence[Any], memory: Memory) -> np.ndarray:
        """[N, action_dim] actions for the environment's own `observations`."""
        methods = memory.get("objects") or [_acting_method(self.function)] * len(observations)
        try:
            rows = [method(each) for method, each in zip(methods, observations, strict=True)]
            actions = np.array(rows, np.float64).reshape(len(observations), -1)
        except Exception as error:  # the function is the user's code
            raise self._failed(
                error,
                f"it must take an observation {self.spec.own_form.summary()}, and return an action",
            ) from error
        if actions.shape[1] != self.spec.action_dim or not np.isfinite(actions).all():
            raise InputError(
                f"the policy {self.reference} must return {self.spec.action_dim} finite numbers, "
                f"not {actions.shape[1]} like {actions[0]}"
            )
        return self.spec.from_env_actions(actions)

    def _failed(self, error: Exception, fix: str) -> InputError:
        return InputError(f"the policy {self.reference} failed ({failure(error)}); {fix}")


def _acting_method(source: Any) -> Callable:
    name = next((name for name in ACTING_METHODS if hasattr(source, name)), ACTING_METHODS[0])
    method = getattr(source, name)
    if name != "predict":
        return method
    if "deterministic" in inspect.signature(method).parameters:
        method = partial(method, deterministic=True)
    return lambda observation: _without_state(method(observation))


def _without_state(result: Any) -> Any:
    """Stable-Baselines3's `predict` returns the action and a recurrent state."""
    is_pair = isinstance(result, tuple) and len(result) == 2 and not np.isscalar(result[1])
    return result[0] if is_pair else result
