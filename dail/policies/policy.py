"""The policy that users load: the environment's own observation in, its own action out."""

from pathlib import Path
from typing import Any

import numpy as np

from dail.core.errors import InputError, unknown
from dail.core.specs import Spec
from dail.core.storage import read_json
from dail.policies.network import Controller, act_repeatably
from dail.policies.store import load_controller

UNSTORED = ("random", "ik")  # rows of a table that have no policy file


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


def policy_file(folder: Path, method: str) -> Path:
    """Where a run folder keeps the policy of `method`."""
    return folder / "policies" / f"{method}.safetensors"


def policy_path(folder: Path, method: str | None = None) -> Path:
    """The existing file of `method`, or of the run's chosen method."""
    if method is None:
        if not (folder / "results.json").is_file():
            raise InputError(
                f"{folder} holds no finished run; give the --out of `dail train` or "
                "`dail transfer`, or run that command again to finish it"
            )
        method = str(read_json(folder / "results.json").get("chosen"))
    stored = sorted(path.stem for path in (folder / "policies").glob("[!.]*.safetensors"))
    results = read_json(folder / "results.json") if (folder / "results.json").is_file() else {}
    if method not in [*stored, *UNSTORED] and method in results.get("success", ()):
        raise InputError(
            f"{policy_file(folder, method)} is missing; the command that made the run rebuilds it"
        )
    if method not in stored:
        raise unknown(f"policy in {folder}:", method, stored)
    return policy_file(folder, method)


def load_policy(folder: str | Path, method: str | None = None) -> Policy:
    """The `Policy` in the `folder` of a finished `dail transfer` or `dail train`.

    `method` is a row of its table, by default the chosen one. This needs no TensorFlow.
    """
    return Policy(*load_controller(policy_path(Path(folder), method)))
