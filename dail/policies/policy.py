"""The policy that users load: the environment's own observation in, its own action out."""

import logging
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
from dail.perception.keys import SIGHT, Fault, perception_file
from dail.policies.store import load_controller, with_guard
from dail.safety.guard import FAULT, FAULTS, Finite

log = logging.getLogger(__name__)


class Policy:
    """A skill. Call `reset()` at each episode's start, then the policy once a step.

    On an observation that is NaN, frozen or impossible it holds still, keeps its memory, and logs
    a warning. `fault` then says why; otherwise it is None. The same goes for objects that its
    `sight`, if it has cameras, does not find.
    """

    def __init__(self, spec: Spec, controller: Controller, sight: Any = None) -> None:
        self.spec = spec
        self.sight = sight
        self._sight_columns = spec.columns_by_key.get(SIGHT)
        self.controller = with_guard(spec, controller)
        self.reset()

    def reset(self) -> None:
        """Forget the last episode."""
        self._memory = self.controller.memory(1)
        self.fault: str | None = None
        if self.sight:
            self.sight.reset()

    def __call__(self, observation: Any) -> Any:
        """The action for one observation, both in the environment's own shapes and units.

        For a `driver`, those are the dicts of `get_observation` and `send_action`.
        """
        observation = {**observation, **self.sight(observation)} if self.sight else observation
        action = self.spec.to_env_actions(self.act(self.spec.to_state(observation)[None]))[0]
        keys = self.spec.action_keys
        return dict(zip(keys, action.tolist(), strict=True)) if keys else action

    def act(self, state: np.ndarray) -> np.ndarray:
        """The same in dail's units: [1, action_dim] in [-1, 1], for a [1, state_dim] state."""
        fault = None if np.isfinite(state).all() else FAULTS[1]
        if fault and isinstance(self.controller, Finite) and not self.controller.is_rest:
            raise InputError(f"{fault}, and this policy does not know which action holds still")
        with np.errstate(invalid="ignore"):
            action, self._memory = act_repeatably(self.controller, state, self._memory)
        if FAULT in self._memory:
            fault = FAULTS[int(self._memory[FAULT].item())]
        if (columns := self._sight_columns) and state[0, columns[0]] > 0:
            # Whoever looked has logged it.
            fault = self.sight.problem if self.sight else Fault(int(state[0, columns[0]])).text()
        elif fault and fault != self.fault:
            log.warning("warning: %s, so the policy holds still", fault)
        self.fault = fault
        return action


def load_policy(
    folder: str | Path, method: str | None = None, *, accept_changes: bool = False
) -> Policy:
    """The `Policy` in the `folder` of `dail train`, or of `dail transfer` once it is announced.

    `method` is a row of its table, by default the chosen one. This needs no TensorFlow. A policy
    whose expert is Python code that has been edited since is refused, unless you `accept_changes`.
    """
    spec, controller = load_controller(policy_path(Path(folder), method))
    if not accept_changes and (names := _edited_scripts(Path(folder), controller)):
        raise InputError(
            f"{', '.join(names)} changed since {folder} was scored, and this policy runs that; "
            "restore it, run the transfer again with --accept-changes, or pass accept_changes=True"
        )
    if SIGHT not in spec.columns_by_key:
        return Policy(spec, controller)
    from dail.perception.perception import Perception, Sight  # it needs OpenCV

    return Policy(spec, controller, Sight(Perception.load(perception_file(Path(folder)))))


def _edited_scripts(folder: Path, controller: Controller) -> list[str]:
    if not (now := script_record(controller)):
        return []
    results, run = (
        read_json(path) if path.is_file() else {}
        for path in (folder / "results.json", folder / RUN)
    )
    scored = run.get("sources", {}) | results.get("scripts", {})
    return [name for name, value in now.items() if value and (scored.get(name) or value) != value]
