"""Each command's arguments, and the few lines that hand them to the library."""

import atexit
import contextlib
import ctypes
import json
import os
import sys
import tomllib
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field
from tyro.conf import Positional, UseAppendAction, arg

from dail.config import Settings, TrainSettings
from dail.core.errors import InputError
from dail.core.settings import Count, Episodes, Group, Natural, Processes
from dail.evaluation.tables import results_text, success_table

# `--flag a b` and `--flag a --flag b` mean the same.
Repeated = Annotated[list[list[str]], UseAppendAction, arg(metavar="NAME ...")]
Pairs = Annotated[list[list[str]], UseAppendAction, arg(metavar="KEY=VALUE ...")]
Scenario = Annotated[Positional[str], arg(metavar="SCENARIO")]
Json = Annotated[bool, arg(name="json")]


def _flat(groups: Iterable[list[str]]) -> list[str]:
    return [item for group in groups for item in group]


def _toml(groups: Iterable[list[str]], flag: str) -> dict[str, Any]:
    try:
        return tomllib.loads("\n".join(_flat(groups)))
    except tomllib.TOMLDecodeError as error:
        raise InputError(
            f"{flag} takes KEY=VALUE with a TOML value, as in links=3 or 'name=\"a\"' ({error})"
        ) from error


def _print_fields(fields: dict[str, Any], as_json: bool) -> None:
    lines = (f"{key}: {value}" for key, value in fields.items())
    print(json.dumps(fields) if as_json else "\n".join(lines))


@contextlib.contextmanager
def _only_our_output() -> Iterator[None]:
    """Whatever environments and libraries print goes to standard error, from C too."""
    sys.stdout.flush()
    terminal = os.dup(1)
    os.dup2(2, 1)
    try:
        with contextlib.redirect_stdout(sys.stderr):
            yield
    finally:
        if os.name == "posix":
            ctypes.CDLL(None).fflush(None)  # or C would print what it has buffered at exit
        os.dup2(terminal, 1)
        os.close(terminal)
        atexit.register(_divert_for_good)  # it runs before what a simulator has registered


def _divert_for_good() -> None:
    with contextlib.suppress(OSError, ValueError):  # the reader of a pipe may have gone
        sys.stdout.flush()
        os.dup2(2, 1)


class _TransferArguments(Group):
    scenario: Scenario
    """A built-in name or a TOML file."""
    method: Repeated = []
    """Any of shadow, direct, replay, anchored, gama and grounded. Default: all that apply."""
    out: Path | None = None
    """The run folder. Default: runs/SCENARIO-seedN."""
    alignment: Path | None = None
    """A finished transfer to the same learner robot, reused with no new learner steps."""
    task: str | None = None
    """For a scenario that names a suite: the task, in place of the file's own."""
    arm: str | None = None
    """The same for the learner's arm."""
    policy: Path | None = None
    """Your own expert, in place of the scenario's: a run folder, a .zip or an .onnx."""
    normalizer: Path | None = None
    """The vecnormalize.pkl of that .zip."""


class Transfer(Settings, _TransferArguments):
    copies: Processes | None = None  # type: ignore[assignment]
    """Copies of the environment that each sampler steps in turn. Use 1 for a real robot.
    Default: as the run had; 8 in a new one."""
    spare_cores: Annotated[int, Field(ge=0, le=64)] | None = None  # type: ignore[assignment]
    """Other processes that may share the work, on dail's and Gymnasium's own simulations. They
    change no result. Default: one for each other core, up to three."""
    video: Path | None = None
    """A .gif or .mp4 to write, with expert and learner side by side. One that exists is kept."""

    def run(self) -> None:
        from dail.core.parallel import usable_cores
        from dail.pipeline.video import filming_afterwards

        settings = self.model_dump(exclude={"method", "video"}, exclude_none=True)
        settings.setdefault("spare_cores", min(usable_cores() - 1, 3))
        with contextlib.ExitStack() as stack:
            with _only_our_output():
                film = self.video and stack.enter_context(filming_afterwards(self.video, self.seed))
                from dail.pipeline.transfer import run_folder, transfer

                results = transfer(method=_flat(self.method), **settings)
            print(results_text(results))
            if film:
                with _only_our_output():
                    film(run_folder(self.out, results["scenario"], self.seed))


class Scenarios(Group):
    def run(self) -> None:
        from dail.scenarios.file import built_in

        for scenario in built_in():
            also = f" (also {', '.join(scenario.aliases)})" if scenario.aliases else ""
            print(f"{scenario.name:<22}{scenario.description}{also}")


class Describe(Group):
    env: Annotated[Positional[str], arg(metavar="ENV")]
    """A Gymnasium id; module:Id imports the module first."""
    kwargs: Pairs = []
    """Keyword arguments for the environment, as in links=3."""
    steps: Annotated[int, Field(ge=300)] = 1500
    """Steps of random play. About as many follow, to try the gripper and touch objects."""
    seed: Natural = 0
    """Decides the play."""

    def run(self) -> None:
        from dail.envs.making import Recipe
        from dail.pipeline.describe import draft_table

        recipe = Recipe(self.env, _toml(self.kwargs, "--kwargs"), str(Path.cwd()))
        with _only_our_output():
            table = draft_table(recipe, self.steps, self.seed)
        print(table)


