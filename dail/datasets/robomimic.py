"""robomimic: HDF5 with a group per demonstration. `dones` marks success, not an episode's end."""

import json
import logging
import math
import re
from collections.abc import Iterator
from pathlib import Path

import h5py

from dail.core.errors import InputError, unknown
from dail.datasets.takes import (
    Selection,
    Take,
    Totals,
    check_size,
    hdf5_arrays,
    hdf5_headers,
    joined,
    table,
)

log = logging.getLogger(__name__)

UNSCALED = "actions_unscaled"  # where dail had to scale `actions` to [-1, 1]


def read(path: Path, selection: Selection) -> Iterator[Take]:
    """The demonstrations of a robomimic file, in the order of their numbers."""
    with h5py.File(path, "r") as file:
        names = _demonstrations(file, selection.split)
        if not names:
            return
        demos = [_part(file["data"], name) for name in names]
        if "obs" not in demos[0] and "states" in demos[0]:
            raise InputError(
                "it holds the simulator's raw states and no observations; extract them with "
                "robomimic's scripts/dataset_states_to_obs.py, and give the file that it writes"
            )
        wanted = _observation_keys(_part(demos[0], "obs"), selection)
        scalars = [
            [UNSCALED if UNSCALED in demo else "actions", *["rewards"] * ("rewards" in demo)]
            for demo in demos
        ]
        settings = json.loads(file["data"].attrs.get("env_args", "{}")).get("env_kwargs") or {}
        for_each = zip(demos, scalars, strict=True)
        check_size(hdf5_headers(_part(demo, key) for demo, own in for_each for key in wanted + own))
        for name, demo, own in zip(names, demos, scalars, strict=True):
            actions, *rewards = (table(demo[key][()]) for key in own)
            if demo.attrs.get("num_samples", len(actions)) not in (len(actions), len(actions) + 1):
                log.warning(
                    "warning: %s of %s holds %d of its %s steps",
                    name,
                    path,
                    len(actions),
                    demo.attrs["num_samples"],
                )
            after = [demo.get(f"next_{key}") for key in wanted]
            whole = all(each is not None for each in after)
            yield Take(
                name,
                joined((demo[key] for key in wanted), name),
                actions,
                rewards[0] if rewards else None,
                final=joined(after, name, slice(-1, None)) if whole else None,
                keys=tuple((k.removeprefix("obs/"), math.prod(demo[k].shape[1:])) for k in wanted),
                period=1 / settings["control_freq"] if settings.get("control_freq") else None,
            )


def totals(path: Path, selection: Selection) -> Totals:
    """The steps that the whole file says it holds."""
    with h5py.File(path, "r") as file:
        return Totals(None, file["data"].attrs.get("total") if selection.split is None else None)


def _observation_keys(observed: h5py.Group | h5py.Dataset, selection: Selection) -> list[str]:
    """By default, the plain arrays at the top. Cameras, and groups beside them, only if named."""
    if isinstance(observed, h5py.Dataset):
        selection.pick(["obs"], ["obs"])
        return ["obs"]
    arrays = hdf5_arrays(observed)
    plain = [key for key, each in arrays.items() if each.ndim <= 2]
    return [
        f"obs/{key}" for key in selection.pick(arrays, [k for k in plain if "/" not in k] or plain)
    ]


def _demonstrations(file: h5py.File, split: str | None) -> list[str]:
    names = [name for name, item in file["data"].items() if isinstance(item, h5py.Group)]
    if split is not None:
        if split not in file.get("mask", {}):
            raise unknown("split", split, file.get("mask", {}))
        check_size(hdf5_headers([file["mask"][split]]))
        names = list(file["mask"][split].asstr())
    return sorted(names, key=lambda name: [int(number) for number in re.findall(r"\d+", name)])


def _part(demo: h5py.Group, key: str) -> h5py.Dataset:
    if key not in demo and demo.name == "/data":
        raise InputError(f"its split lists {key}, which is not in the file")
    if key not in demo:
        raise InputError(f"episode {Path(demo.name).name} has no {key}")
    return demo[key]
