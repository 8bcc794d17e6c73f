"""ManiSkill: HDF5 with a group `traj_N` for each episode, which often has no `obs`."""

from collections.abc import Iterator
from pathlib import Path

import h5py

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
    """The trajectories, in the order of their numbers. Keys are paths, as `obs/extra/tcp_pose`."""
    selection.refuse_split("a ManiSkill file")
    with h5py.File(path, "r") as file:
        names = sorted((name for name in file if name.startswith("traj_")), key=by_number)
        arrays = hdf5_arrays(file[names[0]])
        plain = [key for key, each in arrays.items() if each.ndim <= 2]
        usual = [key for key in plain if key.partition("/")[0] in ("obs", "env_states")]
        keys = selection.pick(arrays, usual)
        check_size(hdf5_headers(file[name][key] for name in names for key in [*keys, "actions"]))
        for name in names:
            group = file[name]
            observed = {key: group[key] for key in keys}
            yield Take(
                name,
                joined(observed.values(), name),
                table(group["actions"][()]),
                table(group["rewards"][()]) if "rewards" in group else None,
                keys=widths(observed),
                succeeded=bool(group["success"][()].any()) if "success" in group else None,
            )
