"""robomimic, robosuite and LIBERO: HDF5 with a group per demonstration, under `data`."""

import json
import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path, PurePosixPath

import h5py
import numpy as np

from dail.core.errors import InputError, unknown
from dail.datasets.clock import usual_period
from dail.datasets.takes import (
    PART_KINDS,
    Selection,
    Take,
    Totals,
    by_number,
    check_size,
    hdf5_arrays,
    hdf5_headers,
    joined,
    table,
    widths,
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
        wanted = _observation_paths(demos[0], selection)
        settings = json.loads(file["data"].attrs.get("env_args", "{}")).get("env_kwargs") or {}
        period = 1 / settings["control_freq"] if settings.get("control_freq") else None
        simulated = bool(selection.parts) or not wanted
        read_too = [UNSCALED, "actions", "rewards", *["states"] * simulated]
        check_size(
            hdf5_headers(
                _part(demo, key)
                for demo in demos
                for key in [*wanted, *(each for each in read_too if each in demo)]
            )
        )
        for name, demo in zip(names, demos, strict=True):
            if simulated:
                take = _from_states(path, name, demo, wanted, selection.parts)
            else:
                take = _from_observations(name, demo, wanted)
            steps = len(take.actions)
            if demo.attrs.get("num_samples", steps) not in (steps, steps + 1):
                listed = demo.attrs["num_samples"]
                log.warning("warning: %s of %s holds %d of its %s steps", name, path, steps, listed)
            rewards = table(demo["rewards"][:steps]) if "rewards" in demo else None
            yield replace(take, rewards=rewards, period=period or take.period)


def _from_observations(name: str, demo: h5py.Group, wanted: list[str]) -> Take:
    arrays = {key.removeprefix("obs/"): demo[key] for key in wanted}
    after = [demo.get(f"next_{key}") for key in wanted]
    is_whole = all(each is not None for each in after)
    return Take(
        name,
        joined(arrays.values(), name),
        _actions(demo),
        final=joined(after, name, slice(-1, None)) if is_whole else None,
        keys=widths(arrays),
    )


def _from_states(
    path: Path, name: str, demo: h5py.Group, wanted: list[str], parts: Sequence[str]
) -> Take:
    """With no observations, the joints are those; and with no actions, their changes."""
    from dail.datasets.simulator_states import StoredModel  # it imports MuJoCo

    states = table(_part(demo, "states")[()])
    model = StoredModel(_model_text(path, name, demo))
    named = [each for each in parts if each not in PART_KINDS]
    named += [each for each in model.parts if each.startswith(tuple({*parts} & {*PART_KINDS}))]
    arrays = {key.removeprefix("obs/"): demo[key] for key in wanted}
    arrays |= model.read(states, named if wanted else [*model.joints, *named])
    changes = np.diff(states[:, 1 : 1 + model.model.nq], axis=0)
    return Take(
        name,
        joined(arrays.values(), name),
        _actions(demo) if "actions" in demo else changes,
        keys=widths(arrays),
        period=usual_period(states[:, 0]),
    )


def _model_text(path: Path, name: str, demo: h5py.Group) -> str | bytes:
    """The model is in an attribute, or in older files under `models` beside the recording."""
    stored = demo.attrs.get("model_file")
    if stored is None:
        raise InputError(
            f"episode {name} has no model_file, so its raw states give no pose; name an array "
            'under `obs`, or set columns.keys = ["states"]'
        )
    stored = stored.decode() if isinstance(stored, bytes) else stored
    if "<" in stored:
        return stored
    beside = path.parent / "models" / PurePosixPath(stored).name
    if not beside.is_file():
        raise InputError(f"episode {name}'s model, {beside}, is missing; copy that folder too")
    return beside.read_bytes()


def _actions(demo: h5py.Group) -> np.ndarray:
    return table(_part(demo, UNSCALED if UNSCALED in demo else "actions")[()])


def totals(path: Path, selection: Selection) -> Totals:
    """The steps that the whole file says it holds."""
    with h5py.File(path, "r") as file:
        return Totals(None, file["data"].attrs.get("total") if selection.split is None else None)


def _observation_paths(demo: h5py.Group, selection: Selection) -> list[str]:
    """By default, the plain arrays at the top of `obs`. Cameras, groups and `states` if named."""
    paths = {"states": "states"} if "states" in demo else {}
    if paths and "obs" not in demo and not selection.keys:
        return []
    observed = demo.get("obs", {}) if paths else _part(demo, "obs")
    if isinstance(observed, h5py.Dataset):
        return selection.pick([*paths, "obs"], ["obs"])
    arrays = hdf5_arrays(observed)
    paths |= {key: f"obs/{key}" for key in arrays}
    plain = [key for key, each in arrays.items() if each.ndim <= 2]
    usual = [key for key in plain if "/" not in key] or plain
    return [paths[key] for key in selection.pick(paths, usual)]


def _demonstrations(file: h5py.File, split: str | None) -> list[str]:
    names = [name for name, item in file["data"].items() if isinstance(item, h5py.Group)]
    if split is not None:
        if split not in file.get("mask", {}):
            raise unknown("split", split, file.get("mask", {}))
        check_size(hdf5_headers([file["mask"][split]]))
        names = list(file["mask"][split].asstr())
    return sorted(names, key=by_number)


def _part(demo: h5py.Group, key: str) -> h5py.Dataset:
    if key not in demo and demo.name == "/data":
        raise InputError(f"its split lists {key}, which is not in the file")
    if key not in demo:
        raise InputError(f"episode {Path(demo.name).name} has no {key}")
    return demo[key]


def has_model(path: Path) -> bool:
    """Whether its first episode has raw states, and the model that they belong to."""
    with h5py.File(path, "r") as file:
        demos = [file["data"][name] for name in _demonstrations(file, None)[:1]]
        return any("states" in each and "model_file" in each.attrs for each in demos)
