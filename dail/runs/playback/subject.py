"""A finished run's policy, or an expert's file, with the environment to run it in."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from dail.config import TrainSettings
from dail.controllers.behaviours import Acting, Decide
from dail.controllers.interface import Controller
from dail.controllers.stochastic import Stochastic
from dail.controllers.storage import script_sources
from dail.controllers.wrappers import rearranged, rebounded
from dail.core import runs
from dail.core.data_files import DataFiles
from dail.core.errors import InputError
from dail.core.folders import policy_path
from dail.core.parallel import robot_copies
from dail.core.seeding import stream
from dail.core.sources import Sources, owned_by
from dail.core.specs import Spec
from dail.core.startup import start_tensorflow
from dail.core.storage import read_json
from dail.datasets.conversion import rewarded_episodes
from dail.envs import DRIVER
from dail.envs.making import Recipe
from dail.envs.spaces import describe
from dail.evaluation.safety import Safety, added, safety_of
from dail.evaluation.scores import Score, evaluate, probe
from dail.experts.camera_policy import behaviour_of, needs_images
from dail.experts.loading import named_expert
from dail.policies.policy import Policy
from dail.policies.store import load_controller
from dail.runs.transfer.copies import COPIES
from dail.sampling.sampler import Sampler
from dail.sampling.sharing import (
    Verdict,
    calls_script,
    needs_trial,
    obey,
    shares_memory,
    try_copies,
)
from dail.scenarios.policy_key import is_code, is_file

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Subject:
    """A policy, `method` of `folder`, as a `controller` for the environment of `recipe`."""

    folder: Path
    method: str
    recipe: Recipe
    spec: Spec
    controller: Controller
    sources: Sources  # of the environment and the policy, as they are now
    verdicts: dict[str, Verdict]  # on sharing, where the run's own still hold
    copies: int | None = None  # of the environment; by default, as many as the run had

    @classmethod
    def of(
        cls,
        folder: Path,
        method: str | None = None,
        env: str | None = None,
        kwargs: dict[str, Any] | None = None,
        normalizer: Path | None = None,
        refuses_changes: bool = False,
    ) -> "Subject":
        """`env` replaces the run's environment; `kwargs` go on top of whichever is used.

        `folder` may also be a `.zip` with its `normalizer`, an `.onnx`, or `module:name`.
        """
        if is_file(folder) or is_code(str(folder), Path()) or folder.is_file() or normalizer:
            if method or not env:
                raise InputError(f"{folder} is not a run folder, so it needs --env and no --method")
            recipe = Recipe(env, kwargs or {}, str(Path.cwd()))
            with closing(recipe.make()) as made:
                spec = describe(made, recipe.name, every_key=True)
                sources = owned_by("environment", recipe.sources(made))
            controller = named_expert(str(folder), Path.cwd(), spec, normalizer)
            sources |= owned_by("expert", script_sources(controller))
            return cls(folder, "expert", recipe, spec, controller, sources, {})

        path = policy_path(folder, method)
        domain = "expert" if path.stem == "expert" else "learner"
        table = runs.stored(folder, "identity", {}).get("domains", {}).get(domain, {})
        other: dict[str, Any] = {"name": env, "any_step": table.get("success") == "any_step"}
        was = runs.stored(folder, "recipes", {}).get(domain) or {}
        other |= {
            key: was[key] for key in ("limits", "columns") if key in was and was["name"] == env
        }
        stored = other if env else runs.read_run(folder)["recipes"][domain]
        if not stored:
            raise InputError(f"the {domain} in {folder} has no environment; name one with --env")
        recipe = Recipe(**stored).as_seen_from(folder)
        if recipe.name == DRIVER:  # whose `kwargs` are those of its function
            if not (folder / runs.RESULTS).is_file():
                raise InputError(f"{folder} is not finished; run its `dail transfer` again")
            steps = read_json(folder / runs.RESULTS).get("episode_steps")
            kwargs = {"options": recipe.kwargs["options"] | (kwargs or {})}
            kwargs |= {"max_episode_steps": steps} if steps else {}
        recipe = replace(recipe, kwargs=recipe.kwargs | (kwargs or {}))
        own, controller = load_controller(path)
        with closing(recipe.make()) as made:
            spec = describe(made, recipe.name, every_key=bool(own.form))
            sources = owned_by(domain, recipe.sources(made))
        sources |= owned_by("expert", script_sources(controller))
        found = runs.stored(folder, COPIES, {})
        verdicts = {"robot": found.get(domain), "script": found.get("script")}
        if _note_changes(folder, sources, Path(recipe.folder), refuses_changes) or env or kwargs:
            verdicts = {}
        try:
            controller = rearranged(controller, own, spec)
        except InputError as error:
            raise InputError(f"{recipe.name} {error}; choose another --env") from None
        bounds = [[each.action_low.ravel(), each.action_high.ravel()] for each in (own, spec)]
        if not np.array_equal(bounds[0], bounds[1]):
            controller = rebounded(controller, own.action_low, own.action_high, spec)
        return cls(folder, path.stem, recipe, spec, controller, sources, verdicts)

    @contextmanager
    def sampler(self, workers: int = 1) -> Iterator[Sampler]:
        """A sampler of the environment, once trials have shown that it works, and how."""
        workers = 1 if self.recipe.is_single else workers
        copies = robot_copies(self.copies, workers, self.folder)
        with Sampler.of(self.recipe, copies, workers, self.spec) as sampler:
            if self.recipe.name != DRIVER:  # where a reset is a person's work
                probe(sampler.here())
            if needs_trial(sampler):
                obey(sampler, self.verdicts.get("robot") or try_copies(sampler))
            if sampler.robot.lanes > 1 and self._shares_memory(sampler):
                sampler.run_one_at_a_time()
            yield sampler

    def _shares_memory(self, sampler: Sampler) -> bool:
        if self.verdicts.get("script") or not calls_script(self.controller):
            return self.verdicts.get("script") == "shared"
        if needs_images(self.controller, sampler):
            return True
        shown = sampler.here().episodes(Acting(self.controller), 2, stream(0, "memory"))
        return shares_memory(self.controller, shown)


def _note_changes(folder: Path, sources: Sources, project: Path, refuses: bool) -> bool:
    stored = runs.stored(folder, "sources", {})
    names = [name for name, now in sources.items() if stored.get(name, now) != now]
    names += DataFiles(project).changed(runs.stored(folder, runs.DATA_FILES, {}))
    if names and refuses:
        raise InputError(
            f"{', '.join(names)} changed since {folder} was made; transfer again, or if robot and "
            "expert do as they did, add --accept-changes"
        )
    if names:
        log.warning(
            "warning: %s changed since %s was made; this runs it as it is now",
            ", ".join(names),
            folder,
        )
    return bool(names)


def load_expert(
    policy: str | Path,
    env: str,
    normalizer: str | Path | None = None,
    kwargs: dict[str, Any] | None = None,
) -> Policy:
    """A `.zip`, an `.onnx`, `module:name` or a run folder, as a policy for the environment `env`.

    `normalizer` is a `.zip`'s `vecnormalize.pkl`, and `kwargs` are for `gymnasium.make`.
    """
    subject = Subject.of(Path(policy), None, env, kwargs, Path(normalizer) if normalizer else None)
    return Policy(subject.spec, subject.controller)


def evaluate_subject(subject: Subject, episodes: int, seed: int, workers: int) -> Score:
    """The score on the episodes that `seed` gives, which are those of the run's own table."""
    with subject.sampler(workers) as sampler:
        return evaluate(
            sampler, behaviour_of(subject.controller, sampler), episodes, stream(seed, "evaluation")
        )