class Check(Group):
    scenario: Scenario
    """A built-in name or a TOML file."""
    steps: Natural = 200
    """Steps of random play in each domain, to compare them. With 0, each takes a single step."""

    def run(self) -> None:
        from dail.pipeline.check import check
        from dail.scenarios.file import load_scenario

        with _only_our_output():
            lines = check(load_scenario(self.scenario), self.steps)
        print(*lines, "ok", sep="\n")


class _TrainArguments(Group):
    env: Annotated[Positional[str], arg(metavar="ENV")]
    """A Gymnasium id; module:Id imports the module first."""
    out: Path
    """The run folder."""
    kwargs: Pairs = []
    """Keyword arguments for the environment, as in links=3."""
    recordings: Annotated[list[Path], arg(metavar="PATH ...")] = []
    """Episodes with rewards, for --algo opposd."""


class Train(TrainSettings, _TrainArguments):
    copies: Processes | None = None  # type: ignore[assignment]
    """Copies of the environment that each sampler steps in turn. Use 1 for a real robot.
    Default: as the run had; 8 in a new one."""

    def run(self) -> None:
        from dail.envs.making import Recipe
        from dail.pipeline.train import train_expert

        settings = TrainSettings(
            **self.model_dump(include=set(TrainSettings.model_fields), exclude_defaults=True)
        )
        recipe = Recipe(self.env, _toml(self.kwargs, "--kwargs"), str(Path.cwd()))
        with _only_our_output():
            results = train_expert(recipe, self.out, settings, self.recordings)
        print(results_text(results))


class _RunArguments(Group):
    folder: Annotated[Positional[Path], arg(metavar="DIR")]
    """A finished run."""
    method: str | None = None
    """Which of the run's policies. Default: the chosen one."""


class _ActingArguments(_RunArguments):
    folder: Annotated[Positional[Path], arg(metavar="DIR|FILE")]
    """A finished run; or, with --env, a Stable-Baselines3 .zip, an .onnx or module:name."""
    normalizer: Path | None = None
    """The vecnormalize.pkl of a .zip."""
    env: str | None = None
    """The environment. Default: the run's own."""
    kwargs: Pairs = []
    """Keyword arguments for the environment, as in links=3."""
    episodes: Episodes = 200
    """How many episodes."""
    seed: Natural = 0
    """Decides which episodes."""
    workers: Processes = 1
    """Sampler processes."""
    copies: Processes | None = None
    """Copies of the environment in each. Use 1 for a real robot. Default: as the run had, or 8."""

    def subject(self) -> Any:
        from dail.pipeline.stored import Subject

        kwargs = _toml(self.kwargs, "--kwargs")
        subject = Subject.of(self.folder, self.method, self.env, kwargs, self.normalizer)
        return replace(subject, copies=self.copies)


class Evaluate(_ActingArguments):
    video: Path | None = None
    """A .gif or .mp4 to write; for a transfer, expert and learner side by side."""
    as_json: Json = False
    """Print JSON instead of a table."""
    recordings: Annotated[list[Path], arg(metavar="PATH ...")] = []
    """Estimate a stochastic policy's return from these recordings, stepping nothing."""

    def run(self) -> None:
        from dail.pipeline.stored import estimate_return, evaluate_subject
        from dail.pipeline.video import FILMED, film

        if self.recordings:
            with _only_our_output():
                estimate = estimate_return(self.folder, self.method, self.recordings, self.seed)
            _print_fields(estimate, self.as_json)
            return
        with _only_our_output():
            subject = self.subject()
            if self.video:
                film(subject, self.video, min(self.episodes, FILMED), self.seed)
            row = evaluate_subject(subject, self.episodes, self.seed, self.workers)
        print(json.dumps(row) if self.as_json else success_table({subject.method: row}))


class Collect(_ActingArguments):
    out: Path
    """The dataset's folder, or robomimic's .hdf5. It must not exist yet."""
    format: Literal["minari", "lerobot", "robomimic"] = "minari"
    """The dataset's format."""
    successes: bool = False
    """Keep only successful episodes, and go on until there are --episodes of them."""
    video: bool = False
    """Film each episode through the environment's own camera."""
    video_height: Annotated[int, Field(ge=16, le=2160, multiple_of=2)] = 128
    """In pixels."""
    noise: Annotated[float, arg(metavar="STD")] = 0.0
    """Gaussian noise on actions scaled to [-1, 1]."""
    play: bool = False
    """Record random play in the run's environment instead of its policy."""

    def run(self) -> None:
        from dail.pipeline.collect import collect

        record: dict[str, Any] = {}
        with _only_our_output():
            steps = collect(
                self.subject(),
                self.out,
                self.episodes,
                self.seed,
                self.workers,
                self.noise,
                self.play,
                format=self.format,
                successes=self.successes,
                video_height=self.video_height if self.video else None,
                record=record,
            )
        attempts = f", from {record['attempts']} attempts" * self.successes
        print(f"wrote {self.episodes} episodes, {steps:,} steps, to {self.out}{attempts}")


