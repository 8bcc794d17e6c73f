"""`dail collect`: a policy's episodes as a Minari, LeRobot or robomimic dataset.

- `minari`: the observation in its own form, with `.` for a `/` in a key. With `--video`:
  `videos/episode_N.mp4`. dail's record: `dail` in its metadata.
- `lerobot` (v3.0; needs the `lerobot` extra): every key, flattened, as `observation.state`; without
  video also as `observation.environment_state`, since LeRobot's policies need one of the two;
  statistics with quantiles, for each episode and for all. With `--video`:
  `observation.images.camera`. dail's record: `meta/dail.json`.
- `robomimic` (`PATH` ends in `.hdf5`): each key under `obs` and `next_obs`; every tenth
  demonstration is in the mask `valid`. Actions with bounds beyond 1, unless they are whole numbers,
  are scaled to [-1, 1], as robomimic needs, and kept as `actions_unscaled` too. With `--video`:
  `camera_image`, decoded from H.264. dail's record: the attribute `dail` of `data`.

The record has a `version`, the source run, its method and a checksum of its policy, the
environment, the seed, the number of `attempts`, and how many of its episodes `failed`. Each episode
has the `seed` of its reset (for LeRobot, in the record). The frame rate is `--rate`, or else comes
from the environment's `dt` or `render_fps`, or is 20. A robot with no reward gets zeros.

Inside Minari's own folder, `PATH` must be a dataset id such as `lab/push-v0`, so that Minari can
list it. An environment that is registered with a class or a function is written without its
`env_spec`, so Minari cannot recover it.

`make loaders` installs LeRobot 0.4.4 and robomimic 0.3.0 in an environment of their own, and checks
that their loaders return the numbers and pictures that were written, and that LeRobot can split,
delete, merge and append.
"""

import importlib
import logging
import os
import shutil
from collections.abc import Generator, Iterator
from contextlib import ExitStack, closing, contextmanager
from itertools import islice
from pathlib import Path
from typing import Any

from minari.dataset.minari_dataset import DATASET_ID_RE
from tqdm import tqdm

from dail.controllers.behaviours import Acting, Behaviour, Play, Uniform
from dail.controllers.stochastic import Stochastic
from dail.controllers.storage import fingerprint, script_sources
from dail.core import runs
from dail.core.data_files import noting
from dail.core.errors import InputError, RunError, unknown
from dail.core.storage import PARTIAL, VERSION, require_new
from dail.core.version import __version__
from dail.datasets import minari
from dail.datasets.writing import USUAL_RATE, Clip, Origin
from dail.envs.making import step_rate
from dail.evaluation.scores import starts_solved
from dail.runs.playback.attempts import Attempts
from dail.runs.playback.subject import Subject
from dail.runs.playback.video import cannot_render

log = logging.getLogger(__name__)

WRITERS = {"minari": "minari", "lerobot": "lerobot_writer", "robomimic": "robomimic_writer"}
_HOPELESS = 100  # attempts for each success


def collect(
    subject: Subject,
    out: Path,
    episodes: int,
    seed: int,
    workers: int,
    noise: float,
    play: bool,
    *,
    format: str = "minari",
    successes: bool = False,
    video_height: int | None = None,
    rate: float | None = None,
    accept_changes: bool = False,
    record: dict[str, Any] | None = None,
) -> int:
    """Record `episodes` and return their steps. A stochastic policy samples its actions.

    With `successes`, it goes on until that many have succeeded. With a `video_height` in pixels,
    they are filmed. `rate` is the steps in a second, for an environment that does not say. What the
    dataset says of its making is also put into `record`.
    """
    require_new(out)
    if format not in WRITERS:
        raise unknown("format", format, WRITERS)
    if format == "robomimic" and out.suffix.lower() not in (".hdf5", ".h5"):
        raise InputError(f"robomimic's format is one file; use --out {out.with_suffix('.hdf5')}")
    writer = importlib.import_module(f"dail.datasets.{WRITERS[format]}")
    task = _dataset_name(out) if format == "minari" else _task_name(subject)
    behaviour = _behaviour(subject, noise, play)
    record = {} if record is None else record
    record |= {"source": subject.folder.name}
    record |= {
        "method": "play" if play else subject.method,
        "policy": fingerprint(subject.controller),
    }
    record |= {
        "env": subject.recipe.name,
        "kwargs": runs.portable({"env": subject.recipe.name, "kwargs": subject.recipe.kwargs})[
            "kwargs"
        ],
    }
    record |= {"seed": seed, "noise": noise, "only_successes": successes, "episodes": episodes}

    with ExitStack() as opened:
        opened.enter_context(runs.reserved(out.with_name(PARTIAL + out.name)))
        files = opened.enter_context(noting(Path(subject.recipe.folder)))
        running = opened.enter_context(ExitStack())
        sampler = running.enter_context(subject.sampler(workers))
        env = sampler.robot.env
        script_sources(subject.controller)  # which notes the files that its module reads
        if video_height and "rgb_array" not in (env.metadata.get("render_modes") or ()):
            raise cannot_render(subject)
        is_holding = successes and starts_solved(sampler)
        rate = rate or step_rate(env)
        if not rate and (format == "lerobot" or video_height):
            log.warning(
                "note: %s has no `dt` and no render_fps, so it is written as %d steps a second; "
                "--rate gives the real number",
                subject.recipe.name,
                USUAL_RATE,
            )
        rate = rate or USUAL_RATE
        lanes = 1 if video_height else sampler.robot.lanes
        robot = sampler.robot if workers == 1 and not video_height else None
        if robot is None:  # other processes step it, and a real robot can be open only once
            running.close()
        identity = {"command": "collect", "height": video_height, "copies": lanes, **record}
        record |= {"version": VERSION, "dail": __version__}
        making = runs.Making(identity, subject.sources, files, accept_changes)
        with _unfinished(out, making) as folder:
            limit = None if successes else episodes
            given = subject.recipe, sampler.spec, behaviour, seed, lanes, limit, successes
            attempts = Attempts(folder, *given, is_holding, video_height, rate)
            record |= {
                "attempts": _attempt(attempts.kept(workers, robot), episodes, subject),
                "steps": 0,
                "failed": None,
            }

            def counted() -> Iterator[Clip]:
                for clip in islice(attempts.clips(), episodes):
                    record["steps"] += len(clip.episode)
                    if (flags := clip.episode.successes) is not None:
                        won = flags.any() if subject.recipe.any_step else flags[-1]
                        record["failed"] = (record["failed"] or 0) + (not won)
                    yield clip

            whole = folder / "whole" / out.name
            shutil.rmtree(whole.parent, ignore_errors=True)  # of a run that was killed here
            (whole.parent if format == "robomimic" else whole).mkdir(parents=True)
            writer.write_clips(whole, Origin(env, sampler.spec, task, record, rate), counted())
            require_new(out)
            whole.replace(out)
    return record["steps"]


