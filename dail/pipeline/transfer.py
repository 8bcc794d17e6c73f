"""`dail transfer`: the main job."""

import logging
import time
import zlib
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import asdict
from pathlib import Path
from typing import Any

from dail import runs
from dail.config import Settings, validate
from dail.domains import Domain, named_policy, open_domains
from dail.errors import InputError
from dail.evaluation import Score, evaluate
from dail.methods import METHODS
from dail.pipeline import reuse
from dail.pipeline.check import probe_domain
from dail.pipeline.expert import expert_policy
from dail.pipeline.plan import Plan, check_methods, make_plan
from dail.pipeline.train import PACE
from dail.policies.behaviours import Acting, Behaviour, Uniform
from dail.policies.network import Controller
from dail.policies.policy import load_policy
from dail.policies.store import fingerprint
from dail.sampler import Sampler
from dail.scenarios import Scenario, load_scenario
from dail.seeding import stream
from dail.startup import start_tensorflow
from dail.storage import read_json, write_json

log = logging.getLogger(__name__)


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
    asked = [method] if isinstance(method, str) else list(method or ())
    check_methods(asked)
    chosen, loaded = validate(Settings, settings), load_scenario(scenario)
    folder = Path(out) if out else default_folder(loaded.name, chosen.seed)
    source = Path(alignment).resolve() if alignment else None
    with open_domains(loaded, chosen.copies) as (expert, learner):
        if chosen.retrain and not expert.recipe:
            raise InputError("--retrain needs an `env` under [expert] to train in")
        named = None if chosen.retrain else named_policy(loaded, expert)
        if source:
            reuse.check_reusable(source, expert, learner)
        plan = make_plan(asked, expert, learner, chosen, source)
        identity = _identity(loaded, (expert, learner), named, chosen, source)
        runs.check_owner(folder, identity)
        earlier = read_json(folder / runs.RESULTS) if (folder / runs.RESULTS).exists() else {}
        if earlier and _is_complete(earlier, plan):
            return earlier
        probe_domain(loaded, expert)
        if plan.probe:
            probe_domain(loaded, learner)
        details = {
            "recipes": {each.name: each.recipe and asdict(each.recipe) for each in (expert, learner)},
            "robots": reuse.robots(expert, learner),
        }
        with runs.claim(folder, identity, details):
            start_tensorflow()
            from dail.methods.workspace import Workspace
            from dail.pipeline.align import fit_policies, steps_by_method

            if source:
                reuse.copy_learner_group(source, folder)
            policy = expert_policy(loaded, expert, named, folder, chosen)
            work = Workspace(folder, chosen, expert, learner, policy, plan.budget)
            diagnosis, steps = fit_policies(work, plan), steps_by_method(work, plan)
            diagnosis["methods"] = earlier.get("diagnosis", {}).get("methods", {}) | diagnosis["methods"]
            steps = earlier.get("steps_by_method", {}) | steps
            best = next(name for name in METHODS if name in steps)
            aligned = time.monotonic()
            rows = earlier.get("success", {})
            rows |= _evaluate(folder, expert, ["expert"], rows, chosen)
            rows |= _evaluate(folder, learner, plan.methods + plan.baselines, rows, chosen)
            results = {
                "scenario": loaded.name,
                "seed": chosen.seed,
                "seconds": round(earlier.get("seconds", 0) + aligned - started, 1),
                "evaluation_seconds": round(time.monotonic() - aligned, 1),
                "learner_steps": 0 if source else steps[best],
                "steps_by_method": steps,
                "chosen": best,
                "mean_return": rows.get(best, {}).get("mean_return"),
                "success": rows,
                "diagnosis": diagnosis,
                "notes": plan.notes + _evaluation_notes(rows, learner, chosen.episodes),
            }
            write_json(folder / runs.RESULTS, results)
            return read_json(folder / runs.RESULTS)


def default_folder(scenario: str, seed: int) -> Path:
    return Path("runs") / f"{scenario}-seed{seed}"


def _identity(
    scenario: Scenario,
    domains: Sequence[Domain],
    named: Controller | None,
    settings: Settings,
    source: Path | None,
) -> dict[str, Any]:
    """What makes two starts the same run. Asking for more methods or baselines does not matter."""
    recorded = 0
    for episode in (episode for domain in domains for episode in domain.recordings):
        recorded = zlib.crc32(episode.states.tobytes() + episode.actions.tobytes(), recorded)
    return {
        "command": "transfer",
        "scenario": scenario.name,
        "settings": settings.model_dump(
            mode="json", exclude_defaults=True, exclude=PACE | {"baselines"}
        ),
        "domains": scenario.model_dump(
            mode="json", exclude_defaults=True, include={"expert", "learner"}
        ),
        "expert's checksum": named and fingerprint(named),
        "recordings' checksum": recorded,
        "alignment": source and str(source),
    }


def _is_complete(results: dict[str, Any], plan: Plan) -> bool:
    fitted = set(plan.methods) <= set(results["steps_by_method"])
    return fitted and set(plan.baselines) <= set(results["success"])


def _evaluate(
    folder: Path, domain: Domain, names: list[str], done: dict[str, Score], settings: Settings
) -> dict[str, Score]:
    names = [name for name in names if name not in done]
    if domain.recipe is None or not names:
        return {}
    rows = {}
    workers = Sampler.of(domain.recipe, settings.copies, settings.workers) if settings.workers > 1 else None
    with workers or nullcontext(domain.live) as sampler:
        for name in names:
            log.info("evaluating %s", name)
            behaviour: Behaviour = Uniform(domain.spec.action_dim)
            if name != "random":
                behaviour = Acting(load_policy(folder, name).controller)
            rng = stream(settings.seed, "evaluation")
            rows[name] = evaluate(sampler, behaviour, settings.episodes, rng)
    return rows


def _evaluation_notes(rows: dict[str, Score], learner: Domain, episodes: int) -> list[str]:
    if learner.recipe is None:
        return ["the learner has no `env`, so it was not evaluated"]
    short = [name for name, row in rows.items() if row["episodes"] < episodes]
    return [f"most episodes start solved, so fewer count for {', '.join(short)}"] if short else []
