"""The attempts of `dail collect`. Each group is stored once it is over, so none is made twice."""

import os
from collections import deque
from collections.abc import Generator, Iterator, Sequence
from concurrent.futures.process import BrokenProcessPool
from contextlib import ExitStack
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np

from dail.controllers.behaviours import Behaviour
from dail.core.episodes import Episode
from dail.core.errors import InputError, RunError
from dail.core.seeding import draw_seeds, stream
from dail.core.specs import Spec
from dail.core.storage import load_arrays, replacing, save_arrays
from dail.datasets.writing import Clip, frame_rate
from dail.envs.making import Recipe
from dail.robots.robot import Batch, CopyBatch, open_batch
from dail.runs.playback.video import cannot_draw, drawing_backend
from dail.sampling.rollout import rollout
from dail.sampling.workers import end_pool, worker_pool

_LINGER = 10  # successful steps, after which a task that counts any success is over
_FIELDS = ("states", "actions", "rewards", "successes")
_KEYFRAMES = 2  # as LeRobot has it: training reads single frames at random


@dataclass(frozen=True)
class Attempts:
    """Episodes of `behaviour` in groups of `lanes`, up to any `limit`, stored in `folder`.

    With `successes`, failed ones are only counted. With a `height` in pixels, they are filmed.
    """

    folder: Path
    recipe: Recipe
    spec: Spec
    behaviour: Behaviour
    seed: int
    lanes: int
    limit: int | None
    successes: bool
    height: int | None

    def kept(self, workers: int, batch: Batch | None) -> Generator[list[bool], None, None]:
        """For each group in turn, which of its attempts are kept.

        Missing groups are made in `batch`, or with none, by `workers` other processes.
        """
        if batch:
            for group, seeds in self._groups():
                if not self._file(group).exists():
                    _Maker(self, batch)(group, seeds)
                yield load_arrays(self._file(group))[1]["kept"]
            return
        with ExitStack() as stack:
            pool = worker_pool(workers)  # a missing OpenGL may crash the process that draws
            stack.callback(end_pool, pool)
            groups, waiting = self._groups(), deque()  # type: ignore[var-annotated]
            while True:
                for group, seeds in groups:
                    is_done = self._file(group).exists()
                    waiting.append(
                        (group, None if is_done else pool.submit(_work, self, group, seeds))
                    )
                    if len(waiting) > workers:
                        break
                if not waiting:
                    return
                group, job = waiting.popleft()
                try:
                    job and job.result()
                except BrokenProcessPool as error:
                    if self.height and not group:
                        raise cannot_draw(self.recipe.name, error) from error
                    raise RunError("a sampler process died; the same command carries on") from error
                yield load_arrays(self._file(group))[1]["kept"]

    def clips(self) -> Iterator[Clip]:
        """The kept episodes of the stored groups, in order."""
        for group, seeds in self._groups():
            arrays, notes = load_arrays(self._file(group))
            for lane in np.flatnonzero(notes["kept"]).tolist():
                own: dict[str, Any] = {
                    field: arrays[key] for field in _FIELDS if (key := f"{lane}.{field}") in arrays
                }
                episode = Episode(
                    **own, raw_actions=own["actions"], terminated=notes["terminated"][lane]
                )
                yield Clip(episode, seeds[lane], self._file(group, ".mp4") if self.height else None)

    def _groups(self) -> Iterator[tuple[int, list[int]]]:
        rng = stream(self.seed, "collect")
        for group in count():
            left = self.lanes if self.limit is None else self.limit - group * self.lanes
            if left <= 0:
                return
            yield group, draw_seeds(rng, min(self.lanes, left))

    def _file(self, group: int, suffix: str = ".safetensors") -> Path:
        return self.folder / f"{group:07d}{suffix}"


@dataclass
class _Maker:
    """Makes groups in `batch`, and stores them."""

    attempts: Attempts
    batch: Batch

    def __call__(self, group: int, seeds: Sequence[int]) -> None:
        own = self.attempts
        frames: list[np.ndarray] = []
        watch = (lambda: frames.append(self._picture())) if own.height else None
        linger = _LINGER * (own.successes and own.recipe.any_step)
        episodes = rollout(self.batch, own.behaviour, seeds, own.spec.step_limit, watch, linger)
        kept = [not own.successes or self._succeeded(each) for each in episodes]
        if frames and kept[0]:
            import imageio.v3 as iio

            options: dict[str, Any] = {
                "fps": frame_rate(self.batch.env),
                "output_params": ["-g", str(_KEYFRAMES), "-threads", "1"],
            }
            with replacing(own._file(group, ".mp4")) as scratch:
                iio.imwrite(scratch, frames, plugin="FFMPEG", macro_block_size=2, **options)
        arrays = {
            f"{lane}.{field}": values
            for lane, episode in enumerate(episodes)
            for field in _FIELDS
            if kept[lane] and (values := getattr(episode, field)) is not None
        }
        notes = {"kept": kept, "terminated": [each.terminated for each in episodes]}
        save_arrays(own._file(group), arrays, notes)

    def _succeeded(self, episode: Episode) -> bool:
        """As a run's table counts it: not if it started solved."""
        if episode.successes is None:
            return False
        judged = episode.successes.any() if self.attempts.recipe.any_step else episode.successes[-1]
        return bool(judged and not (episode.successes[0] and len(episode) > 1))

    def _picture(self) -> np.ndarray:
        from PIL import Image

        name, height = self.attempts.recipe.name, self.attempts.height or 0
        try:
            pixels = self.batch.env.render()
        except Exception as error:  # OpenGL's failures have no common type
            raise cannot_draw(name, error) from None
        if pixels is None:
            raise InputError(f"{name}'s render() returns no image; leave --video out")
        image = Image.fromarray(np.asarray(pixels))
        return np.asarray(
            image.resize((2 * round(image.width / image.height * height / 2), height))
        )


_worker: dict[str, Any] = {}  # a sampler process's own `_Maker`


def _work(attempts: Attempts, group: int, seeds: Sequence[int]) -> None:
    if not _worker:
        _worker["maker"] = _Maker(attempts, _open(attempts))
    _worker["maker"](group, seeds)


def _open(own: Attempts) -> Batch:
    if not own.height:
        return open_batch(own.recipe, own.lanes, own.spec)
    if backend := drawing_backend():
        os.environ["MUJOCO_GL"] = backend
    recipe = replace(own.recipe, kwargs=own.recipe.kwargs | {"render_mode": "rgb_array"})
    return CopyBatch(recipe, recipe.make(), 1, own.spec)
