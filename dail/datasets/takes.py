"""One recorded episode as its file has it, and the checks and limits that all formats share."""

import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from dail.core.errors import InputError
from dail.datasets.video import Video

MAX_BYTES = 4 * 2**30  # of numbers in one recording
MAX_COLUMNS = 100_000
PART_KINDS = ("body/", "site/", "joint/")  # how a part of a stored model is named
ROTATION = " rotation"  # after the name of a body or a site, the key of its matrix


@dataclass(frozen=True)
class Selection:
    """Which observation `keys` to join, and which `split` to read. Default: all of both.

    `parts` of a stored model are read besides. One of `PART_KINDS` alone stands for them all.
    `cameras` are those whose videos are wanted.
    """

    keys: Sequence[str] = ()
    split: str | None = None
    parts: Sequence[str] = ()
    cameras: Sequence[str] = ()

    def pick(self, available: Iterable[str], default: Iterable[str]) -> list[str]:
        """The keys to join: the selected ones, which must be `available`, or else `default`.

        The name of a group, such as "arm" of "arm.position", stands for all that it holds.
        """
        names, chosen = list(available), []
        for key in self.keys:
            inside = [name for name in names if name.startswith((f"{key}.", f"{key}/"))]
            if key not in names and not inside:
                raise _no_key(repr(key), names)
            chosen += [key] if key in names else inside
        if not (chosen := chosen or list(default)):
            raise _no_key("that dail reads by itself", names)
        return chosen

    def refuse_split(self, holder: str) -> None:
        """For a format that has no splits. `holder` is what to call a recording in it."""
        if self.split is not None:
            raise InputError(f"{holder} has no splits; remove columns.split")

    def refuse_both(self, holder: str) -> None:
        """For a format that has neither splits nor keys."""
        self.refuse_split(holder)
        if self.keys:
            raise InputError(
                f"{holder} has no observation keys; in place of columns.keys, write "
                'columns.observation = "observation[0:6]" or the like'
            )


def _no_key(which: str, names: list[str]) -> InputError:
    if not names:
        return InputError("its observations are only images or text; dail needs plain numbers")
    return InputError(
        f"it has no observation key {which}; set columns.keys to some of: {', '.join(names)}"
    )


class Totals(NamedTuple):
    """What a recording says it holds; None where it does not say."""

    episodes: int | None = None
    steps: int | None = None


@dataclass(frozen=True)
class Take:
    """T actions in the robot's own units, with T or T + 1 observations. Arrays have two axes.

    `final` is the last observation, where a format keeps it apart. `keys` has the name and the
    width of each array that was joined into `observations`. Where the file says so, `names` are
    those of its observation and action columns, `units` those of each array's columns, and
    `period` the seconds in a step, `task` what was to be done, and `succeeded` whether it was.
    `videos` are those of the selected cameras.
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
    keys: tuple[tuple[str, int], ...] = ()
    names: tuple[str, ...] = ()
    units: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    period: float | None = None
    task: str | None = None
    succeeded: bool | None = None
    videos: Mapping[str, Video] = field(default_factory=dict)


def by_number(name: str) -> list[int]:
    """A key to sort by, under which `demo_2` comes before `demo_10`."""
    return [int(number) for number in re.findall(r"\d+", name)]


def widths(arrays: Mapping[str, Any]) -> tuple[tuple[str, int], ...]:
    """The `keys` of a take whose observations are these `arrays`, side by side."""
    return tuple((key, math.prod(each.shape[1:])) for key, each in arrays.items())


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
    for key, count in (expected | {"desired": rows, "final": 1}).items():
        array, model = getattr(take, key), getattr(first, key)
        if array is None:
            continue
        what = f"episode {take.name}'s {key}" + " goals" * (key in ("achieved", "desired"))
        if array.dtype.kind not in "biuf":
            raise InputError(f"{what} are not numbers but {array.dtype}")
        width = 1 if key == "rewards" else (array if model is None else model).shape[1]
        if array.shape != (count, width) or not width:
            raise InputError(f"{what} have shape {array.shape}, not {(count, width or 1)}")
        if not np.isfinite(array).all():
            step, column = np.argwhere(~np.isfinite(array))[0]
            raise InputError(
                f"{what} hold a NaN, infinite or missing value at step {step}, column {column}; "
                "mend or remove that episode"
            )


def hdf5_arrays(group: Any, above: str = "") -> dict[str, Any]:
    """Every dataset of numbers in an HDF5 `group` or below it, by its path from there."""
    found: dict[str, Any] = {}
    for name, item in sorted(group.items()):
        if hasattr(item, "items"):
            found |= hdf5_arrays(item, f"{above}{name}/")
        elif item is not None and item.ndim and item.dtype.kind in "biuf":
            found[above + name] = item
    return found


def joined(datasets: Iterable[Any], name: str, rows: slice = slice(None)) -> np.ndarray:
    """These `rows` of the `datasets` of episode `name`, side by side."""
    parts = [table(each[rows]) for each in datasets]
    if len({len(each) for each in parts}) > 1:
        raise InputError(f"episode {name}'s keys differ in length")
    return parts[0] if len(parts) == 1 else np.hstack(parts)  # a copy would double the memory
