"""D4RL: flat HDF5 arrays, in which `terminals` or `timeouts` ends an episode."""

from collections.abc import Iterator
from pathlib import Path

import h5py
import numpy as np

from dail.core.errors import InputError
from dail.datasets.takes import (
    Selection,
    Take,
    check_size,
    hdf5_arrays,
    hdf5_headers,
    joined,
    spans,
)

_SINGLE = ("actions", "rewards", "terminals", "timeouts")


def read(path: Path, selection: Selection) -> Iterator[Take]:
    """The episodes of a D4RL file."""
    selection.refuse_split("a D4RL file")
    with h5py.File(path, "r") as file:
        if "actions" not in file:
            raise InputError("it has observations but no actions")
        observed = ["observations"]
        if isinstance(file["observations"], h5py.Group):
            inside = hdf5_arrays(file["observations"])
            keys = selection.pick(inside, [key for key in inside if inside[key].ndim <= 2])
            observed = [f"observations/{key}" for key in keys]
        else:
            selection.refuse_both("this D4RL file")
        names = {key: [key] for key in _SINGLE}
        names |= {f"{when}observations": [when + key for key in observed] for when in ("", "next_")}
        found = {
            key: [file[name] for name in group]
            for key, group in names.items()
            if all(name in file for name in group)
        }
        check_size(hdf5_headers(each for group in found.values() for each in group))
        rows = len(found["observations"][0])
        for key, group in found.items():
            if odd := [len(each) for each in group if len(each) != rows]:
                raise InputError(f"it has {odd[0]} rows of {key} for {rows} observations")
        arrays = {key: joined(group, key) for key, group in found.items()}
    never = np.zeros((rows, 1), bool)
    terminals, timeouts = (arrays.get(key, never)[:, 0] > 0.5 for key in ("terminals", "timeouts"))
    ends = terminals | timeouts
    if "next_observations" in arrays:
        ends[:-1] |= _breaks(arrays["next_observations"][:-1], arrays["observations"][1:])
    for index, span in enumerate(spans(np.flatnonzero(ends) + 1, rows)):
        yield Take(
            str(index),
            arrays["observations"][span],
            arrays["actions"][span],
            arrays["rewards"][span] if "rewards" in arrays else None,
            final=arrays["next_observations"][span][-1:] if "next_observations" in arrays else None,
            terminated=bool(terminals[span.stop - 1]),
        )


def _breaks(reached: np.ndarray, following: np.ndarray) -> np.ndarray:
    """Flags the rows that the next one does not continue. Columns that seldom do say nothing."""
    breaks = np.zeros(len(reached), bool)
    for here, there in zip(reached.T, following.T, strict=False):
        differs = np.abs(1.0 * here - there) > 1e-5 * (1 + np.abs(here))
        if 2 * differs.sum() < len(differs):
            breaks |= differs
    return breaks