def _behaviour(subject: Subject, noise: float, play: bool) -> Behaviour:
    spec, controller = subject.spec, subject.controller
    if noise < 0 or (noise and spec.choices):
        raise InputError("--noise must be 0 or more, and needs continuous actions")
    if play:
        return Uniform(1, spec.choices) if spec.choices else Play(spec.action_dim)
    return (
        controller
        if isinstance(controller, Stochastic) and not noise
        else Acting(controller, noise)
    )


def _attempt(groups: Generator[list[bool], None, None], wanted: int, subject: Subject) -> int:
    """How many attempts it takes to keep `wanted` episodes."""
    tried = kept = 0
    with (
        closing(groups),
        tqdm(total=wanted, unit="episode", disable=None) as bar,
    ):
        for is_kept in (flag for group in groups for flag in group):
            tried = tried + 1
            kept = kept + is_kept
            bar.set_postfix(attempts=tried, refresh=False)
            bar.update(is_kept)
            if kept == wanted:
                break
            if tried >= _HOPELESS * (1 + kept):
                raise RunError(
                    f"only {kept} of {tried} attempts succeeded, if {subject.recipe.name} reports "
                    "success at all; see `dail evaluate`, or leave --successes out"
                )
    return tried


@contextmanager
def _unfinished(out: Path, making: runs.Making) -> Iterator[Path]:
    """A hidden folder beside `out`, from which the same command carries on after any failure.

    It is removed once the dataset is whole, or if it holds no episode.
    """
    folder = out.with_name(PARTIAL + out.name)
    try:
        runs.check_owner(folder, making)
    except InputError as error:
        raise InputError(f"{error}, or remove that unfinished folder") from None
    is_over = False
    try:
        with runs.claim(folder, making, {}):
            try:
                yield folder
                is_over = True
            except OSError as error:
                error.filename = str(out) if error.errno else None
                raise
            finally:
                shutil.rmtree(folder / "whole", ignore_errors=True)
                is_over = is_over or not any(folder.glob("[!.]*.safetensors"))
    finally:
        if is_over:
            shutil.rmtree(folder)


def _task_name(subject: Subject) -> str:
    return str(subject.recipe.kwargs.get("task", subject.recipe.name))


def _dataset_name(out: Path) -> str:
    """Under Minari's own folder, a dataset's path is its id, and a wrong one breaks every list."""
    root = Path(os.environ.get("MINARI_DATASETS_PATH") or Path.home() / ".minari" / "datasets")
    if not out.resolve().is_relative_to(root.resolve()):
        return out.name
    name = out.resolve().relative_to(root.resolve()).as_posix()
    valid = minari.dataset_id(name)
    if name != valid:
        raise InputError(
            f"{out} lies in Minari's folder, where a name must be a dataset id; "
            f"use --out {root / valid}"
        )
    if "data" in name.split("/") or not DATASET_ID_RE.fullmatch(name):
        raise InputError(f"Minari could not list {name}; use --out {root / valid.split('/')[-1]}")
    return name
