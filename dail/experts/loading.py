"""From what a scenario or a command calls the `policy`, to a controller for an environment."""

from pathlib import Path

import numpy as np

from dail.controllers.interface import Controller
from dail.controllers.scripted import Scripted
from dail.controllers.wrappers import rearranged
from dail.core.errors import InputError
from dail.core.folders import policy_path
from dail.core.specs import Spec
from dail.experts.camera_policy import needs_images
from dail.experts.sb3 import is_none, read_agent
from dail.policies.store import load_controller
from dail.scenarios.domains import Domain, blaming
from dail.scenarios.file import Scenario
from dail.scenarios.policy_key import is_code, is_file


def named_expert(policy: str, folder: Path, spec: Spec, normalizer: Path | None) -> Controller:
    """`policy` of any kind, for states like `spec`'s. Its path or module starts at `folder`."""
    if normalizer and not policy.lower().endswith(".zip"):
        raise InputError("a normalizer belongs to a Stable-Baselines3 .zip; leave it out")
    if is_code(policy, folder):
        return Scripted(policy, str(folder), spec)
    return read_expert((folder / Path(policy).expanduser()).resolve(), spec, normalizer)


def read_expert(path: Path, spec: Spec, normalizer: Path | None = None) -> Controller:
    """The `.zip`, `.onnx` or run folder at `path`, for states like `spec`'s. No code is run."""
    if path.is_file() and not is_file(path):
        raise InputError(f"{path} is not an expert; give a run folder, a .zip or an .onnx")
    if not is_file(path):
        own, controller = load_controller(policy_path(path))
        try:
            return rearranged(controller, own, spec)
        except InputError as error:
            raise InputError(f"the domain {error}; name a policy trained on it") from None
    for each in filter(None, (path, normalizer)):
        if not (each.is_file() or is_none(each)):
            raise InputError(f"there is no file {each}; check the path")
    if path.suffix.lower() == ".zip":
        return read_agent(path, normalizer, spec)
    from dail.experts.onnx import read_onnx

    return read_onnx(path, spec)


def named_policy(scenario: Scenario, expert: Domain) -> Controller | None:
    """The expert's `policy`, tried on one state; None if the scenario names none."""
    file = scenario.expert
    with blaming(scenario, "expert"):
        if file.policy is None:
            if file.normalizer:
                raise InputError("has a normalizer and no policy; name the .zip as `policy`")
            return None
        normalizer = scenario.resolve(file.normalizer) if file.normalizer else None
        controller = named_expert(file.policy, scenario.path.parent, expert.spec, normalizer)
        if needs_images(controller, expert.sampler):
            return controller
        shown = expert.recordings
        state = shown[0].states[:1] if shown else expert.live.robot.reset([0])
        controller.act(np.asarray(state), controller.memory(1))
    return controller