def estimate_return(
    folder: Path, method: str | None, recordings: Sequence[Path], seed: int
) -> dict[str, float]:
    """The discounted return of sampling from the run's policy, beside the recordings' own."""
    spec, controller = load_controller(policy_path(folder, method))
    if not isinstance(controller, Stochastic):
        raise InputError("--recordings needs a stochastic policy: one trained by ppo or opposd")
    episodes = rewarded_episodes(recordings, spec)
    settings = TrainSettings(seed=seed)
    start_tensorflow()
    from dail.rl.opposd.agent import Offline

    discount = settings.opposd.discount
    recorded = [np.polyval(np.asarray(episode.rewards)[::-1], discount) for episode in episodes]
    return {
        "estimated_return": Offline(spec, episodes, settings).estimate_return(controller),
        "recorded_return": float(np.mean(recorded)),
        "discount": discount,
        "episodes": len(episodes),
    }


def perform(subject: Subject, episodes: int, seed: int) -> Safety | None:
    """Run the skill on one robot, an episode at a time. Returns how safely, for a limited arm."""
    policy = Policy(subject.spec, subject.controller)
    rng = stream(seed, "evaluation")
    figures = []
    with replace(subject, copies=1).sampler() as sampler:
        for number in range(1, episodes + 1):
            done = sampler.episodes(_Performing(policy), 1, rng, until_success=sampler.any_step)
            figures.append(safety_of(done))
            flags = done[0].successes
            outcome = "" if flags is None else (": failed", ": succeeded")[int(flags[-1])]
            log.info("episode %d of %d%s", number, episodes, outcome)
    return added(figures)


@dataclass(frozen=True)
class _Performing:
    """The policy as it is deployed, which says when it holds still."""

    policy: Policy

    def start(self, count: int, rng: np.random.Generator) -> Decide:
        self.policy.reset()
        return lambda states: (self.policy.act(states),) * 2
