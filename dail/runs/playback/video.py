"""Filming a policy; for a transfer, beside its expert."""

import logging
import os
import sys
from concurrent.futures import Future
from concurrent.futures.process import BrokenProcessPool
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageDraw

from dail.controllers.behaviours import Acting
from dail.core import runs
from dail.core.errors import InputError
from dail.core.folders import policy_file
from dail.core.processes import ProcessPool, wait_for
from dail.core.seeding import draw_seeds, stream
from dail.core.specs import Spec
from dail.core.storage import replacing, require_new
from dail.datasets.writing import USUAL_RATE
from dail.envs.making import Recipe, is_simulation, step_rate
from dail.robots.careful import CarefulRobot
from dail.robots.robot import Robot
from dail.runs.playback.subject import Subject
from dail.sampling.rollout import rollout

log = logging.getLogger(__name__)
FILMED = 4  # episodes, at most
_HEIGHT = 288
_SHORTEST_FRAME = 20  # milliseconds; browsers show a shorter frame of a GIF for 100


def check_format(path: Path) -> None:
    """Refuse a name that `film` cannot write to."""
    if path.suffix.lower() not in (".gif", ".mp4"):
        raise InputError(f"--video must end in .gif or .mp4, not {path.name}")


def film_transfer(folder: Path, path: Path, seed: int) -> None:
    """`film` the transfer in `folder`. That has succeeded, so a failure to draw only warns."""
    if path.exists():
        log.info("%s is there already, and is kept", path)
        return
    try:
        film(Subject.of(folder), path, FILMED, seed)
    except InputError as error:
        log.warning("warning: no video: %s", " ".join(str(error).split()))


def film(subject: Subject, path: Path, episodes: int, seed: int) -> None:
    """Write `episodes` episodes to a new .gif or .mp4 at `path`."""
    check_format(path)
    require_new(path)
    subjects = [subject]
    if subject.method != "expert" and _has_live_expert(subject.folder):
        subjects.insert(0, Subject.of(subject.folder, "expert"))
    film_scenes(subjects, path, draw_seeds(stream(seed, "evaluation"), episodes))


def film_scenes(subjects: list[Subject], path: Path, seeds: list[int]) -> None:
    """As `film`, with the `subjects` side by side in the scenes that these `seeds` reset to."""
    declares, simulated, rates = zip(*map(_facts, subjects), strict=True)
    # In processes of their own: a missing OpenGL may crash one, and MUJOCO_GL is read at import.
    pool = ProcessPool(len(subjects))
    try:
        jobs: list[Future] = []
        for each in subjects:
            jobs.append(pool.submit(partial(_film, each, seeds)))
            if len(jobs) == len(subjects) or not all(simulated):  # real robots move in turn
                wait_for(jobs, "filming")
        clips = [job.result() for job in jobs]
    except (BrokenProcessPool, _CannotDraw) as error:
        if not all(declares):
            raise cannot_render(subjects[declares.index(False)]) from error
        raise cannot_draw(subjects[-1].recipe.name, error) from error
    finally:
        pool.close()
    _write(clips, rates[-1] or USUAL_RATE, path)


def drawing_robot(recipe: Recipe, spec: Spec) -> Robot:
    """One copy of the environment, which can `render`. Call it in a process of its own."""
    if sys.platform == "linux" and not (os.environ.get("DISPLAY") or os.environ.get("MUJOCO_GL")):
        os.environ["MUJOCO_GL"] = "egl"
    env = recipe.make(render_mode="rgb_array")
    robot = CarefulRobot(recipe.name, env, spec, care=recipe.care(env))
    robot.is_simulation = is_simulation(recipe, env)
    return robot


def cannot_draw(name: str, error: BaseException) -> InputError:
    """The error for an environment whose OpenGL fails."""
    return InputError(
        f"cannot draw {name} ({str(error)[:200]}). Without a screen, install EGL or "
        "OSMesa (on Debian: libegl1 or libosmesa6) and set MUJOCO_GL=egl or MUJOCO_GL=osmesa"
    )


def _has_live_expert(folder: Path) -> bool:
    return runs.read_run(folder)["recipes"]["expert"] and policy_file(folder, "expert").exists()


def _facts(subject: Subject) -> tuple[bool, bool, float | None]:
    """Whether its environment declares pictures, may be open beside another; and its rate."""
    with closing(subject.recipe.make()) as env:
        modes = env.metadata.get("render_modes") or ()
        return "rgb_array" in modes, is_simulation(subject.recipe, env), step_rate(env)


def cannot_render(subject: Subject) -> InputError:
    """The error for an environment that offers no pictures."""
    return InputError(
        f'{subject.recipe.name} cannot render: --video needs "rgb_array" among its '
        "metadata's render_modes, and a render() that returns an image. Leave --video out"
    )


class _CannotDraw(Exception):
    pass


class _NoPicture(Exception):
    pass


def _film(subject: Subject, seeds: list[int]) -> list[list[np.ndarray]]:
    try:
        return _clips(subject, seeds)
    except _NoPicture as error:
        raise cannot_render(error.args[0]) from None
    except Exception as error:  # OpenGL's failures have no common type
        raise _CannotDraw(str(error)[:200]) from None


def _write(clips: list[list[list[np.ndarray]]], rate: float, path: Path) -> None:
    """`clips` has each subject's episodes. The subjects stand side by side, step for step."""
    import imageio.v3 as iio

    frames = [
        np.hstack([clip[min(index, len(clip) - 1)] for clip in together])
        for together in zip(*clips, strict=True)
        for index in range(max(map(len, together)) + 5)
    ]
    with replacing(path) as scratch:
        if path.suffix.lower() != ".gif":
            iio.imwrite(scratch, np.stack(frames), fps=rate)
            return
        # One palette for all frames: finding one for each took longer than drawing them.
        palette = Image.fromarray(np.vstack(frames[:: len(frames) // 8 + 1])).quantize()
        first, *rest = (
            Image.fromarray(each).quantize(palette=palette, dither=Image.Dither.NONE)
            for each in frames
        )
        pace: dict[str, Any] = {"duration": max(1000 / rate, _SHORTEST_FRAME), "loop": 0}
        first.save(scratch, save_all=True, append_images=rest, optimize=False, **pace)


def _clips(subject: Subject, seeds: list[int]) -> list[list[np.ndarray]]:
    robot = drawing_robot(subject.recipe, subject.spec)
    name = "expert" if subject.method == "expert" else f"learner ({subject.method})"
    label = Image.new("RGBA", (_HEIGHT, 32))
    ImageDraw.Draw(label).text(
        (8, 6), name, "white", font_size=15, stroke_width=2, stroke_fill="black"
    )
    clips: list[list[np.ndarray]] = []

    def capture() -> None:
        try:
            pixels = robot.env.render()
        except NotImplementedError:
            pixels = None
        if pixels is None:
            raise _NoPicture(subject)
        image = Image.fromarray(np.asarray(pixels))
        size = round(image.width / image.height * _HEIGHT / 16) * 16, _HEIGHT
        image = image.resize(size, Image.Resampling.BILINEAR)
        image.paste(label, mask=label)
        clips[-1].append(np.asarray(image))

    behaviour = Acting(subject.controller)
    for seed in seeds:
        clips.append([])
        rollout(robot, behaviour, [seed], subject.spec.step_limit, capture, subject.recipe.any_step)
    robot.close()
    return clips
