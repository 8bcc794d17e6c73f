"""Saving and restoring variables, and the rotating checkpoints of a training run."""

import logging
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import tensorflow as tf

from dail.core.errors import InputError
from dail.core.storage import load_arrays, save_arrays

log = logging.getLogger(__name__)
Owner: TypeAlias = tf.Module | Sequence[tf.Variable]


def named_variables(owner: Owner) -> dict[str, tf.Variable]:
    """A module's variables by attribute path, or a save group's by position."""
    if not isinstance(owner, tf.Module):
        return {str(index): each for index, each in enumerate(owner)}
    found = owner._flatten(predicate=lambda item: isinstance(item, tf.Variable), with_path=True)
    # An optimiser refers to its parameters; they are stored under the network that owns them.
    return {".".join(map(str, path)): each for path, each in found if "parameters" not in path}


def read_variables(owner: Owner) -> dict[str, np.ndarray]:
    """A copy of each variable's value, under the names of `named_variables`."""
    return {name: np.asarray(each.numpy()) for name, each in named_variables(owner).items()}


def write_variables(owner: Owner, arrays: Mapping[str, np.ndarray], source: object) -> None:
    """Assign `arrays` to the variables, or none if a shape differs. Errors name `source`."""
    variables = named_variables(owner)
    for name, each in variables.items():
        if name not in arrays or arrays[name].shape != tuple(each.shape):
            raise InputError(
                f"{source} does not fit this network (at {name}); use the settings that made it"
            )
    for name, each in variables.items():
        each.assign(arrays[name])


def save_variables(path: Path, owner: Owner, notes: Any = None) -> None:
    """Store a module, or a save group from `build_compgraph`."""
    save_arrays(Path(path), read_variables(owner), notes)


def restore_variables(path: Path, owner: Owner) -> Any:
    """Undo `save_variables`, and return its notes."""
    arrays, notes = load_arrays(Path(path))
    write_variables(owner, arrays, path)
    return notes


class Checkpoints:
    """`last`, and the one before it for when `last` is damaged."""

    def __init__(self, folder: Path) -> None:
        self.last, self.previous = folder / "last.safetensors", folder / "previous.safetensors"

    def save(self, arrays: Mapping[str, np.ndarray], notes: Any) -> None:
        """Store a new `last`; the present one becomes `previous`."""
        if self.last.exists():
            self.last.replace(self.previous)
        save_arrays(self.last, arrays, notes)

    def load(self) -> tuple[dict[str, np.ndarray], Any] | None:
        """The arrays and notes of the newest whole checkpoint, or None if there is none."""
        for path in filter(Path.exists, (self.last, self.previous)):
            try:
                return load_arrays(path)
            except InputError as error:
                if "damaged" not in str(error):
                    raise
                aside = path.replace(path.with_suffix(".damaged"))
                log.warning("%s is damaged; kept as %s, going back to before it", path, aside.name)
        return None
