"""ALOHA: an HDF5 file for each episode, with `action` and a group of `observations`."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import h5py

from dail.core.errors import InputError
from dail.datasets.takes import (
    Selection,
    Take,
    by_number,
    check_size,
    hdf5_arrays,
    hdf5_headers,
    joined,
    table,
    widths,
)


def read(path: Path, selection: Selection) -> Iterator[Take]:
    """The episode in a file, or those of a folder in the order of their numbers."""
    selection.refuse_split("an ALOHA recording")
    files = [path] if path.is_file() else list(path.glob("episode_*.hdf5"))
    files.sort(key=lambda each: by_number(each.name))
    headers: list[tuple[str, Sequence[int], int]] = []
    for each in files:
        with h5py.File(each, "r") as file:
            headers += hdf5_headers([*_observed(file, selection).values(), file["action"]])
    check_size(headers)
    for each in files:
        with h5py.File(each, "r") as file:
            arrays = _observed(file, selection)
            observations = joined(arrays.values(), each.stem)
            yield Take(each.stem, observations, table(file["action"][()]), keys=widths(arrays))


def _observed(file: h5py.File, selection: Selection) -> dict[str, h5py.Dataset]:
    """By default the plain arrays. Compressed pictures are rows of bytes, but lie in a group."""
    if "action" not in file or not isinstance(file.get("observations"), h5py.Group):
        raise InputError(f"{Path(file.filename).name} lacks `action` or a group of `observations`")
    arrays = hdf5_arrays(file["observations"])
    plain = [key for key, each in arrays.items() if each.ndim <= 2 and "/" not in key]
    return {key: arrays[key] for key in selection.pick(arrays, plain)}
