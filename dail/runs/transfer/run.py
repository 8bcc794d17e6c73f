"""One transfer in its run folder: what makes it that run, what it lacks, and carrying it out."""

import json
import logging
import time
from collections import ChainMap
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from dail.config import Settings
from dail.controllers.interface import Controller
from dail.controllers.storage import script_record, script_sources
from dail.core import runs
from dail.core.data_files import DataFiles
from dail.core.episodes import episodes_checksum
from dail.core.folders import CHOSEN, UNSTORED, policy_file
from dail.core.sources import Sources, digest, owned_by
from dail.core.specs import LONGEST_EPISODE
from dail.core.stages import Stages
from dail.core.storage import load_arrays, read_json, write_json
from dail.evaluation.motion import effector_paths
from dail.evaluation.safety import added
from dail.evaluation.scores import share_of
from dail.experience.expert import ExpertExperience
from dail.experience.robot import Experience
from dail.geometry.poses import Unposed
from dail.method_base import TransferData
from dail.perception.keys import perception_file
from dail.runs.training import PACE, origin
from dail.runs.transfer import reuse
from dail.runs.transfer.check import probe_domain
from dail.runs.transfer.copies import COPIES, settle_copies
from dail.runs.transfer.expert import check_expert_training, expert_checksum, expert_policy
from dail.runs.transfer.explain import explain
from dail.runs.transfer.first_steps import check_log, check_same_robot
from dail.runs.transfer.fitting import fit_policies
from dail.runs.transfer.framing import posed
from dail.runs.transfer.plan import Plan, settings_for
from dail.runs.transfer.same_expert import copy_expert
from dail.runs.transfer.table import Table, followed_method
from dail.runs.transfer.watching import keep_watched
from dail.runs.transfer.wide import narrow_expert, narrow_learner
from dail.scenarios.domains import Domain, blaming
from dail.scenarios.file import Scenario

log = logging.getLogger(__name__)

_TIME_MARGIN = 4  # an arm keeps up about half of its stride
_SHORTEST = 9  # seconds


