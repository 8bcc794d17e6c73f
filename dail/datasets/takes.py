"""One recorded episode as its file has it, and the checks and limits that all formats share."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from dail.core.errors import InputError

MAX_BYTES = 4 * 2**30  # of numbers in one recording
MAX_COLUMNS = 100_000


@dataclass(frozen=True)
class Selection:
    """Which observation `keys` to join, and which `split` to read. Default: all of both."""

    keys: Sequence[str] = ()
    split: str | None = None

    def pick(self, available: Iterable[str], default: Iterable[str]) -> list[str]:
        """The keys to join: the selected ones, which must be `available`, or else `default`."""
        names = list(available)
        missing = [key for key in self.keys if key not in names]
        if missing or not (chosen := list(self.keys or default)):
            raise InputError(
                f"it has no observation key {missing[0] if missing else 'of plain numbers'!r}; "
                f"set columns.keys to some of: {', '.join(names)}"
            )
        return chosen


@dataclass(frozen=True)
class Take:
    """T actions in the robot's own units, with T or T + 1 observations. Arrays have two axes.

    `final` is the last observation, where a format keeps it apart.
    """

    name: str
    observations: np.ndarray
    actions: np.ndarray
    rewards: np.ndarray | None = None
    achieved: np.ndarray | None = None
    desired: np.ndarray | None = None
    final: np.ndarray | None = None
    terminated: bool = False
    action_bounds: tuple[np.ndarray, np.ndarray] | None = None


def table(values: Any) -> np.ndarray:
    """`values` with one row per step."""
    array = np.asarray(values)
    return array.reshape(len(array), math.prod(array.shape[1:]))


def check_size(headers: Iterable[tuple[str, Sequence[int], int]]) -> None:
    """Refuse, from arrays' names, shapes and item sizes alone, what would not fit in memory."""
    total = 0
    for name, shape, item_size in headers:
        total += math.prod(shape) * item_size
        if math.prod(shape[1:]) > MAX_COLUMNS:
            raise InputError(
                f"{name} has shape {tuple(shape)}, past the limit of {MAX_COLUMNS:,} columns"
            )
        if total > MAX_BYTES:
            raise InputError(
                f"with {name} of shape {tuple(shape)}, it is past the limit of "
                f"{MAX_BYTES // 2**30} GiB; use a part of it"
            )


def hdf5_headers(datasets: Iterable[Any]) -> Iterator[tuple[str, Sequence[int], int]]:
    """HDF5 datasets as `check_size` takes them."""
    return ((each.name, each.shape, each.dtype.itemsize) for each in datasets)


def spans(ends: np.ndarray, rows: int) -> Iterator[slice]:
    """The episodes of `rows` flat rows, given the row after each end; the last may be open."""
    bounds = np.unique(np.concatenate([[0], ends, [rows]])).astype(int).tolist()
    return (slice(start, stop) for start, stop in pairwise(bounds))


def check_take(take: Take, first: Take) -> None:
    """Refuse a take that is empty, not finite, or of other widths than the `first`."""
    steps, rows = len(take.actions), len(take.observations)
    if not steps:
        raise InputError(f"episode {take.name} is empty; remove it")
    if rows not in (steps, steps + 1):
        raise InputError(
            f"episode {take.name} has {rows} observations for {steps} actions; "
            "it needs as many, or one more"
        )
    expected = {"observations": rows, "actions": steps, "rewards": steps, "achieved": rows}
    for field, count in (expected | {"desired": rows, "final": 1}).items():
        array, model = getattr(take, field), getattr(first, field)
        if array is None:
            continue
        what = f"episode {take.name}'s {field}" + " goals" * (field in ("achieved", "desired"))
        if array.dtype.kind not in "biuf":
            raise InputError(f"{what} are not numbers but {array.dtype}")
        width = 1 if field == "rewards" else (array if model is None else model).shape[1]
        if array.shape != (count, width) or not width:
            raise InputError(f"{what} have shape {array.shape}, not {(count, width or 1)}")
        if not np.isfinite(array).all():
            step, column = np.argwhere(~np.isfinite(array))[0]
            raise InputError(
                f"{what} hold a NaN, infinite or missing value at step {step}, column {column}; "
                "mend or remove that episode"
            )
