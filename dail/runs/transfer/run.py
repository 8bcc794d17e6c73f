"""`dail transfer`: the main job."""

import logging
import time
from collections import ChainMap
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from dail.config import Settings
from dail.controllers.interface import Controller
from dail.controllers.scripted import Scripted
from dail.controllers.storage import fingerprint
from dail.core import runs
from dail.core.episodes import episodes_checksum
from dail.core.errors import InputError
from dail.core.folders import UNSTORED, policy_file
from dail.core.settings import validate
from dail.core.sources import Sources, owned_by
from dail.core.storage import read_json, write_json
from dail.evaluation.scores import share_of
from dail.experience.workspace import Workspace
from dail.experts.loading import expert_sources, named_policy
from dail.geometry.frame import Frame
from dail.geometry.poses import Unposed
from dail.runs.training import PACE, origin, with_copies
from dail.runs.transfer import reuse
from dail.runs.transfer.check import probe_domain
from dail.runs.transfer.expert import check_expert_training, expert_policy
from dail.runs.transfer.explain import explain
from dail.runs.transfer.first_steps import check_same_robot
from dail.runs.transfer.fitting import align, choose
from dail.runs.transfer.frames import compare_starts, in_frame
from dail.runs.transfer.plan import Plan, check_methods, make_plan, settings_for
from dail.runs.transfer.posing import posed
from dail.runs.transfer.same_expert import copy_expert
from dail.runs.transfer.table import Table
from dail.runs.transfer.wide import narrow_expert, narrow_learner
from dail.scenarios.domains import Domain, blaming, open_domains
from dail.scenarios.file import Scenario, load_scenario