@dataclass(frozen=True, kw_only=True)
class TransferRun:
    """A transfer whose domains are open.

    Attributes:
        named: The expert's policy, if the scenario gives one.
        source: The folder of a reused alignment.
        frame_notes: On an estimated frame.
        asked: The methods' names; none stands for all that apply.
    """

    scenario: Scenario
    folder: Path
    settings: Settings
    expert: Domain
    learner: Domain
    named: Controller | None
    source: Path | None
    plan: Plan
    frame_notes: list[str]
    asked: list[str]
    files: DataFiles

    @cached_property
    def sources(self) -> Sources:
        """The code, models, recordings and alignment that the run is made from."""
        sources = owned_by("expert", self.expert.sources | script_sources(self.named))
        sources |= owned_by("learner", self.learner.sources)
        return sources | reuse.alignment_sources(self.source)

    @cached_property
    def identity(self) -> dict[str, Any]:
        """What makes two starts the same run. Asking for more rows does not make another."""
        given: dict[str, Any] = {"mode": "json", "exclude_defaults": True}
        rows = {"baselines", "only_baselines"}
        return {
            "command": "transfer",
            "scenario": self.scenario.name,
            "settings": self.settings.model_dump(exclude=PACE | rows, **given),
            "domains": self.scenario.model_dump(include={"expert", "learner"}, **given),
            "expert's checksum": self.named
            and expert_checksum(self.named, self.expert, self.folder),
            "recordings' checksum": episodes_checksum(
                self.expert.recordings + self.learner.recordings
            ),
            "alignment": self.source and str(self.source),
        }

    @cached_property
    def stages(self) -> Stages:
        """The run's stage cache."""
        accepted = sorted({*runs.stored(self.folder, "accepted", ()), *self.changes()})
        inputs = json.dumps([runs.portable(self.identity), self.sources, accepted], sort_keys=True)
        return Stages(self.folder, digest(inputs.encode()))

    @property
    def making(self) -> runs.Making:
        """All that the run is made from."""
        return runs.Making(self.identity, self.sources, self.files, self.settings.accept_changes)

    def changes(self) -> list[str]:
        """The sources that changed, if the user accepts that. Refuses another run's folder."""
        return runs.check_owner(self.folder, self.making)

    def stored_results(self) -> dict[str, Any]:
        """What `results.json` holds; nothing if the run has never finished."""
        path = self.folder / runs.RESULTS
        return read_json(path) if path.exists() else {}

    def is_finished(self) -> bool:
        """Whether the table has every planned row, and every row its policy."""
        results = self.stored_results()
        rows = set(results.get("success", ()))
        fitted = set(results.get("steps_by_method", ()))
        if self.changes() or self._lost() & {"expert", *rows, *fitted}:
            return False
        excused = set(results.get("predates", ())) - set(self.asked)
        settled = fitted | excused | set(results.get("skipped", ()))
        return set(self.plan.methods) <= settled and set(self.plan.baselines) <= rows | excused

    def carry_out(self, started: float, same_expert: Path | None = None) -> None:
        """Make what the folder lacks, and write `results.json`.

        Args:
            started: When the command began, by `time.monotonic`.
            same_expert: A run whose expert's episodes and score may be taken over.
        """
        domains = self.expert, self.learner
        for domain in domains if self.plan.steps_learner else domains[:1]:
            probe_domain(self.scenario, domain)
        check_expert_training(self.scenario, self.expert, self.named, self.settings)
        is_known = bool(self.source) and self._is_alignments_simulation()
        known = {} if self.changes() else runs.stored(self.folder, COPIES, {})
        if self.source and is_known:
            known |= {"learner": "separate"}
        verdicts = settle_copies(domains, self.named, known)
        checked = {}
        if self.source:
            checked["check_steps"] = 0 if is_known else self._check_alignment(self.source)
        if self.learner.recordings and self.learner.sampler and not self.stored_results():
            with blaming(self.scenario, "learner"):
                checked["check_steps"] = checked.get("check_steps", 0) + check_log(self.learner)
        details = {
            "recipes": {each.name: each.recipe and asdict(each.recipe) for each in domains},
            "robots": reuse.robots(*domains),
            **origin(self.folder, self.scenario.path.parent, self.settings),
            COPIES: verdicts,
        }
        if self.frame_notes:
            details["frame notes"] = self.frame_notes
        with runs.claim(self.folder, self.making, details):
            self.stages.begin()
            keep_watched(self.expert, self.folder)
            if self.learner.recipe and self.learner.recipe.cameras:
                perception = self.learner.live.robot.env.get_wrapper_attr("sight").perception
                if not perception_file(self.folder).exists():
                    perception.save(perception_file(self.folder))
            for note in self.frame_notes:
                log.info(note)
            earlier = self.stored_results()
            if same_expert and not earlier:
                earlier = copy_expert(same_expert, self.stages)
            write_json(self.folder / runs.RESULTS, self._results(earlier, started) | checked)
            (self.folder / CHOSEN).unlink()

    def data(self) -> tuple[TransferData, Domain, Domain]:
        """What the methods fit from; and its expert and learner with rotations as they were."""
        stages = self.stages
        seed = self.settings.seed
        if self.source and reuse.fits_as_it_is(self.source, self.expert, self.learner):
            reuse.copy_learner_group(self.source, stages)
        elif self.source:
            reuse.copy_learner_motion(self.source, stages, self.learner)
        policy: Any = None
        if self._expert_rows():
            policy = expert_policy(
                self.scenario, self.expert, self.named, self.folder, self.settings
            )
        expert, policy = narrow_expert(stages, self.expert, policy, seed)
        learner = narrow_learner(stages, self.learner, seed)
        posed_expert, posed_learner = posed(expert, learner, self.settings, stages)
        policy = Unposed(policy, posed_expert.poses) if posed_expert.poses else policy
        settings = settings_for(learner, self.settings)
        is_cloned = bool(expert.recordings) and not (self.named or settings.retrain)
        data = TransferData(
            ExpertExperience(
                posed_expert, stages, settings, policy, self.plan.expert_task, is_cloned
            ),
            Experience(posed_learner, stages, settings),
            self.plan.budget,
        )
        return data, expert, learner

    def _expert_rows(self) -> list[str]:
        """An expert that is only replayed is not cloned, and so has no policy."""
        return ["expert"] if self.plan.needs_policy or self.named or self.settings.retrain else []

    def _lost(self) -> set[str]:
        """The planned rows whose policy file is not there, or that now need all their episodes."""
        names = {*self._expert_rows(), *self.plan.methods, *self.plan.baselines} - set(UNSTORED)
        lost = {name for name in names if not policy_file(self.folder, name).exists()}
        if "episodes" in self.settings.model_fields_set:
            rows = self.stored_results().get("success", {})
            lost |= {name for name, row in rows.items() if "settled" in row}
        return lost

    def _is_alignments_simulation(self) -> bool:
        """A simulation made of the same files needs no check. A real robot may have changed."""
        assert self.source
        verdict = runs.stored(self.source, COPIES, {}).get("learner", "separate")
        stored = runs.stored(self.source, runs.DATA_FILES, {})
        return (
            bool(self.settings.copies > 1 or self.scenario.learner.suite)
            and verdict == "separate"
            and not set(stored).intersection(self.files.changed(stored))
            and reuse.is_same_simulation(self.source, self.learner)
        )

    def _check_alignment(self, source: Path) -> int:
        """The steps that it took to see that a reused alignment fits this robot."""
        learner = narrow_learner(Stages(source), self.learner, self.settings.seed)
        return check_same_robot(source, learner, posed(self.expert, learner, self.settings)[1])

    def _results(self, earlier: dict[str, Any], started: float) -> dict[str, Any]:
        """Learn and evaluate what the `earlier` results lack."""
        lost = self._lost()
        rows = {name: row for name, row in earlier.get("success", {}).items() if name not in lost}
        rows |= {"expert": self.expert.score} if self.expert.score else {}
        data, *narrowed = self.data()
        domains = self.expert, narrowed[1]
        missing = [
            name for name in (*self._expert_rows(), *self.plan.baselines) if name not in rows
        ]
        early = Table(self.folder, self.settings).jobs_before_learning(domains, missing)
        learned = fit_policies(data, self.plan, rows, earlier.get("steps_by_method", {}), early)
        figures = earlier.get("diagnosis", {}).get("methods", {}) | learned.measured["methods"]
        steps = earlier.get("steps_by_method", {}) | learned.steps
        skipped = earlier.get("skipped", {}) | learned.skipped
        chosen, trials = learned.chosen, learned.trials
        evaluating = time.monotonic()

        table = Table(self.folder, self.settings, followed_method(chosen, steps))
        found = ChainMap({}, rows, *learned.beside)
        wanted = self._expert_rows(), [*learned.steps, *self.plan.baselines]
        for domain, names in zip(domains, wanted, strict=True):
            found |= table.evaluate(domain, [name for name in names if name not in found])
            rows |= {name: found[name] for name in names if name in found}
        home = rows.get("expert", {})
        at_home = home.get("rate")
        trial = trials.get(chosen)
        if home and at_home is None:  # returns are read as shares of the expert's
            rows = {name: row | {"of_expert": share_of(row, home)} for name, row in rows.items()}
            at_home = share_of(home, home)
            trial = share_of(home | {"mean_return": trial}, home)
        measured = learned.measured | {"methods": figures}
        return {
            "scenario": self.scenario.title,
            "seed": self.settings.seed,
            "seconds": round(earlier.get("seconds", 0) + evaluating - started, 1),
            "evaluation_seconds": round(time.monotonic() - evaluating, 1),
            "learner_steps": 0 if self.source else steps[chosen],
            "steps_by_method": steps,
            "chosen": chosen,
            "trials": trials,
            "skipped": skipped,
            "mean_return": rows.get(chosen, {}).get("mean_return"),
            "success": rows,
            "diagnosis": explain(learned.data, measured, chosen, at_home, trial),
            "frame": self.learner.layout.frame.model_dump(mode="json"),
            **self._of_an_arm(learned.data, rows, chosen),
            "scripts": script_record(self.named),
            "notes": self._notes(narrowed, skipped) + table.notes(self.learner, rows),
        }

    def _of_an_arm(self, data: TransferData, rows: dict[str, Any], chosen: str) -> dict[str, Any]:
        """How safely it played and acted; and for a driver, how long an episode is."""
        learner = data.learner
        names = learner.parts("episodes-")
        if any(
            each.startswith("episodes-trial-") for each in names
        ):  # these only gather the rounds
            names = [each for each in names if each not in ("episodes-trial", "episodes-rehearsal")]
        play = added(load_arrays(learner.path(each))[1] for each in names)
        if play:
            is_estimated = self.scenario.learner.frame == "auto"
            play["resets"] += 1 + is_estimated * self.learner.start_count(
                self.settings.data.frame_starts
            )
        figures = {"play": play, chosen: rows.get(chosen, {}).get("safety")}
        found: dict[str, Any] = {"safety": {name: each for name, each in figures.items() if each}}
        if self.learner.is_driver and not self.scenario.learner.seconds:
            found["episode_steps"] = _episode_steps(data)
        return found

    def _notes(self, narrowed: Sequence[Domain], skipped: dict[str, str]) -> list[str]:
        notes = self.frame_notes + self.expert.notes + self.learner.notes + self.plan.notes
        if self.stages.predate_inputs():
            notes += runs.accepted_notes(self.folder)
        notes += [
            f"the {wide.name} has {wide.spec.observation_dim:,} observation columns, and "
            f"methods read {narrow.spec.observation_dim} of them"
            for wide, narrow in zip((self.expert, self.learner), narrowed, strict=True)
            if narrow is not wide
        ]
        return notes + [f"{name} is skipped: {reason}" for name, reason in skipped.items()]


def _episode_steps(data: TransferData) -> int:
    """The expert's usual path at the learner's pace, with time to grip and to try again."""
    paths = effector_paths(data.expert.layout, data.expert.examples)
    way = np.percentile([np.linalg.norm(np.diff(each, axis=0), axis=1).sum() for each in paths], 75)
    steps = _TIME_MARGIN * way / data.body.controller().stride
    if data.expert.policy:  # which takes its own time, however short its path
        usual = np.percentile([len(each) for each in data.expert.examples], 75)
        steps = max(steps, _TIME_MARGIN * usual / data.body.clock(1.0))
    return int(np.clip(steps, _SHORTEST / data.learner.sampler.care.period, LONGEST_EPISODE))
