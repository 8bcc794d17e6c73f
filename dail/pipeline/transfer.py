"""`dail transfer`: the main job."""

import logging
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from dail.config import Settings
from dail.core import runs
from dail.core.episodes import episodes_checksum
from dail.core.errors import InputError
from dail.core.seeding import stream
from dail.core.settings import validate
from dail.core.startup import start_tensorflow
from dail.core.storage import read_json, save_arrays, write_json
from dail.evaluation.scores import Score, score_in, unsolved_episodes
from dail.features.frame import Frame
from dail.methods import METHODS
from dail.pipeline import reuse
from dail.pipeline.check import probe_domain
from dail.pipeline.expert import check_expert_training, expert_policy
from dail.pipeline.frames import compare_starts, in_frame
from dail.pipeline.plan import Plan, check_methods, make_plan
from dail.pipeline.train import PACE
from dail.policies.behaviours import Acting, Behaviour, Uniform
from dail.policies.network import Controller
from dail.policies.policy import load_policy
from dail.policies.store import fingerprint
from dail.sampling.sampler import Sampler
from dail.scenarios.domains import Domain, named_policy, open_domains
from dail.scenarios.file import Scenario, load_scenario

log = logging.getLogger(__name__)
_PATHS_KEPT = 5


def transfer(
    scenario: str | Path,
    out: str | Path | None = None,
    *,
    method: str | Sequence[str] = (),
    alignment: str | Path | None = None,
    **settings: Any,
) -> dict[str, Any]:
    """Run every stage that `out` does not hold yet, and return what `results.json` holds.

    `scenario` is a built-in name or a TOML file. `settings` are the fields of
    `dail.config.Settings`, such as `seed`, `episodes` and `learner_steps`.
    """
    started = time.monotonic()
    with _prepare(scenario, out, method, alignment, settings) as run:
        if not run.is_finished():
            run.carry_out(started)
        return run.stored_results()


def is_finished(scenario: str, out: Path, method: Sequence[str] = (), **settings: Any) -> bool:
    """Whether `transfer` would have nothing left to do. Refuses what `transfer` would refuse."""
    with _prepare(scenario, out, method, settings.pop("alignment", None), settings) as run:
        return run.is_finished()


@contextmanager
def _prepare(
    scenario: str | Path,
    out: str | Path | None,
    method: str | Sequence[str],
    alignment: str | Path | None,
    overrides: dict[str, Any],
) -> Iterator["_Run"]:
    asked = [method] if isinstance(method, str) else list(method or ())
    check_methods(asked)
    settings, loaded = validate(Settings, overrides), load_scenario(scenario)
    folder = Path(out or f"runs/{loaded.name}-seed{settings.seed}")
    source = Path(alignment).resolve() if alignment else None
    with open_domains(loaded, settings.copies) as (expert, learner):
        if settings.retrain and not expert.recipe:
            raise InputError("--retrain needs an `env` under [expert] to train in")
        named = None if settings.retrain else named_policy(loaded, expert)
        frame_notes: list[str] = []
        if loaded.learner.frame == "auto":
            learner, frame_notes = _settle_frame(folder, expert, learner, settings)
        if source:
            reuse.check_reusable(source, expert, learner)
        plan = make_plan(asked, expert, learner, settings, source)
        run = _Run(loaded, folder, settings, expert, learner, named, source, plan, frame_notes)
        runs.check_owner(folder, run.identity())
        yield run


