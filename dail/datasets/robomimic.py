"""robomimic: HDF5 with a group per demonstration. `dones` marks success, not an episode's end."""

import re
from collections.abc import Iterator
from pathlib import Path

import h5py
import numpy as np

from dail.core.errors import InputError, unknown
from dail.datasets.takes import Selection, Take, check_size, hdf5_headers, table


def read(path: Path, selection: Selection) -> Iterator[Take]:
    """The demonstrations of a robomimic file, in the order of their numbers."""
    with h5py.File(path, "r") as file:
        names = _demonstrations(file, selection.split)
        if not names:
            return
        first = _part(file["data"][names[0]], "obs")
        keys = selection.pick(first, sorted(key for key in first if first[key].ndim <= 2))
        wanted = ["actions", *(f"obs/{key}" for key in keys)]

        def parts(name: str) -> list[h5py.Dataset]:
            demo = file["data"][name]
            return [_part(demo, key) for key in wanted + ["rewards"] * ("rewards" in demo)]

        check_size(hdf5_headers(part for name in names for part in parts(name)))
        for name in names:
            demo, (actions, *columns) = file["data"][name], [table(p[()]) for p in parts(name)]
            observed = columns[: len(keys)]
            if len({len(each) for each in observed}) > 1:
                raise InputError(f"episode {name}'s observation keys differ in length")
            after = [demo.get(f"next_obs/{key}") for key in keys]
            yield Take(
                name,
                np.hstack(observed),
                actions,
                columns[-1] if "rewards" in demo else None,
                final=None if None in after else np.hstack([table(each[-1:]) for each in after]),
            )


def _demonstrations(file: h5py.File, split: str | None) -> list[str]:
    names = list(file["data"])
    if split is not None:
        if split not in file.get("mask", {}):
            raise unknown("split", split, file.get("mask", {}))
        check_size(hdf5_headers([file["mask"][split]]))
        names = list(file["mask"][split].asstr())
    return sorted(names, key=lambda name: [int(number) for number in re.findall(r"\d+", name)])


def _part(demo: h5py.Group, key: str) -> h5py.Dataset:
    if key not in demo:
        raise InputError(f"episode {Path(demo.name).name} has no {key}")
    return demo[key]
