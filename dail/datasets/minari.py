"""Minari datasets in HDF5, Arrow or Parquet. Only the arrays that are asked for are read."""

import io
import math
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import gymnasium as gym
import h5py
import minari
import numpy as np
from minari.dataset.minari_storage import MinariStorage, is_image_space
from minari.serialization import deserialize_space
from PIL import Image

from dail.core.episodes import Episode
from dail.core.errors import InputError
from dail.core.specs import GOAL_KEYS, Spec, is_bounded
from dail.core.storage import write_bytes
from dail.datasets.takes import Selection, Take, Totals, check_size, hdf5_headers, table
from dail.datasets.writing import USUAL_RATE, Clip, Origin, hdf5_file
from dail.envs.making import step_rate
from dail.envs.spaces import NUMBERS, leaves

Key = tuple[str | int, ...]  # the way to an array in an episode, such as ("observations", "arm")
Arrays = Callable[[int], dict[Key, np.ndarray]]  # of the episode with this id
_SCALARS = [("rewards",), ("terminations",)]
_FILE = "main_data.hdf5"
_SMALLEST_IMAGE = 8 * 8 * 3  # numbers; a smaller array of three axes is read like any other


def read(path: Path, selection: Selection) -> Iterator[Take]:
    """The episodes of a Minari folder, as far as it has been downloaded."""
    folder = _data(path)
    metadata = MinariStorage.read_raw_metadata(folder)
    if not {"observation_space", "action_space"} <= set(metadata):
        # Minari would make the environment that the file names, which runs its code.
        raise InputError("its metadata.json lists no spaces; write it again with a newer minari")
    selection.refuse_split("a Minari dataset")
    spaces = {
        (f"{kind}s", *way): space
        for kind in ("observation", "action")
        for way, space in leaves(deserialize_space(metadata[f"{kind}_space"]))
        if isinstance(space, NUMBERS)
    }

    def under(*way: str) -> list[Key]:
        return [key for key in spaces if key[: len(way)] == way]

    acted, achieved, desired = under("actions"), *(under("observations", k) for k in GOAL_KEYS[1:])
    if not acted:
        raise InputError("its actions are not numbers; dail needs a Box or Discrete of them")
    named = {
        ".".join(map(str, key[1:])) or "observation": key
        for key in under("observations")
        if key not in achieved + desired
    }
    plain = sorted(name for name, key in named.items() if not _is_camera(spaces[key]))
    if not any(isinstance(step, str) for key in named.values() for step in key[1:]):
        plain.sort(key=list(named).index)  # a tuple's tenth part comes after its ninth
    picked = selection.pick(named, plain or named)
    observed = [named[name] for name in picked]
    wanted = observed + achieved + desired + acted
    width = sum(int(np.prod(spaces[key].shape or ())) for key in wanted)
    check_size([("its steps", (metadata["total_steps"], width), 4)])

    is_hdf5 = metadata["data_format"] == "hdf5"
    opened = _hdf5 if is_hdf5 else _arrow
    with opened(folder, wanted + _SCALARS) as (identifiers, arrays_of):
        for identifier in identifiers:
            arrays = {
                key: _decoded(each, spaces.get(key)) for key, each in arrays_of(identifier).items()
            }
            goals = [_joined(arrays, keys) if keys else None for keys in (achieved, desired)]
            yield Take(
                str(identifier),
                _joined(arrays, observed),
                _joined(arrays, acted),
                arrays["rewards",],
                achieved=goals[0],
                desired=goals[1],
                terminated=bool(arrays["terminations",][-1:].any()),
                action_bounds=_bounds([spaces[key] for key in acted]),
                keys=tuple((name, arrays[named[name]].shape[1]) for name in picked),
            )


def totals(path: Path, selection: Selection) -> Totals:
    """What the dataset says it holds."""
    metadata = MinariStorage.read_raw_metadata(_data(path))
    return Totals(metadata.get("total_episodes"), metadata.get("total_steps"))


def _data(path: Path) -> Path:
    return path / "data" if (path / "data" / "metadata.json").is_file() else path


def _is_camera(space: gym.Space) -> bool:
    shape = space.shape or ()
    return is_image_space(space) or (len(shape) >= 3 and math.prod(shape) >= _SMALLEST_IMAGE)


def _decoded(stored: np.ndarray, space: gym.Space | None) -> np.ndarray:
    """One row for each step. Minari may store an image as the bytes of a JPEG."""
    if (
        space is not None
        and is_image_space(space)
        and np.size(stored[0]) != np.prod(space.shape or ())
    ):
        return table([Image.open(io.BytesIO(bytes(each))) for each in stored])
    return table(stored)


def _joined(arrays: dict[Key, np.ndarray], keys: list[Key]) -> np.ndarray:
    return np.hstack([arrays[key] for key in keys])


def _bounds(spaces: list[Any]) -> tuple[np.ndarray, np.ndarray] | None:
    if not all(isinstance(s, gym.spaces.Box) and is_bounded([s.low, s.high]) for s in spaces):
        return None
    if len(spaces) == 1:
        return spaces[0].low, spaces[0].high
    low, high = (np.concatenate([getattr(s, end) for s in spaces], None) for end in ("low", "high"))
    return low, high