def _settle_frame(
    folder: Path, expert: Domain, learner: Domain, settings: Settings
) -> tuple[Domain, list[str]]:
    """The learner in its estimated frame, and the notes on it. A run keeps its first estimate."""
    stored = runs.read_run(folder) if (folder / runs.RUN).exists() else {}
    if "frame notes" in stored:
        return in_frame(learner, Frame(**stored["robots"]["learner frame"])), stored["frame notes"]
    estimate = compare_starts(expert, learner, settings.data.frame_starts, settings.seed)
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

    def identity(self) -> dict[str, Any]:
        """What makes two starts the same run. Asking for more rows does not make another."""
        given: dict[str, Any] = {"mode": "json", "exclude_defaults": True}
        recordings = self.expert.recordings + self.learner.recordings
        return {
            "command": "transfer",
            "scenario": self.scenario.name,
            "settings": self.settings.model_dump(exclude=PACE | {"baselines"}, **given),
            "domains": self.scenario.model_dump(include={"expert", "learner"}, **given),
            "expert's checksum": self.named and fingerprint(self.named),
            "recordings' checksum": episodes_checksum(recordings),
            "alignment": self.source and str(self.source),
        }

    def stored_results(self) -> dict[str, Any]:
        path = self.folder / runs.RESULTS
        return read_json(path) if path.exists() else {}

    def is_finished(self) -> bool:
        results = self.stored_results()
        fitted, scored = (set(results.get(key, ())) for key in ("steps_by_method", "success"))
        return set(self.plan.methods) <= fitted and set(self.plan.baselines) <= scored

    def carry_out(self, started: float) -> None:
        domains = (self.expert, self.learner)
        for domain in domains[: 1 + bool(self.plan.probe)]:
            probe_domain(self.scenario, domain)
        check_expert_training(self.scenario, self.expert, self.named, self.settings)
        details = {
            "recipes": {each.name: each.recipe and asdict(each.recipe) for each in domains},
            "robots": reuse.robots(*domains),
        } | ({"frame notes": self.frame_notes} if self.frame_notes else {})
        with runs.claim(self.folder, self.identity(), details):
            for note in self.frame_notes:
                log.info(note)
            earlier = self.stored_results()
            diagnosis, steps = self._learn()
            diagnosis["methods"] = (
                earlier.get("diagnosis", {}).get("methods", {}) | diagnosis["methods"]
            )
            steps = earlier.get("steps_by_method", {}) | steps
            chosen = next(name for name in METHODS if name in steps)
            learned = time.monotonic()
            rows = earlier.get("success", {})
            for domain, names in zip(
                domains, (["expert"], self.plan.methods + self.plan.baselines), strict=True
            ):
                rows |= self._evaluate(domain, [name for name in names if name not in rows])
            results = {
                "scenario": self.scenario.name,
                "seed": self.settings.seed,
                "seconds": round(earlier.get("seconds", 0) + learned - started, 1),
                "evaluation_seconds": round(time.monotonic() - learned, 1),
                "learner_steps": 0 if self.source else steps[chosen],
                "steps_by_method": steps,
                "chosen": chosen,
                "mean_return": rows.get(chosen, {}).get("mean_return"),
                "success": rows,
                "diagnosis": diagnosis,
                "frame": self.learner.layout.frame.model_dump(mode="json"),
                "notes": self.frame_notes + self.plan.notes + self._evaluation_notes(rows),
            }
            write_json(self.folder / runs.RESULTS, results)

    def _learn(self) -> tuple[dict[str, Any], dict[str, int]]:
        start_tensorflow()
        from dail.methods.workspace import Workspace
        from dail.pipeline.align import fit_policies

        if self.source and reuse.fits_as_it_is(self.source, self.expert, self.learner):
            reuse.copy_learner_group(self.source, self.folder)
        elif self.source:
            reuse.copy_learner_motion(self.source, self.folder, self.expert, self.learner)
        policy = expert_policy(self.scenario, self.expert, self.named, self.folder, self.settings)
        steps = self.plan.budget, self.plan.expert_task, self.plan.proxy
        cloned = bool(self.expert.recordings) and not self.named and not self.settings.retrain
        domains = self.expert, self.learner
        work = Workspace(self.folder, self.settings, *domains, policy, *steps, cloned)
        return fit_policies(work, self.plan)

    def _evaluate(self, domain: Domain, names: list[str]) -> dict[str, Score]:
        if domain.recipe is None or not names:
            return {}
        settings, sampler, rows = self.settings, domain.live, {}
        with ExitStack() as stack:
            if settings.workers > 1:
                sampler = stack.enter_context(
                    Sampler.of(domain.recipe, settings.copies, settings.workers, domain.spec)
                )
            for name in names:
                log.info("evaluating %s", name)
                behaviour: Behaviour = Uniform(domain.spec.action_dim)
                if name != "random":
                    behaviour = Acting(load_policy(self.folder, name).controller)
                rng = stream(settings.seed, "evaluation")
                episodes = unsolved_episodes(sampler, behaviour, settings.episodes, rng)
                rows[name] = score_in(sampler, episodes)
                paths = [domain.layout.position(each.states) for each in episodes[:_PATHS_KEPT]]
                file = self.folder / runs.PATHS / f"{name}.safetensors"
                save_arrays(file, {str(index): path for index, path in enumerate(paths)})
        return rows

    def _evaluation_notes(self, rows: dict[str, Score]) -> list[str]:
        if self.learner.recipe is None:
            return ["the learner has no `env`, so it was not evaluated"]
        short = [name for name, row in rows.items() if row["episodes"] < self.settings.episodes]
        return (
            [f"most episodes start solved, so fewer count for {', '.join(short)}"] if short else []
        )
