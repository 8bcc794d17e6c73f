"""Controllers as safetensors files: arrays by path, and a JSON tree of named classes."""

import dataclasses
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from dail.controllers.interface import Controller
from dail.controllers.scripted import Scripted
from dail.core.data_files import Digests, noting
from dail.core.errors import InputError
from dail.core.relocation import moved_folder
from dail.core.sources import MODELS, WEIGHTS, Sources, code_sources, owned_by
from dail.core.specs import Spec
from dail.core.storage import checksum, load_arrays, save_arrays
from dail.core.user_code import import_module

Kinds = Mapping[str, type]


def save_controller(path: Path, spec: Spec, controller: Any) -> None:
    """Store `controller` with the `spec` of the environment that it acts in."""
    arrays: dict[str, np.ndarray] = {}
    tree = {
        "spec": flatten(spec, "spec", arrays),
        "controller": flatten(controller, "controller", arrays),
    }
    save_arrays(path, arrays, tree)


def load_stored(path: Path, kinds_for: Callable[[Any], Kinds]) -> tuple[Spec, Any]:
    """What `save_controller` stored, built only from the classes that `kinds_for` gives."""
    arrays, tree = load_arrays(path)
    try:
        for script in scripts_in(tree["controller"]):  # the project may have moved since
            script["folder"] = moved_folder(path.parents[1], script["folder"], script["reference"])
        return rebuild([tree["spec"], tree["controller"]], arrays.__getitem__, kinds_for(tree))
    except (KeyError, TypeError) as error:
        raise InputError(
            f"{path} is not a policy that this dail knows ({error}); upgrade dail, or the package "
            "whose method made it"
        ) from error


def fingerprint(controller: Controller) -> int:
    """A checksum of the controller's weights."""
    arrays: dict[str, np.ndarray] = {}
    flatten(controller, "", arrays)
    return checksum(arrays, None)


def nodes_in(tree: Any) -> Iterator[dict[str, Any]]:
    """Every {"kind", "fields"} object in a tree that `flatten` made."""
    if isinstance(tree, dict) and "kind" in tree and "fields" in tree:
        yield tree
    if isinstance(tree, dict | list):
        for each in tree.values() if isinstance(tree, dict) else tree:
            yield from nodes_in(each)


def scripts_in(tree: Any) -> list[dict[str, Any]]:
    """The fields of every `Scripted` in such a tree."""
    return [node["fields"] for node in nodes_in(tree) if node["kind"] == Scripted.__name__]


def flatten(value: Any, path: str, arrays: dict[str, np.ndarray]) -> Any:
    """The JSON tree of `value`, with every field of every dataclass. Its arrays go to `arrays`."""
    if isinstance(value, np.ndarray):
        arrays[path] = value
        return {"array": path}
    if isinstance(value, tuple):
        return [flatten(item, f"{path}.{index}", arrays) for index, item in enumerate(value)]
    if dataclasses.is_dataclass(value):
        fields = {
            field.name: flatten(getattr(value, field.name), f"{path}.{field.name}", arrays)
            for field in dataclasses.fields(value)
        }
        return {"kind": kind_name(type(value)), "fields": fields}
    if isinstance(value, np.generic):
        return value.item()
    if not isinstance(value, bool | int | float | str | None):
        raise InputError(
            f"{path} is a {type(value).__name__}, which cannot be stored; a controller is a "
            "dataclass of NumPy arrays, numbers, text, tuples and other such dataclasses"
        )
    return value


def rebuild(tree: Any, array: Callable[[str], Any], kinds: Kinds) -> Any:
    """The inverse of `flatten`. No field is left to its default, which a release may retune.

    Args:
        array: Gives the array at a path.
        kinds: The only classes that may be built.
    """
    if isinstance(tree, list):
        return tuple(rebuild(item, array, kinds) for item in tree)
    if not isinstance(tree, dict):
        return tree
    if "array" in tree:
        return array(tree["array"])
    kind = kinds[tree["kind"]]
    if odd := {field.name for field in dataclasses.fields(kind)} ^ set(tree["fields"]):
        raise KeyError(f"{tree['kind']}.{min(odd)}")
    return kind(**{name: rebuild(item, array, kinds) for name, item in tree["fields"].items()})


def kind_name(kind: type) -> str:
    """What a file calls a class: its name, after that of its package unless that is dail."""
    package = kind.__module__.partition(".")[0]
    return kind.__name__ if package == "dail" else f"{package}:{kind.__name__}"


def kinds_of(*classes: type) -> dict[str, type]:
    """These dataclasses, by their names in a file."""
    return {kind_name(each): each for each in classes}


def script_sources(controller: Controller | None) -> Sources:
    """Digests of any Python code that `controller` calls, and of the weights that this names."""
    sources: Sources = {}
    for script in scripts_in(flatten(controller, "", {})):
        module = script["reference"].partition(":")[0]
        import_module(module, script["folder"])
        sources |= code_sources([module], MODELS + WEIGHTS)
    return sources


def script_record(controller: Controller | None) -> Digests:
    """`script_sources`, and the data files that the code reads as it starts, for `results.json`."""
    scripts = scripts_in(flatten(controller, "", {}))
    if not (controller and scripts):
        return {}
    with noting(Path(scripts[0]["folder"])) as files:
        sources = script_sources(controller)
        controller.memory(1)
    return {**owned_by("expert", sources), **files.digests()}
