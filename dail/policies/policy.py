"""The policy that users load: the environment's own observation in, its own action out."""

from pathlib import Path
from typing import Any

import numpy as np

from dail.controllers.interface import Controller, act_repeatably
from dail.core.errors import InputError
from dail.core.folders import policy_path
from dail.core.specs import Spec
from dail.policies.store import load_controller


class Policy:
    """A skill. Call `reset()` at each episode's start, then the policy once a step."""

    def __init__(self, spec: Spec, controller: Controller) -> None:
        self.spec, self.controller = spec, controller
        self.reset()

    def reset(self) -> None:
        """Forget the last episode."""
        self._memory = self.controller.memory(1)

    def __call__(self, observation: Any) -> np.ndarray:
        """The action for one observation, both in the environment's own shapes and units."""
        state = self.spec.to_state(observation)
        if not np.isfinite(state).all():
            raise InputError("the observation holds NaN or infinity, so there is no safe action")
        action, self._memory = act_repeatably(self.controller, state[None], self._memory)
        return self.spec.to_env_actions(action)[0]


def load_policy(folder: str | Path, method: str | None = None) -> Policy:
    """The `Policy` in the `folder` of a finished `dail transfer` or `dail train`.

    `method` is a row of its table, by default the chosen one. This needs no TensorFlow.
    """
    return Policy(*load_controller(policy_path(Path(folder), method)))
