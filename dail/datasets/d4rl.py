"""D4RL: flat HDF5 arrays, in which `terminals` or `timeouts` ends an episode."""

from collections.abc import Iterator
from pathlib import Path

import h5py
import numpy as np

from dail.core.errors import InputError
from dail.datasets.takes import Selection, Take, check_size, hdf5_headers, spans, table

_KEYS = ("observations", "actions", "rewards", "terminals", "timeouts", "next_observations")


def read(path: Path, selection: Selection) -> Iterator[Take]:
    """The episodes of a D4RL file."""
    with h5py.File(path, "r") as file:
        if "actions" not in file:
            raise InputError("it has observations but no actions")
        found = {key: file[key] for key in _KEYS if key in file}
        check_size(hdf5_headers(found.values()))
        rows = len(found["observations"])
        for key, dataset in found.items():
            if len(dataset) != rows:
                raise InputError(f"it has {len(dataset)} rows of {key} for {rows} observations")
        arrays = {key: table(dataset[()]) for key, dataset in found.items()}
    never = np.zeros((rows, 1), bool)
    terminals, timeouts = (arrays.get(key, never)[:, 0] > 0.5 for key in ("terminals", "timeouts"))
    for index, span in enumerate(spans(np.flatnonzero(terminals | timeouts) + 1, rows)):
        yield Take(
            str(index),
            arrays["observations"][span],
            arrays["actions"][span],
            arrays["rewards"][span] if "rewards" in arrays else None,
            final=arrays["next_observations"][span][-1:] if "next_observations" in arrays else None,
            terminated=bool(terminals[span.stop - 1]),
        )
