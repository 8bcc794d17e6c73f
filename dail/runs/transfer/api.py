"""`dail.transfer`: from a scenario and settings to a prepared run, which is then carried out."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from dail.config import Settings
from dail.controllers.scripted import Scripted
from dail.core import runs
from dail.core.data_files import noting
from dail.core.errors import InputError
from dail.core.settings import validate
from dail.core.stages import Stages
from dail.experts.loading import named_policy
from dail.runs.training import with_copies
from dail.runs.transfer import reuse
from dail.runs.transfer.framing import posed, settle_frame
from dail.runs.transfer.plan import check_methods, make_plan, settings_for
from dail.runs.transfer.run import TransferRun
from dail.runs.transfer.watching import watched
from dail.scenarios.domains import blaming, open_domains
from dail.scenarios.file import load_scenario


def transfer(
    scenario: str | Path,
    out: str | Path | None = None,
    *,
    method: str | Sequence[str] = (),
    alignment: str | Path | None = None,
    task: str | None = None,
    arm: str | None = None,
    same_expert: str | Path | None = None,
    policy: str | Path | None = None,
    normalizer: str | Path | None = None,
    **settings: Any,
) -> dict[str, Any]:
    """Run every stage that `out` does not hold yet, and return what `results.json` holds.

    - `scenario`: a built-in name, or a TOML file.
    - `out`: the run folder; by default `runs/SCENARIO-seedN`.
    - `method`: one name or several; by default the scenario's own, or all that apply.
    - `alignment`: a finished run on the same learner, whose tracker is used with no more play.
    - `task`, `arm`: in place of those of a scenario that names a suite.
    - `same_expert`: a finished run whose expert's episodes and score are taken over, if this run
      would only repeat them.
    - `policy`, `normalizer`: files in place of the scenario's expert.
    - `settings`: those of `dail transfer --help`, such as `seed=1`, `learner_steps=4000` and
      `tracker={"history": 6}`. Without `episodes`, a row is scored until its rate is known well.

    In the result, `chosen` names a method, and `success[chosen]` has its `rate` and
    `mean_return`. Where there is no success, `of_expert` is its share of the expert's return.
    `diagnosis["warnings"]` lists what may have gone wrong.
    """
    started = time.monotonic()
    settings |= {"task": task, "arm": arm, "policy": policy, "normalizer": normalizer}
    with prepared(scenario, out, method=method, alignment=alignment, **settings) as run:
        if not run.is_finished():
            run.carry_out(started, Path(same_expert) if same_expert else None)
        runs.adopt(run.folder, run.making)
        return run.stored_results()


def run_folder(out: str | Path | None, title: str, seed: int) -> Path:
    """`out`, or the default for the scenario with this `title`."""
    return Path(out or f"runs/{title}-seed{seed}")


def is_finished(scenario: str, out: Path, **arguments: Any) -> bool:
    """Whether `transfer` would have nothing left to do. Refuses what `transfer` would refuse."""
    arguments.pop("same_expert", None)
    with prepared(scenario, out, **arguments) as run:
        return run.is_finished()


@contextmanager
def prepared(
    scenario: str | Path,
    out: str | Path | None = None,
    *,
    method: str | Sequence[str] = (),
    alignment: str | Path | None = None,
    task: str | None = None,
    arm: str | None = None,
    policy: str | Path | None = None,
    normalizer: str | Path | None = None,
    **overrides: Any,
) -> Iterator[TransferRun]:
    """The run for these arguments of `transfer`, with its domains open and nothing written yet."""
    asked = [method] if isinstance(method, str) else list(method or ())
    check_methods(asked)
    settings = validate(Settings, overrides)
    loaded = load_scenario(scenario, task, arm, policy, normalizer)
    asked = asked or list(loaded.methods)
    with blaming(loaded):
        check_methods(asked)
    folder = run_folder(out, loaded.title, settings.seed)
    source = Path(alignment).resolve() if alignment else None
    settings = with_copies(settings, folder, source)
    first_release = runs.is_first_release(folder) or runs.is_first_release(source)
    processes = settings.workers, settings.spare_cores
    with (
        runs.reserved(folder),
        noting(loaded.path.parent) as files,
        open_domains(loaded, settings.copies, first_release, *processes) as (expert, learner),
    ):
        if settings.retrain and not expert.recipe:
            raise InputError("--retrain needs an `env` under [expert] to train in")
        named = None if settings.retrain else named_policy(loaded, expert)
        expert, named = watched(expert, named, settings.seed, folder)
        frame_notes: list[str] = []
        if learner.recipe and learner.recipe.cameras:
            from dail.runs.transfer.cameras import settle_cameras  # it needs OpenCV

            learner = settle_cameras(loaded, learner, settings.seed, folder, source)
        if loaded.learner.frame == "auto":
            learner, frame_notes = settle_frame(folder, expert, learner, settings)
        if source:
            reuse.check_reusable(source, expert, learner)
        with blaming(loaded):
            seen = posed(expert, learner, settings, Stages(folder), keep=False)
        own = settings_for(learner, settings)
        plan = make_plan(asked, (expert, learner), seen, own, source, isinstance(named, Scripted))
        run = TransferRun(
            scenario=loaded,
            folder=folder,
            settings=settings,
            expert=expert,
            learner=learner,
            named=named,
            source=source,
            plan=plan,
            frame_notes=frame_notes,
            asked=asked,
            files=files,
        )
        run.changes()
        yield run
