"""From what a scenario or a command calls the `policy`, to a controller for an environment."""

from pathlib import Path

from dail.core.errors import InputError
from dail.core.sources import MODELS, WEIGHTS, Sources, code_sources
from dail.core.specs import Spec
from dail.core.user_code import import_module
from dail.experts.sb3 import read_agent
from dail.experts.scripted import Scripted
from dail.policies.mapped import rearranged
from dail.policies.network import Controller
from dail.policies.policy import policy_path
from dail.policies.store import flatten, load_controller, scripts_in

SUFFIXES = (".zip", ".onnx")


def is_file(policy: str | Path) -> bool:
    """Whether `policy` names an expert file, and not a run folder or Python code."""
    return Path(policy).suffix.lower() in SUFFIXES and not Path(policy).is_dir()


def is_code(policy: str, folder: Path) -> bool:
    """Whether `policy` is `module:name`. Paths start at `folder`."""
    path = Path(policy)
    return ":" in policy and not (is_file(path) or path.is_absolute() or (folder / path).exists())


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
        if not each.is_file():
            raise InputError(f"there is no file {each}; check the path")
    if path.suffix.lower() == ".zip":
        return read_agent(path, normalizer, spec)
    from dail.experts.onnx import read_onnx

    return read_onnx(path, spec)


def reads_other_keys(path: Path) -> bool:
    """Whether the expert at `path` may need more of a goal dict than its three usual keys."""
    return path.is_file() or (path.is_dir() and bool(load_controller(policy_path(path))[0].form))


def expert_sources(controller: Controller | None) -> Sources:
    """Digests of any Python code that `controller` calls, and of the weights that this names."""
    sources: Sources = {}
    for script in scripts_in(flatten(controller, "", {})):
        module = script["reference"].partition(":")[0]
        import_module(module, script["folder"])
        sources |= code_sources([module], MODELS + WEIGHTS)
    return sources
