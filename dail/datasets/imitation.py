"""The `imitation` library's .npz or folder. Its `infos` are pickled, so they are never opened."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from zipfile import ZipFile

import numpy as np
from numpy.lib import format as npy

from dail.core.errors import InputError
from dail.datasets.takes import Selection, Take, check_size, table

_KEYS = ("obs", "acts", "indices", "rews", "terminal")


def read(path: Path, selection: Selection) -> Iterator[Take]:
    """The trajectories of an `imitation` archive or folder."""
    selection.refuse_both("a recording of imitation's")
    if path.is_dir():
        from dail.datasets.imitation_folder import read_folder
    found = read_folder(path) if path.is_dir() else list(_read_archive(path))
    # `terminal` is often true after a time limit too, so only an early end counts.
    longest = max((len(take.actions) for take, _ in found), default=0)
    for take, ended in found:
        yield replace(take, terminated=ended and len(take.actions) < longest)


def _read_archive(path: Path) -> Iterator[tuple[Take, bool]]:
    with ZipFile(path) as archive:
        keys = [key for key in _KEYS if f"{key}.npy" in archive.namelist()]
        if missing := [key for key in _KEYS[:3] if key not in keys]:
            raise InputError(f"it has no {missing[0]!r} array, so imitation did not write it")
        check_size(_header(archive, key) for key in keys)
    with np.load(path, allow_pickle=False) as file:
        arrays = {key: table(file[key]) for key in keys}
    observations, actions = arrays["obs"], arrays["acts"]
    bounds = np.concatenate([[0], arrays["indices"].ravel(), [len(actions)]]).astype(int)
    lengths = np.diff(bounds)
    if len(observations) != len(actions) + len(lengths) or (lengths < 0).any():
        raise InputError(
            f"{len(observations)} observations do not fit {len(actions)} actions in "
            f"{len(lengths)} episodes split at its `indices`"
        )
    ended = arrays.get("terminal", np.zeros(len(lengths))).ravel()
    for index, (start, stop) in enumerate(pairwise(bounds)):
        take = Take(
            str(index),
            observations[start + index : stop + index + 1],
            actions[start:stop],
            arrays["rews"][start:stop] if "rews" in arrays else None,
        )
        yield take, bool(ended[index])


def _header(archive: ZipFile, key: str) -> tuple[str, Sequence[int], int]:
    with archive.open(f"{key}.npy") as member:
        first = npy.read_magic(member) == (1, 0)
        shape, _, dtype = (npy.read_array_header_1_0 if first else npy.read_array_header_2_0)(
            member
        )
    if dtype.hasobject:
        raise InputError(
            f"its {key!r} array is pickled, and dail never unpickles; save plain arrays"
        )
    return key, shape, dtype.itemsize
