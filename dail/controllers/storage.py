"""Controllers as safetensors files: arrays by path, and a JSON tree of named classes."""

import dataclasses
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from dail.controllers.interface import Controller
from dail.controllers.scripted import Scripted
from dail.core.specs import Spec
from dail.core.storage import checksum, save_arrays


def save_controller(path: Path, spec: Spec, controller: Controller) -> None:
    """Store `controller` with the `spec` of the environment that it acts in."""
    arrays: dict[str, np.ndarray] = {}
    tree = {
        "spec": flatten(spec, "spec", arrays),
        "controller": flatten(controller, "controller", arrays),
    }
    save_arrays(path, arrays, tree)


def fingerprint(controller: Controller) -> int:
    """A checksum of the controller's weights."""
    arrays: dict[str, np.ndarray] = {}
    flatten(controller, "", arrays)
    return checksum(arrays, None)


def scripts_in(tree: Any) -> Iterator[dict[str, Any]]:
    """The fields of every `Scripted` in a tree that `flatten` made."""
    if isinstance(tree, dict) and tree.get("kind") == Scripted.__name__:
        yield tree["fields"]
    elif isinstance(tree, dict | list):
        for each in tree.values() if isinstance(tree, dict) else tree:
            yield from scripts_in(each)


def flatten(value: Any, path: str, arrays: dict[str, np.ndarray]) -> Any:
    """The JSON tree of `value`; its arrays are added to `arrays`."""
    if isinstance(value, np.ndarray):
        arrays[path] = value
        return {"array": path}
    if isinstance(value, tuple):
        return [flatten(item, f"{path}.{index}", arrays) for index, item in enumerate(value)]
    if dataclasses.is_dataclass(value):
        fields = {
            field.name: flatten(getattr(value, field.name), f"{path}.{field.name}", arrays)
            for field in dataclasses.fields(value)
            if getattr(value, field.name) is not field.default  # so older releases read on
        }
        return {"kind": type(value).__name__, "fields": fields}
    return value
