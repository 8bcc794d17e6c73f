"""Observations in an environment's own form, and where each of their numbers lies in a state."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from operator import getitem
from typing import Any

import numpy as np

from dail.core.errors import InputError

FLAT_KEY = "observation"  # what a scenario calls an observation that is one array
NOWHERE = -1  # the source of a state column that is always zero


@dataclass(frozen=True)
class Part:
    """One array of an observation. `path` holds the keys that lead to it; none if it is flat."""

    path: tuple[str | int, ...]
    shape: tuple[int, ...]
    dtype: str = "float64"

    @property
    def name(self) -> str:
        """Its key in a scenario, and its input's name in ONNX."""
        return "/".join(map(str, self.path)) or FLAT_KEY

    @cached_property
    def size(self) -> int:
        """How many numbers it holds."""
        return math.prod(self.shape)


@dataclass(frozen=True)
class ObservationForm:
    """An observation's `parts`. Flattened and joined, they give its *raw* columns.

    `sources` is [state_dim]: the raw column that each state column copies, or `NOWHERE`.
    """

    parts: tuple[Part, ...]
    sources: np.ndarray

    @cached_property
    def spans(self) -> dict[str, range]:
        """The raw columns of each part, by name."""
        ends = np.cumsum([part.size for part in self.parts]).tolist()
        return {p.name: range(end - p.size, end) for p, end in zip(self.parts, ends, strict=True)}

    def under(self, *path: str | int) -> list[int]:
        """The raw columns of every part at or below `path`."""
        parts = (part for part in self.parts if part.path[: len(path)] == path)
        return [column for part in parts for column in self.spans[part.name]]

    def to_state(self, observation: Any) -> np.ndarray:
        """A fresh [state_dim] float32 state."""
        arrays = []
        for part in self.parts:
            try:
                array = np.asarray(reduce(getitem, part.path, observation), np.float32)
            except (LookupError, TypeError, ValueError) as error:
                raise InputError(f"expected an observation {self.summary()}") from error
            if array.size != part.size:
                raise InputError(
                    f"expected an observation {self.summary()}; its {part.name} has {array.size}"
                )
            arrays.append(array)
        return np.concatenate([*arrays, np.zeros(1, np.float32)], axis=None)[self.sources]

    def nest(self, values: Sequence[Any]) -> Any:
        """One value for each part, in the dicts and tuples of the environment's observation."""
        return _nest([(part.path, value) for part, value in zip(self.parts, values, strict=True)])

    def summary(self) -> str:
        """The parts and their sizes, to follow the word "observation" in a message."""
        if not self.parts[0].path:
            return f"of {self.parts[0].size} numbers"
        return "dict with " + ", ".join(f"{part.name} ({part.size})" for part in self.parts)


def _nest(items: list[tuple[tuple, Any]]) -> Any:
    if not items[0][0]:
        return items[0][1]
    keys = dict.fromkeys(path[0] for path, _ in items)
    tree = {key: _nest([(p[1:], value) for p, value in items if p[0] == key]) for key in keys}
    return tuple(tree.values()) if all(isinstance(key, int) for key in keys) else tree