log = logging.getLogger(__name__)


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
      `tracker={"history": 6}`.

    In the result, `chosen` names a method, and `success[chosen]` has its `rate` and
    `mean_return`. Where there is no success, `of_expert` is its share of the expert's return.
    `diagnosis["warnings"]` lists what may have gone wrong.
    """
    started = time.monotonic()
    choices = task, arm, policy, normalizer
    with _prepare(scenario, out, method, alignment, choices, settings) as run:
        if not run.is_finished():
            run.carry_out(started, Path(same_expert) if same_expert else None)
        return run.stored_results()


def run_folder(out: str | Path | None, title: str, seed: int) -> Path:
    """`out`, or the default for the scenario with this `title`."""
    return Path(out or f"runs/{title}-seed{seed}")


def is_finished(scenario: str, out: Path, method: Sequence[str] = (), **settings: Any) -> bool:
    """Whether `transfer` would have nothing left to do. Refuses what `transfer` would refuse."""
    keys = "alignment", "same_expert", "task", "arm", "policy", "normalizer"
    alignment, _, *choices = (settings.pop(key, None) for key in keys)
    with _prepare(scenario, out, method, alignment, choices, settings) as run:
        return run.is_finished()


@contextmanager
def _prepare(
    scenario: str | Path,
    out: str | Path | None,
    method: str | Sequence[str],
    alignment: str | Path | None,
    choices: Sequence[Any],  # the arguments of `load_scenario`
    overrides: dict[str, Any],
) -> Iterator["_Run"]:
    asked = [method] if isinstance(method, str) else list(method or ())
    check_methods(asked)
    settings, loaded = validate(Settings, overrides), load_scenario(scenario, *choices)
    with blaming(loaded):
        check_methods(asked := asked or list(loaded.methods))
    folder = run_folder(out, loaded.title, settings.seed)
    source = Path(alignment).resolve() if alignment else None
    settings = with_copies(settings, folder, source)
    first_release = runs.is_first_release(folder) or runs.is_first_release(source)
    processes = settings.workers, settings.spare_cores
    with open_domains(loaded, settings.copies, first_release, *processes) as domains:
        expert, learner = domains
        if settings.retrain and not expert.recipe:
            raise InputError("--retrain needs an `env` under [expert] to train in")
        named = None if settings.retrain else named_policy(loaded, expert)
        frame_notes: list[str] = []
        if loaded.learner.frame == "auto":
            learner, frame_notes = _settle_frame(folder, expert, learner, settings)
        if source:
            reuse.check_reusable(source, expert, learner)
        own = settings_for(learner, settings)
        with blaming(loaded):
            seen = posed(expert, learner, settings, folder, keep=False)
        scripted = isinstance(named, Scripted)
        plan = make_plan(asked, expert, learner, own, source, scripted, seen)
        run = _Run(
            loaded, folder, settings, expert, learner, named, source, plan, frame_notes, asked
        )
        if runs.check_owner(folder, run.identity(), run.sources, accept=settings.accept_changes):
            run = replace(run, is_outdated=True)
        yield run


def _settle_frame(
    folder: Path, expert: Domain, learner: Domain, settings: Settings
) -> tuple[Domain, list[str]]:
    """The learner in its estimated frame, and the notes on it. A run keeps its first estimate."""
    stored = runs.read_run(folder) if (folder / runs.RUN).exists() else {}
    if "frame notes" in stored:
        return in_frame(learner, Frame(**stored["robots"]["learner frame"])), stored["frame notes"]
    estimate = compare_starts(
        *posed(expert, learner, settings), settings.data.frame_starts, settings.seed
    )
    notes = [f"estimated, to paste under [learner]: {estimate.frame.line()}", *estimate.doubts()]
    return in_frame(learner, estimate.frame), notes


@dataclass(frozen=True)
class _Run:
    scenario: Scenario
    folder: Path
    settings: Settings
    expert: Domain
    learner: Domain
    named: Controller | None  # the expert's policy, if the scenario gives one
    source: Path | None  # of a reused alignment
    plan: Plan
    frame_notes: list[str]  # of an estimated frame
    asked: list[str]  # methods; none stands for all
    is_outdated: bool = False  # its sources changed, and the user accepts that

    @cached_property
    def sources(self) -> Sources:
        """The code, models, recordings and alignment that the run is made from."""
        sources = owned_by("expert", self.expert.sources | expert_sources(self.named))
        sources |= owned_by("learner", self.learner.sources)
        return sources | reuse.alignment_sources(self.source)

    def identity(self) -> dict[str, Any]:
        """What makes two starts the same run. Asking for more rows does not make another."""
        given: dict[str, Any] = {"mode": "json", "exclude_defaults": True}
        recordings = self.expert.recordings + self.learner.recordings
        return {
            "command": "transfer",
            "scenario": self.scenario.name,
            "settings": self.settings.model_dump(
                exclude=PACE | {"baselines", "only_baselines"}, **given
            ),
            "domains": self.scenario.model_dump(include={"expert", "learner"}, **given),
            "expert's checksum": self.named and fingerprint(self.named),
            "recordings' checksum": episodes_checksum(recordings),
            "alignment": self.source and str(self.source),
        }

    def stored_results(self) -> dict[str, Any]:
        path = self.folder / runs.RESULTS
        return read_json(path) if path.exists() else {}

    def _expert_rows(self) -> list[str]:
        """An expert that is only replayed is not cloned, and so has no policy."""
        return ["expert"] * bool(self.plan.needs_policy or self.named or self.settings.retrain)

    def _lost(self) -> set[str]:
        """The planned rows whose policy file is not there."""
        names = {*self._expert_rows(), *self.plan.methods, *self.plan.baselines} - set(UNSTORED)
        return {name for name in names if not policy_file(self.folder, name).exists()}

    def is_finished(self) -> bool:
        results = self.stored_results()
        methods, baselines = set(self.plan.methods), set(self.plan.baselines)
        if results and "trials" not in results:  # the first release's, which knew none of these
            methods, baselines = (
                methods - ({"direct", "replay"} - set(self.asked)),
                baselines - {"ik"},
            )
        if self.is_outdated or self._lost() & {
            "expert",
            *results.get("success", ()),
            *results.get("steps_by_method", ()),
        }:
            return False
        settled = {*results.get("steps_by_method", ()), *results.get("skipped", ())}
        return methods <= settled and baselines <= set(results.get("success", ()))

    def carry_out(self, started: float, same_expert: Path | None = None) -> None:
        domains = (self.expert, self.learner)
        for domain in domains[: 1 + bool(self.plan.probe)]:
            probe_domain(self.scenario, domain)
        check_expert_training(self.scenario, self.expert, self.named, self.settings)
        steps = self._check_alignment()
        details = {
            "recipes": {each.name: each.recipe and asdict(each.recipe) for each in domains},
            "robots": reuse.robots(*domains),
            **origin(self.folder, self.scenario.path.parent, self.sources, self.settings),
        } | ({"frame notes": self.frame_notes} if self.frame_notes else {})
        with runs.claim(self.folder, self.identity(), details, accept=self.settings.accept_changes):
            for note in self.frame_notes:
                log.info(note)
            earlier = self.stored_results()
            if same_expert and not earlier:
                earlier = copy_expert(same_expert, self.folder)
            results = self._results(earlier, started)
            write_json(
                self.folder / runs.RESULTS,
                results | ({"check_steps": steps} if self.source else {}),
            )

    def _check_alignment(self) -> int:
        """The steps that it took to see that a reused alignment fits this robot.

        A simulation made of the same files needs none. One real robot may have changed since.
        """
        source, learner = self.source, self.learner
        simulated = self.settings.copies > 1 or self.scenario.learner.suite
        if not source or (simulated and reuse.is_same_simulation(source, learner)):
            return 0
        learner = narrow_learner(source, learner, self.settings.seed)
        return check_same_robot(source, learner, posed(self.expert, learner, self.settings)[1])

    def _results(self, earlier: dict[str, Any], started: float) -> dict[str, Any]:
        """Learn and evaluate what the `earlier` results lack."""
        lost, (begun, *narrowed) = self._lost(), self._workspace()
        rows = {name: row for name, row in earlier.get("success", {}).items() if name not in lost}
        domains = self.expert, narrowed[1]
        early = Table(self.folder, self.settings).jobs_before_learning(
            domains, [n for n in (*self._expert_rows(), *self.plan.baselines) if n not in rows]
        )
        measured, steps, skipped, work, early_rows = align(begun, self.plan, early)
        measured["methods"] = earlier.get("diagnosis", {}).get("methods", {}) | measured["methods"]
        fresh = [name for name in self.plan.methods if name in steps] + self.plan.baselines
        steps, skipped = (
            earlier.get("steps_by_method", {}) | steps,
            earlier.get("skipped", {}) | skipped,
        )
        chosen, trials = choose(work, list(steps))
        learned = time.monotonic()

        table, found = Table(self.folder, self.settings, chosen), ChainMap({}, rows, *early_rows)
        for domain, names in zip(domains, (self._expert_rows(), fresh), strict=True):
            found |= table.evaluate(domain, [name for name in names if name not in found])
            rows |= {name: found[name] for name in names if name in found}
        home, trial = rows.get("expert", {}), trials.get(chosen)
        at_home = home.get("rate")
        if home and at_home is None:  # returns are read as shares of the expert's
            rows = {name: row | {"of_expert": share_of(row, home)} for name, row in rows.items()}
            at_home, trial = share_of(home, home), share_of(home | {"mean_return": trial}, home)
        notes = self.frame_notes + self.plan.notes + runs.accepted_notes(self.folder)
        notes += [
            f"the {wide.name} has {wide.spec.observation_dim:,} observation columns, and "
            f"methods read {narrow.spec.observation_dim} of them"
            for wide, narrow in zip((self.expert, self.learner), narrowed, strict=True)
            if narrow is not wide
        ]
        notes += [f"{name} is skipped: {reason}" for name, reason in skipped.items()]
        return {
            "scenario": self.scenario.title,
            "seed": self.settings.seed,
            "seconds": round(earlier.get("seconds", 0) + learned - started, 1),
            "evaluation_seconds": round(time.monotonic() - learned, 1),
            "learner_steps": 0 if self.source else steps[chosen],
            "steps_by_method": steps,
            "chosen": chosen,
            "trials": trials,
            "skipped": skipped,
            "mean_return": rows.get(chosen, {}).get("mean_return"),
            "success": rows,
            "diagnosis": explain(work, measured, chosen, at_home, trial),
            "frame": self.learner.layout.frame.model_dump(mode="json"),
            "notes": notes + table.notes(self.learner, rows),
        }

    def _workspace(self) -> tuple[Workspace, Domain, Domain]:
        """The workspace; and its expert and learner before their rotations are posed."""
        plan, domains = self.plan, (self.expert, self.learner)
        if self.source and reuse.fits_as_it_is(self.source, *domains):
            reuse.copy_learner_group(self.source, self.folder)
        elif self.source:
            reuse.copy_learner_motion(self.source, self.folder, *domains)
        policy: Any = None
        if self._expert_rows():
            policy = expert_policy(
                self.scenario, self.expert, self.named, self.folder, self.settings
            )
        steps = plan.budget, plan.expert_task, plan.proxy
        cloned = bool(self.expert.recordings) and not self.named and not self.settings.retrain
        expert, policy = narrow_expert(self.folder, self.expert, policy, self.settings.seed)
        learner = narrow_learner(self.folder, self.learner, self.settings.seed)
        seen = posed(expert, learner, self.settings, self.folder)
        policy = Unposed(policy, seen[0].poses) if seen[0].poses else policy
        given = self.folder, settings_for(learner, self.settings), *seen, policy, *steps, cloned
        work = Workspace(
            *given, covers_workspace=plan.covers_workspace, grounded_steps=plan.grounded
        )
        return work, expert, learner