@contextmanager
def _hdf5(folder: Path, keys: list[Key]) -> Iterator[tuple[list[int], Arrays]]:
    with h5py.File(folder / _FILE, "r") as file:

        def datasets(identifier: int) -> list[h5py.Dataset]:
            return [file[f"episode_{identifier}/{_hdf5_name(key)}"] for key in keys]

        identifiers = sorted(int(name.removeprefix("episode_")) for name in file)
        check_size(hdf5_headers(each for number in identifiers for each in datasets(number)))
        yield (
            identifiers,
            lambda n: {k: d[()] for k, d in zip(keys, datasets(n), strict=True)},
        )


def _hdf5_name(key: Key) -> str:
    return "/".join(step if isinstance(step, str) else f"_index_{step}" for step in key)


@contextmanager
def _arrow(folder: Path, keys: list[Key]) -> Iterator[tuple[list[int], Arrays]]:
    from dail.datasets.arrow import pa, pq, rows

    def files(identifier: int) -> list[Path]:
        return sorted((folder / str(identifier)).glob("part-*"))

    def arrays_of(identifier: int) -> dict[Key, np.ndarray]:
        batches = [
            batch
            for file in files(identifier)
            for batch in (
                pq.ParquetFile(file).iter_batches(columns=sorted({str(key[0]) for key in keys}))
                if file.suffix == ".parquet"
                else pa.ipc.open_file(pa.memory_map(str(file))).read_all().to_batches()
            )
        ]
        arrays = {}
        for key in keys:
            pieces = [batch[key[0]] for batch in batches]
            for step in key[1:]:
                pieces = [piece.field(str(step)) for piece in pieces]
            whole = np.concatenate(
                [
                    piece.to_numpy(False) if pa.types.is_binary(piece.type) else rows(piece)
                    for piece in pieces
                ]
            )
            arrays[key] = whole if key[0] == "observations" else whole[:-1]  # the last is padding
        return arrays

    numbers = (int(each.name) for each in folder.iterdir() if each.name.isdigit())
    yield sorted(filter(files, numbers)), arrays_of


def dataset_id(name: str) -> str:
    """`name`, which may have namespaces before it, as an id that Minari accepts."""
    identifier = re.sub(r"[^\w/-]", "_", name)
    return identifier if re.search(r".-v\d+$", identifier) else f"{identifier}-v0"


def write(folder: Path, name: str, env: gym.Env, spec: Spec, episodes: Sequence[Episode]) -> None:
    """Write `episodes` of `env`, in its own units, as a dataset in the empty `folder`."""
    write_clips(
        folder, Origin(env, spec, name, {}, step_rate(env) or USUAL_RATE), map(Clip, episodes)
    )


def write_clips(folder: Path, origin: Origin, clips: Iterable[Clip]) -> None:
    """The same, one episode at a time. The dataset's id is the `task`, and videos lie beside it."""
    env, spec, data = origin.env, origin.spec, (folder / "data").resolve()
    spaces, lengths = dict(leaves(env.observation_space)), []
    space = _as_space(spec.own_form.nest([spaces[part.path] for part in spec.own_form.parts]))
    with hdf5_file(folder / _FILE) as file:
        for number, (episode, seed, video) in enumerate(clips):
            group = file.create_group(f"episode_{number}")
            group.attrs.update(id=number, total_steps=len(episode))
            group.attrs.update({} if seed is None else {"seed": seed})
            for part, values in origin.observations(episode).items():
                group[_hdf5_name(("observations", *map(_without_slash, part.path)))] = values
            last = np.arange(len(episode)) == len(episode) - 1
            group["actions"] = spec.to_env_actions(episode.actions)
            group["rewards"] = np.asarray(episode.rewards, np.float64)
            group["terminations"] = last & episode.terminated
            group["truncations"] = last & (not episode.terminated)
            infos = group.create_group("infos")
            if episode.successes is not None:
                infos["is_success"] = np.append(False, episode.successes)
            if video:
                write_bytes(folder / "videos" / f"episode_{number}.mp4", video.read_bytes())
            lengths.append(len(episode))
    storage = MinariStorage.new(data, space, env.action_space, _storable(env), jpeg_encoding=False)
    (folder / _FILE).replace(data / _FILE)
    storage.update_metadata(
        {
            "dataset_id": dataset_id(origin.task),
            "minari_version": minari.__version__,
            "algorithm_name": "dail collect",
            "total_episodes": len(lengths),
            "total_steps": sum(lengths),
            "dataset_size": storage.get_size(),
        }
        | ({"dail": origin.record} if origin.record else {})
    )


def _storable(env: gym.Env) -> Any:
    """The environment's spec, unless it holds a class or a function, which JSON cannot."""
    try:
        return env.spec and env.spec.to_json() and env.spec
    except (TypeError, ValueError):
        return None


def _as_space(tree: Any) -> gym.Space:
    if isinstance(tree, dict):
        return gym.spaces.Dict({_without_slash(key): _as_space(each) for key, each in tree.items()})
    return gym.spaces.Tuple(map(_as_space, tree)) if isinstance(tree, tuple) else tree


def _without_slash(key: Any) -> Any:
    """HDF5 would make two keys of "arm/tip"."""
    return key.replace("/", ".") if isinstance(key, str) else key
