"""Evaluating the rows of a transfer's table."""

import logging
from collections import ChainMap
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from dail.config import Settings
from dail.control.inverse_kinematics import WithKinematics
from dail.controllers.behaviours import Acting, Uniform
from dail.controllers.interface import Controller
from dail.core import runs
from dail.core.episodes import save_motion
from dail.core.folders import policy_file
from dail.core.seeding import stream
from dail.core.storage import save_arrays
from dail.evaluation.scores import Score, score_in, unsolved_episodes
from dail.evaluation.stopping import until_settled
from dail.method_base import RetargetingMethod
from dail.methods import method_named, method_names
from dail.policies.store import load_controller
from dail.sampling.sampler import Sampler
from dail.scenarios.domains import Domain

log = logging.getLogger(__name__)
_PATHS_KEPT, _ATTEMPTS_KEPT = 5, 24  # episodes: for pictures, and for the diagnosis


def attempts_file(folder: Path, method: str) -> Path:
    """Where a run keeps the motion of `method`'s first evaluation episodes."""
    return folder / runs.PATHS / f"{method}-motion.safetensors"


@dataclass(frozen=True)
class Table:
    """Scores the policies in `folder`. `ik` has the references of the `followed` method."""

    folder: Path
    settings: Settings
    followed: str = ""

    def jobs_before_learning(
        self, domains: Sequence[Domain], names: Sequence[str]
    ) -> list[Callable[[], dict[str, Score]]]:
        """A job for each row of `names` that needs nothing learned, on (expert, learner)."""
        return [
            partial(self.evaluate, _for_other_processes(domain), [name])
            for domain, name in zip(domains, ("expert", "random"), strict=True)
            if name in names
        ]

    def evaluate(self, domain: Domain, names: list[str]) -> dict[str, Score]:
        """The rows called `names`, all on the same episodes; none if the domain has no `env`."""
        if domain.recipe is None or domain.is_driver or not names:
            return {}
        settings, sampler = self.settings, domain.live
        # One that reads few of many columns has no workers.
        if settings.workers > sampler.workers and not domain.recipe.is_single:
            with Sampler.of(domain.recipe, settings.copies, settings.workers, domain.spec) as own:
                return self._rows(replace(domain, sampler=own), names)
        if len(names) < 3 or domain.recordings:
            return self._rows(domain, names)
        # A row's last episodes leave cores idle, so spare ones take whole rows. The method's and
        # `ik`, at the two ends, take longest; they stay here, where their episodes can be shared.
        domain = _for_other_processes(domain)
        parts = [[names[0], names[-1]], *([name] for name in names[1:-1])]
        found = ChainMap(*sampler.spare.share([partial(self._rows, domain, p) for p in parts]))
        return {name: found[name] for name in names}

    def _rows(self, domain: Domain, names: list[str]) -> dict[str, Score]:
        settings = self.settings
        rows = {}
        for name in names:
            log.info("evaluating %s", name)
            behaviour = self._behaviour(domain, name)
            rng = stream(settings.seed, "evaluation")
            collect = partial(unsolved_episodes, domain.live, behaviour, rng=rng)
            corrected: Score = {}
            if "episodes" in settings.model_fields_set:
                episodes = collect(settings.episodes)
            else:
                episodes, corrected = until_settled(collect, settings.episodes)
            rows[name] = score_in(domain.live, episodes) | corrected
            paths = [domain.layout.position(each.states) for each in episodes[:_PATHS_KEPT]]
            file = self.folder / runs.PATHS / f"{name}.safetensors"
            if domain.layout.position_dim:
                save_arrays(file, {str(index): path for index, path in enumerate(paths)})
            if _retargets(name) and not domain.spec.sees_pixels:
                save_motion(attempts_file(self.folder, name), episodes[:_ATTEMPTS_KEPT])
        return rows

    def _behaviour(self, domain: Domain, name: str) -> Any:
        if name == "random":
            return Uniform(domain.spec.action_dim)
        if name == "ik":
            return WithKinematics(self._controller(self.followed), domain.layout)
        return Acting(self._controller(name))

    def _controller(self, name: str) -> Controller:
        return load_controller(policy_file(self.folder, name))[1]

    def notes(self, learner: Domain, rows: dict[str, Score]) -> list[str]:
        """What a reader of these `rows` must know."""
        if learner.recipe is None:
            return ["the learner has no `env`, so it was not evaluated"]
        if learner.is_driver:
            return ["an arm behind a `driver` is not scored; `dail run` performs the skill"]
        short = [
            name
            for name, row in rows.items()
            if row["episodes"] < self.settings.episodes and not row.get("settled")
        ]
        return (
            [f"most episodes start solved, so fewer count for {', '.join(short)}"] if short else []
        )


def _for_other_processes(domain: Domain) -> Domain:
    """Without its proxy environment, which no row needs, and which they might not be let open."""
    return replace(domain, proxy_sampler=None)


def _retargets(name: str) -> bool:
    return name in method_names() and isinstance(method_named(name), RetargetingMethod)


def followed_method(chosen: str, fitted: Iterable[str]) -> str:
    """Whose references the `ik` row takes: the `chosen` method's, if that has any."""
    return next(filter(_retargets, (chosen, *fitted)), "")
