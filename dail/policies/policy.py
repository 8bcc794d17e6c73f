"""The policy that users load: the environment's own observation in, its own action out."""

from pathlib import Path
from typing import Any

import numpy as np

from dail.controllers.interface import Controller, act_repeatably
from dail.controllers.storage import script_record
from dail.core.errors import InputError
from dail.core.folders import policy_path
from dail.core.relocation import RUN
from dail.core.specs import Spec
from dail.core.storage import read_json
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


def load_policy(
    folder: str | Path, method: str | None = None, *, accept_changes: bool = False
) -> Policy:
    """The `Policy` in the `folder` of a finished `dail transfer` or `dail train`.

    `method` is a row of its table, by default the chosen one. This needs no TensorFlow. A policy
    whose expert is Python code that has been edited since is refused, unless you `accept_changes`.
    """
    spec, controller = load_controller(policy_path(Path(folder), method))
    if not accept_changes and (names := _edited_scripts(Path(folder), controller)):
        raise InputError(
            f"{', '.join(names)} changed since {folder} was scored, and this policy runs that; "
            "restore it, run the transfer again with --accept-changes, or pass accept_changes=True"
        )
    return Policy(spec, controller)


def _edited_scripts(folder: Path, controller: Controller) -> list[str]:
    if not (now := script_record(controller)):
        return []
    results, run = (
        read_json(path) if path.is_file() else {}
        for path in (folder / "results.json", folder / RUN)
    )
    scored = run.get("sources", {}) | results.get("scripts", {})
    return [name for name, value in now.items() if value and (scored.get(name) or value) != value]
