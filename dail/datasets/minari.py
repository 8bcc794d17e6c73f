"""Minari datasets, read and written through the `minari` package."""

import logging
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import gymnasium as gym
import h5py
import minari
import numpy as np
from minari.data_collector.episode_buffer import EpisodeBuffer
from minari.dataset.minari_storage import MinariStorage

from dail.core.episodes import Episode
from dail.core.errors import InputError
from dail.core.specs import GOAL_KEYS, Spec
from dail.datasets.takes import Selection, Take, check_size, hdf5_headers, table
from dail.envs.spaces import leaves

log = logging.getLogger(__name__)


def read(path: Path, selection: Selection) -> Iterator[Take]:
    """The episodes of a Minari folder, as far as it has been downloaded."""
    folder = path / "data" if (path / "data" / "metadata.json").is_file() else path
    metadata = MinariStorage.read_raw_metadata(folder)
    if not {"observation_space", "action_space"} <= set(metadata):
        # Minari would make the environment that the file names, which runs its code.
        raise InputError("its metadata.json lists no spaces; write it again with a newer minari")
    storage = MinariStorage.read(folder)
    widths = (gym.spaces.flatdim(s) for s in (storage.observation_space, storage.action_space))
    check_size([("its steps", (storage.total_steps, sum(widths)), 4)])
    present = (
        list(range(storage.total_episodes))
        if metadata["data_format"] != "hdf5"
        else _present(folder)
    )
    if 0 < len(present) < storage.total_episodes:
        log.warning(
            "warning: %s holds %d of its %d episodes", path, len(present), storage.total_episodes
        )
    space = storage.action_space
    bounded = isinstance(space, gym.spaces.Box) and space.is_bounded()
    for episode in storage.get_episodes(present):
        observations, achieved, desired = episode["observations"], None, None
        if isinstance(observations, dict):
            named = dict(_leaves(observations))
            achieved, desired = (named.pop(key, None) for key in GOAL_KEYS[1:])
            observations = np.hstack([named[key] for key in selection.pick(named, sorted(named))])
        yield Take(
            str(episode["id"]),
            table(observations),
            table(episode["actions"]),
            table(episode["rewards"]),
            achieved,
            desired,
            terminated=bool(np.any(episode["terminations"][-1:])),
            action_bounds=(space.low, space.high) if bounded else None,
        )


def _present(folder: Path) -> list[int]:
    def datasets(group: h5py.Group) -> Iterator[h5py.Dataset]:
        for item in group.values():
            yield from datasets(item) if isinstance(item, h5py.Group) else [item]

    with h5py.File(folder / "main_data.hdf5", "r") as file:
        check_size(hdf5_headers(datasets(file)))
        return sorted(int(name.removeprefix("episode_")) for name in file)


def _leaves(observations: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, np.ndarray]]:
    for key, values in observations.items():
        if isinstance(values, dict):
            yield from _leaves(values, f"{prefix}{key}.")
        elif np.asarray(values).dtype.kind in "biuf":
            yield prefix + key, table(values)


def write(folder: Path, name: str, env: gym.Env, spec: Spec, episodes: Sequence[Episode]) -> None:
    """Write `episodes` of `env`, in its own units, as a dataset in the empty `folder`."""
    spaces, parts = dict(leaves(env.observation_space)), spec.own_form.parts
    space = _as_space(spec.own_form.nest([spaces[part.path] for part in parts]))
    typed = tuple(replace(part, dtype=str(spaces[part.path].dtype)) for part in parts)
    native = replace(spec, form=replace(spec.own_form, parts=typed))

    def buffer(episode: Episode) -> EpisodeBuffer:
        last = np.arange(len(episode)) == len(episode) - 1
        observations = native.to_env_observation(episode.states)
        flags = episode.successes
        return EpisodeBuffer(
            observations=observations,
            actions=spec.to_env_actions(episode.actions),
            rewards=np.asarray(episode.rewards).tolist(),
            terminations=(last & episode.terminated).tolist(),
            truncations=(last & (not episode.terminated)).tolist(),
            infos={} if flags is None else {"is_success": np.append(False, flags)},
        )

    storage = MinariStorage.new(
        (folder / "data").resolve(), space, env.action_space, env.spec, jpeg_encoding=False
    )
    identifier = re.sub(r"[^\w-]", "_", name)
    storage.update_metadata(
        {
            "dataset_id": identifier if re.search(r"-v\d+$", identifier) else f"{identifier}-v0",
            "minari_version": minari.__version__,
            "algorithm_name": "dail collect",
        }
    )
    storage.update_episodes(map(buffer, episodes))


def _as_space(tree: Any) -> gym.Space:
    if isinstance(tree, dict):
        return gym.spaces.Dict({key: _as_space(each) for key, each in tree.items()})
    return gym.spaces.Tuple(map(_as_space, tree)) if isinstance(tree, tuple) else tree
