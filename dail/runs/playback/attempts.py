"""The attempts of `dail collect`. Each group is stored once it is over, so none is made twice."""

from collections.abc import Generator, Iterator, Sequence
from concurrent.futures.process import BrokenProcessPool
from dataclasses import dataclass
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np

from dail.controllers.behaviours import Behaviour
from dail.core.episodes import Episode
from dail.core.errors import InputError, RunError
from dail.core.processes import PerProcess, ProcessPool
from dail.core.seeding import draw_seeds, stream
from dail.core.specs import Spec
from dail.core.storage import load_arrays, replacing, save_arrays
from dail.datasets.writing import Clip
from dail.envs.making import Recipe
from dail.robots.robot import Robot
from dail.runs.playback.video import cannot_draw, drawing_robot
from dail.sampling.rollout import rollout

_LINGER = 10  # successful steps, after which a task that counts any success is over
_FIELDS = ("states", "actions", "rewards", "successes")
_KEYFRAMES = 2  # as LeRobot has it: training reads single frames at random


@dataclass(frozen=True)
class Attempts:
    """Episodes of `behaviour` in groups of `lanes`, up to any `limit`, stored in `folder`.

    With `successes`, failed ones are only counted. If the task `is_holding`, episodes that start
    solved count. With a `height` in pixels, they are filmed, at `rate` frames a second.
    """

    folder: Path
    recipe: Recipe
    spec: Spec
    behaviour: Behaviour
    seed: int
    lanes: int
    limit: int | None
    successes: bool
    is_holding: bool
    height: int | None
    rate: float

    def kept(self, workers: int, robot: Robot | None) -> Generator[list[bool], None, None]:
        """For each group in turn, which of its attempts are kept.

        Missing groups are made on `robot`, or with none, by `workers` other processes.
        """
        own = PerProcess(robot, self._open)
        jobs = (partial(self._group, own, *each) for each in self._groups())
        if robot:
            yield from (job() for job in jobs)
            return
        with ProcessPool(workers) as pool:  # a missing OpenGL may crash the process that draws
            try:
                yield from pool.map(jobs)
            except BrokenProcessPool as error:
                if self.height and not self._file(0).exists():
                    raise cannot_draw(self.recipe.name, error) from error
                raise RunError("a sampler process died; the same command carries on") from error

    def _group(self, robot: PerProcess, group: int, seeds: Sequence[int]) -> list[bool]:
        if not self._file(group).exists():
            _Maker(self, robot.value)(group, seeds)
        return load_arrays(self._file(group))[1]["kept"]

    def _open(self) -> Robot:
        if self.height:
            return drawing_robot(self.recipe, self.spec)
        return self.recipe.robot(self.lanes, self.spec)

    def clips(self) -> Iterator[Clip]:
        """The kept episodes of the stored groups, in order."""
        for group, seeds in self._groups():
            arrays, notes = load_arrays(self._file(group))
            for lane in np.flatnonzero(notes["kept"]).tolist():
                own: dict[str, Any] = {
                    field: arrays[key] for field in _FIELDS if (key := f"{lane}.{field}") in arrays
                }
                own["rewards"] = np.nan_to_num(own["rewards"])  # a robot may have none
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
    """Makes groups on `robot`, and stores them."""

    attempts: Attempts
    robot: Robot

    def __call__(self, group: int, seeds: Sequence[int]) -> None:
        own = self.attempts
        frames: list[np.ndarray] = []
        watch = (lambda: frames.append(self._picture())) if own.height else None
        linger = _LINGER * (own.successes and own.recipe.any_step)
        episodes = rollout(self.robot, own.behaviour, seeds, own.spec.step_limit, watch, linger)
        kept = [not own.successes or self._succeeded(each) for each in episodes]
        if frames and kept[0]:
            import imageio.v3 as iio

            options: dict[str, Any] = {
                "fps": own.rate,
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
        return bool(judged and (self.attempts.is_holding or not episode.successes[0]))

    def _picture(self) -> np.ndarray:
        from PIL import Image

        name = self.attempts.recipe.name
        height = self.attempts.height or 0
        try:
            pixels = self.robot.env.render()
        except Exception as error:  # OpenGL's failures have no common type
            raise cannot_draw(name, error) from None
        if pixels is None:
            raise InputError(f"{name}'s render() returns no image; leave --video out")
        image = Image.fromarray(np.asarray(pixels))
        return np.asarray(
            image.resize((2 * round(image.width / image.height * height / 2), height))
        )
