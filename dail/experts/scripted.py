"""A user's Python function as a controller."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from dail.core.errors import InputError
from dail.core.specs import Spec
from dail.core.user_code import import_callable
from dail.policies.network import Array, Memory


@dataclass(frozen=True)
class Scripted:
    """`module:function`, from an observation dict to an action in the environment's units."""

    reference: str
    folder: str
    spec: Spec

    @cached_property
    def function(self) -> Callable:
        return import_callable(self.reference, self.folder)

    def memory(self, count: int) -> Memory:
        return {}

    def act(self, state: Array, memory: Memory) -> tuple[Array, Memory]:
        function = self.function
        try:
            rows = [function(self.spec.to_observation(row)) for row in state.astype(np.float64)]
            actions = np.array(rows, np.float64).reshape(len(state), -1)
        except Exception as error:  # the function is the user's code
            raise InputError(
                f"the policy {self.reference} failed ({type(error).__name__}: {error}); "
                "it must take an observation dict and return an action"
            ) from error
        if actions.shape[1] != self.spec.action_dim or not np.isfinite(actions).all():
            raise InputError(
                f"the policy {self.reference} must return {self.spec.action_dim} finite numbers, "
                f"not {actions.shape[1]} like {actions[0]}"
            )
        return self.spec.from_env_actions(actions), memory
