"""Save groups: the modules of a computation graph that are stored, restored and frozen together."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import tensorflow as tf

from dail.checkpoint import restore_variables, save_variables
from dail.core.errors import InputError
from dail.core.folders import part_file


@dataclass(frozen=True)
class SaveGroup:
    """The group called `name`, with a file for each of its `modules` in a run folder."""

    name: str
    modules: Mapping[str, tf.Module]

    @property
    def variables(self) -> list[tf.Variable]:
        """Every variable of its modules, optimisers included."""
        return [each for module in self.modules.values() for each in module.variables]

    def save(self, folder: Path, *parts: str, notes: Any = None) -> None:
        """Store these `parts`, or all."""
        for part in parts or self.modules:
            save_variables(part_file(Path(folder), self.name, part), self.modules[part], notes)

    def restore(self, folder: Path, *parts: str) -> dict[str, Any]:
        """Restore these `parts`, or all that `folder` has. Returns the notes of each."""
        files = {part: part_file(Path(folder), self.name, part) for part in parts or self.modules}
        found = {part: file for part, file in files.items() if parts or file.exists()}
        if not found:
            raise InputError(
                f"{folder} holds nothing of the {self.name}'s save group; give a run's"
            )
        return {part: restore_variables(file, self.modules[part]) for part, file in found.items()}
