"""Filming a policy; for a transfer, beside its expert."""

import os
import sys
from concurrent.futures.process import BrokenProcessPool
from dataclasses import replace
from pathlib import Path

import numpy as np

from dail.core import runs
from dail.core.errors import InputError
from dail.core.seeding import draw_seeds, stream
from dail.core.storage import replacing, require_new
from dail.envs.batch import CopyBatch
from dail.pipeline.stored import Subject
from dail.policies.behaviours import Acting
from dail.policies.policy import policy_file
from dail.sampling.rollout import rollout
from dail.sampling.workers import end_pool, worker_pool

_HEIGHT = 288
_FRAMES_PER_SECOND = 25


def film(subject: Subject, path: Path, episodes: int, seed: int) -> None:
    """Write `episodes` episodes to a new .gif or .mp4 at `path`."""
    if path.suffix.lower() not in (".gif", ".mp4"):
        raise InputError(f"--video must end in .gif or .mp4, not {path.name}")
    require_new(path)
    subjects = [subject]
    if subject.method != "expert" and _has_live_expert(subject.folder):
        subjects.insert(0, Subject.of(subject.folder, "expert"))
    undeclared = [each for each in subjects if not _declares_pictures(each)]
    seeds = draw_seeds(stream(seed, "evaluation"), episodes)
    backend = drawing_backend()
    # In a process of its own: a missing OpenGL may crash it, and MUJOCO_GL is read at import.
    pool = worker_pool(1)
    try:
        pool.submit(_film, subjects, seeds, path, backend).result()
    except (BrokenProcessPool, _CannotDraw) as error:
        if undeclared:
            raise cannot_render(undeclared[0]) from error
        raise cannot_draw(subject.recipe.name, error) from error
    finally:
        end_pool(pool)


def drawing_backend() -> str | None:
    """What MUJOCO_GL should be in a process that draws; None for MuJoCo's own choice."""
    has_no_screen = sys.platform == "linux" and not os.environ.get("DISPLAY")
    return os.environ.get("MUJOCO_GL") or ("egl" if has_no_screen else None)


def cannot_draw(name: str, error: BaseException) -> InputError:
    """The error for an environment whose OpenGL fails."""
    return InputError(
        f"cannot draw {name} ({str(error)[:200]}). Without a screen, install EGL or "
        "OSMesa (on Debian: libegl1 or libosmesa6) and set MUJOCO_GL=egl or MUJOCO_GL=osmesa"
    )


def _has_live_expert(folder: Path) -> bool:
    return runs.read_run(folder)["recipes"]["expert"] and policy_file(folder, "expert").exists()


def _declares_pictures(subject: Subject) -> bool:
    with subject.sampler() as sampler:
        return "rgb_array" in (sampler.batch.env.metadata.get("render_modes") or ())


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


def _film(subjects: list[Subject], seeds: list[int], path: Path, backend: str | None) -> None:
    import imageio.v3 as iio

    if backend:
        os.environ["MUJOCO_GL"] = backend
    try:
        clips = [_clips(subject, seeds) for subject in subjects]
    except _NoPicture as error:
        raise cannot_render(error.args[0]) from None
    except Exception as error:  # OpenGL's failures have no common type
        raise _CannotDraw(str(error)[:200]) from None
    frames = [
        np.hstack([clip[min(index, len(clip) - 1)] for clip in together])
        for together in zip(*clips, strict=True)
        for index in range(max(map(len, together)) + 5)
    ]
    gif = {"duration": 1000 / _FRAMES_PER_SECOND, "loop": 0}
    options = gif if path.suffix.lower() == ".gif" else {"fps": _FRAMES_PER_SECOND}
    with replacing(path) as scratch:
        iio.imwrite(scratch, np.stack(frames), **options)


def _clips(subject: Subject, seeds: list[int]) -> list[list[np.ndarray]]:
    from PIL import Image, ImageDraw

    recipe = replace(subject.recipe, kwargs=subject.recipe.kwargs | {"render_mode": "rgb_array"})
    batch = CopyBatch(recipe, recipe.make(), 1, subject.spec)
    label = "expert" if subject.method == "expert" else f"learner ({subject.method})"
    clips: list[list[np.ndarray]] = []

    def capture() -> None:
        try:
            pixels = batch.env.render()
        except NotImplementedError:
            pixels = None
        if pixels is None:
            raise _NoPicture(subject)
        image = Image.fromarray(np.asarray(pixels))
        image = image.resize((round(image.width / image.height * _HEIGHT / 16) * 16, _HEIGHT))
        ImageDraw.Draw(image).text(
            (8, 6), label, "white", font_size=15, stroke_width=2, stroke_fill="black"
        )
        clips[-1].append(np.asarray(image))

    for seed in seeds:
        clips.append([])
        rollout(
            batch,
            Acting(subject.controller),
            [seed],
            batch.spec.step_limit,
            capture,
            recipe.any_step,
        )
    batch.close()
    return clips
