"""A finished run's policy, with the environment to run it in."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from dail.config import TrainSettings
from dail.core import runs
from dail.core.errors import InputError
from dail.core.seeding import stream
from dail.core.specs import Spec
from dail.core.startup import start_tensorflow
from dail.datasets.conversion import rewarded_episodes
from dail.envs.making import Recipe
from dail.evaluation.scores import Score, evaluate, probe
from dail.policies.behaviours import Acting
from dail.policies.network import Array, Controller, Memory
from dail.policies.policy import policy_path
from dail.policies.stochastic import Stochastic
from dail.policies.store import load_controller
from dail.sampling.sampler import Sampler


@dataclass(frozen=True)
class _Rebounded:
    """The same actions, in the robot's units, for an environment with `other` bounds."""

    inner: Controller
    own: Spec
    other: Spec

    def memory(self, count: int) -> Memory:
        return self.inner.memory(count)

    def act(self, state: Array, memory: Memory) -> tuple[Array, Memory]:
        action, memory = self.inner.act(state, memory)
        return self.other.from_env_actions(self.own.to_env_actions(action)), memory


@dataclass(frozen=True)
class Subject:
    """A stored policy, `method` of `folder`, and the `recipe` of the environment to run it in."""

    folder: Path
    method: str
    recipe: Recipe
    spec: Spec
    controller: Controller

    @classmethod
    def of(
        cls,
        folder: Path,
        method: str | None = None,
        env: str | None = None,
        kwargs: dict[str, Any] | None = None,
    ) -> "Subject":
        """`env` replaces the run's environment; `kwargs` go on top of whichever is used."""
        path = policy_path(folder, method)
        domain = "expert" if path.stem == "expert" else "learner"
        stored = {"name": env} if env else runs.read_run(folder)["recipes"][domain]
        if not stored:
            raise InputError(f"the {domain} in {folder} has no environment; name one with --env")
        recipe = Recipe(**stored)
        recipe = replace(recipe, kwargs=recipe.kwargs | (kwargs or {}))
        subject = cls(folder, path.stem, recipe, *load_controller(path))
        return subject._adapted() if env or kwargs else subject

    def _adapted(self) -> "Subject":
        """For an environment that is not the policy's own."""
        with Sampler.of(self.recipe) as sampler:
            spec = sampler.spec
        found, needed = ((s.state_dim, s.action_dim, s.choices) for s in (spec, self.spec))
        if found != needed:
            raise InputError(
                f"{self.recipe.name} has {found[0]} state and {found[1]} action columns, and the "
                f"policy needs {needed[0]} and {needed[1]}, of the same kind; choose another --env"
            )
        if np.array_equal(
            [spec.action_low, spec.action_high], [self.spec.action_low, self.spec.action_high]
        ):
            return self
        return replace(self, controller=_Rebounded(self.controller, self.spec, spec))

    def sampler(self, workers: int = 1) -> Sampler:
        """A sampler of the environment, once a trial step has shown that it works."""
        with Sampler.of(self.recipe, copies=1) as trial:
            probe(trial)
        return Sampler.of(self.recipe, workers=workers)


def evaluate_subject(subject: Subject, episodes: int, seed: int, workers: int) -> Score:
    """The score on the episodes that `seed` gives, which are those of the run's own table."""
    with subject.sampler(workers) as sampler:
        return evaluate(sampler, Acting(subject.controller), episodes, stream(seed, "evaluation"))


def estimate_return(
    folder: Path, method: str | None, recordings: Sequence[Path], seed: int
) -> dict[str, float]:
    """The discounted return of sampling from the run's policy, beside the recordings' own."""
    spec, controller = load_controller(policy_path(folder, method))
    if not isinstance(controller, Stochastic):
        raise InputError("--recordings needs a stochastic policy: one trained by ppo or opposd")
    episodes, settings = rewarded_episodes(recordings, spec), TrainSettings(seed=seed)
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
