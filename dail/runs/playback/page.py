"""`dail report --html`: a run's page, with a success and a failure filmed for it."""

import itertools
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from dail.controllers.behaviours import Acting
from dail.core import runs
from dail.core.errors import InputError, RunError
from dail.core.seeding import draw_seeds, stream
from dail.core.storage import read_json, require_new, write_bytes
from dail.envs import DRIVER
from dail.evaluation.page import run_page
from dail.evaluation.scores import starts_solved
from dail.runs.playback.subject import Subject
from dail.runs.playback.video import film_scenes
from dail.runs.transfer.copies import COPIES
from dail.sampling.rollout import rollout

_SUCCESS, _FAILURE, _UNJUDGED = "A success", "A failure", "An episode"


def write_page(folder: Path, out: Path | None) -> Path:
    """Write the page of the run in `folder` to a new file, and return its name."""
    if not (folder / runs.RESULTS).is_file():
        raise InputError(
            f"{folder} is not a finished run; --html takes the --out of one transfer or training"
        )
    if out is None:
        names = (f"report-{n}.html" if n > 1 else "report.html" for n in itertools.count(1))
        out = next(folder / name for name in names if not (folder / name).exists())
    require_new(out)
    results = read_json(folder / runs.RESULTS)
    try:
        clips = _clips(folder, results)
        missing = [] if _UNJUDGED in clips else sorted({_SUCCESS, _FAILURE} - set(clips))
        note = " ".join(f"{each} did not occur." for each in missing)
    except (InputError, RunError) as error:
        clips, note = {}, f"No clips: {error}."
    picture = folder / "paths.png"
    paths = picture.read_bytes() if picture.is_file() else None
    write_bytes(out, run_page(results, paths, clips, note).encode(errors="replace"))
    return out


def _clips(folder: Path, results: Mapping[str, Any]) -> dict[str, bytes]:
    """MP4s by their captions. A report never opens a robot that may be real."""
    domain = "expert" if results["chosen"] == "expert" else "learner"
    recipe = runs.stored(folder, "recipes", {}).get(domain)
    verdict = runs.stored(folder, COPIES, {}).get(domain, "separate")
    if not recipe or results["chosen"] not in results["success"]:
        raise InputError("this run scored no episode of its policy")
    if recipe["name"] == DRIVER or runs.stored(folder, "copies", 1) == 1 or verdict != "separate":
        raise InputError("this robot may be real; `dail evaluate --video` moves it, and films")
    subject = Subject.of(folder, refuses_changes=True)
    clips = {}
    with tempfile.TemporaryDirectory() as scratch:
        for caption, seed in _scenes(subject, results).items():
            film_scenes([subject], path := Path(scratch, f"{seed}.mp4"), [seed])
            clips[caption] = path.read_bytes()
    return clips


def _scenes(subject: Subject, results: Mapping[str, Any]) -> dict[str, int]:
    """The seed of the table's first success, and of its first failure, if it has them."""
    row = results["success"][subject.method]
    seeds = draw_seeds(stream(results["seed"], "evaluation"), row["episodes"])
    if row["rate"] is None:
        return {_UNJUDGED: seeds[0]}
    found: dict[str, int] = {}
    with subject.sampler() as sampler:
        holds_on = starts_solved(sampler)  # otherwise the table leaves out such starts
        robot, limit = sampler.robot, subject.spec.step_limit
        while seeds and len(found) < 1 + (0 < row["rate"] < 1):
            group, seeds = seeds[: robot.lanes], seeds[robot.lanes :]
            episodes = rollout(
                robot, Acting(subject.controller), group, limit, None, sampler.any_step
            )
            for seed, each in zip(group, episodes, strict=True):
                flags = [False] if each.successes is None else each.successes
                if not flags[0] or holds_on:
                    found.setdefault(_SUCCESS if flags[-1] else _FAILURE, seed)
    return dict(sorted(found.items(), reverse=True))