class Inspect(Group):
    path: Annotated[Positional[Path], arg(metavar="PATH")]
    """A recording: Minari, robomimic, D4RL, LeRobot, imitation or CSV."""
    as_json: Json = False
    """Print JSON."""

    def run(self) -> None:
        from dail.datasets import read_recording

        with _only_our_output():
            summary = read_recording(self.path).summary()
        _print_fields(summary, self.as_json)


class Export(_RunArguments):
    out: Path
    """The .onnx file to write, which must not exist yet."""

    def run(self) -> None:
        from dail.policies.export import export

        print(export(self.folder, self.out, self.method))


class Sweep(Group):
    scenarios: Annotated[Positional[list[str]], arg(metavar="SCENARIO ...")]
    """Built-in names or TOML files."""
    out: Path
    """A folder for the run folders. Finished runs in it are skipped."""
    seeds: Count = 3
    """How many seeds."""
    first_seed: Natural = 0
    """The first of them."""
    method: Repeated = []
    """Any of shadow, direct, replay, anchored and gama. Default: all that apply."""
    episodes: Episodes = 200
    """Evaluation episodes in each run."""
    learner_steps: Annotated[list[Count], arg(metavar="N ...")] = []
    """Caps on the learner's steps; each is tried."""
    vary: Pairs = []
    """Settings of `dail transfer`, each with a list of values: tracker.history=[2,4]."""
    jobs: Processes | None = None
    """Runs at once. Default: one for each usable core."""
    copies: Processes | None = None
    """Copies of the environment in each run. With 1, for a real robot, the runs go one by one."""
    ray: Annotated[str | None, arg(metavar="ADDRESS")] = None
    """Run on this Ray cluster."""

    def run(self) -> None:
        from dail.evaluation.report import summary_text
        from dail.sweep.job import plan_jobs
        from dail.sweep.run import run_sweep

        grid = _toml(self.vary, "--vary")
        if self.learner_steps:
            grid["learner_steps"] = self.learner_steps
        seeds = range(self.first_seed, self.first_seed + self.seeds)
        fixed = {"method": _flat(self.method), "episodes": self.episodes}
        fixed |= {"copies": self.copies} if self.copies else {}
        with _only_our_output():
            jobs = plan_jobs(self.scenarios, seeds, grid, fixed, self.out)
            run_sweep(jobs, self.jobs, self.ray)
        print(summary_text([job.folder for job in jobs]))


class Suite(Group):
    scenarios: Annotated[Positional[list[str]], arg(metavar="SCENARIO ...")]
    """Built-in names or TOML files whose domains name a suite."""
    out: Path
    """A folder for the run folders. Finished runs in it are kept."""
    tasks: Repeated = []
    """Default: all of the suite's."""
    arms: Repeated = []
    """The learner's arms, in place of each scenario's own."""
    seeds: Count = 3
    """How many seeds. Each makes one alignment for each scenario."""
    first_seed: Natural = 0
    """The first of them."""
    method: Repeated = []
    """Default: direct."""
    episodes: Episodes = 10
    """Evaluation episodes for each task and seed."""
    baselines: bool = True
    """Evaluate the ik baseline too."""
    rotations: bool = True
    """Transfer the rotations that both domains name."""
    jobs: Processes | None = None
    """Runs at once. Default: one for each usable core."""

    def run(self) -> None:
        from dail.sweep.suite import run_suite

        seeds = range(self.first_seed, self.first_seed + self.seeds)
        settings = {"method": _flat(self.method) or ["direct"], "episodes": self.episodes}
        settings |= {"only_baselines": ["ik"], "copies": 1}
        settings |= self.model_dump(include={"baselines", "rotations"}, exclude_defaults=True)
        with _only_our_output():
            text = run_suite(
                self.scenarios,
                _flat(self.tasks),
                seeds,
                settings,
                self.out,
                self.jobs,
                _flat(self.arms),
            )
        print(text)


class Report(Group):
    folders: Annotated[Positional[list[Path]], arg(metavar="DIR ...")]
    """Run folders, or folders that hold them."""
    out: Path | None = None
    """A new folder for the Markdown, CSV and pictures. Default: report/ in the first DIR."""

    def run(self) -> None:
        from dail.evaluation.report import write_report

        print(write_report(self.folders, self.out))


PARSERS: dict[str, Any] = {
    command.__name__.lower(): command
    for command in (
        Transfer,
        Scenarios,
        Describe,
        Check,
        Train,
        Evaluate,
        Collect,
        Inspect,
        Export,
        Sweep,
        Suite,
        Report,
    )
}
