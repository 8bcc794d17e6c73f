"""What the writers of all formats are given, and an HDF5 file that survives a full disk."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import gymnasium as gym
import h5py
import numpy as np

from dail.core.episodes import Episode
from dail.core.observations import Part
from dail.core.specs import Spec
from dail.envs.spaces import leaves

USUAL_RATE = 20  # steps a second, where nothing says


class Clip(NamedTuple):
    """An episode, the `seed` of its reset, and any `video`: an .mp4 with a frame for each state."""

    episode: Episode
    seed: int | None = None
    video: Path | None = None


@dataclass(frozen=True)
class Origin:
    """`env`, as `spec` reads it; the `task`'s name; and a `record` of how the episodes arose."""

    env: gym.Env
    spec: Spec
    task: str
    record: dict[str, Any]
    rate: float  # steps a second

    def observations(self, episode: Episode) -> dict[Part, np.ndarray]:
        """The [T + 1, ...] values of each part of the environment's own observation."""
        spaces, form = dict(leaves(self.env.observation_space)), self.spec.own_form
        flat = tuple(
            Part((i,), p.shape, str(spaces[p.path].dtype)) for i, p in enumerate(form.parts)
        )
        native = replace(self.spec, form=replace(form, parts=flat))
        return dict(zip(form.parts, native.to_env_observation(episode.states), strict=True))


@contextmanager
def hdf5_file(path: Path) -> Iterator[h5py.File]:
    """A new file. The HDF5 library crashes the process if a write fails, so it is never told."""
    with _Unfailing(path, "w+") as raw:
        try:
            with h5py.File(raw, "w") as file:
                yield file
        finally:
            if raw.error:
                raise raw.error


class _Unfailing(io.FileIO):
    error: OSError | None = None

    def write(self, content: Any) -> int:
        left = whole = memoryview(content).cast("B")
        try:
            while left and not self.error:
                left = left[super().write(left) :]
        except OSError as error:
            self.error = error
        return len(whole)

    def truncate(self, size: int | None = None) -> int:
        try:
            return super().truncate(size)
        except OSError as error:
            self.error = self.error or error
            return size or 0
