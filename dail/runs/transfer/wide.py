"""A transfer's first stage for a domain with a wide observation: choosing its columns."""

from dataclasses import asdict

import numpy as np

from dail.controllers.behaviours import Acting, Behaviour, Play
from dail.controllers.interface import Controller
from dail.controllers.wrappers import Viewed
from dail.core.arrays import Affine
from dail.core.episodes import Episode
from dail.core.seeding import stream
from dail.core.stages import Stages
from dail.core.storage import load_arrays, save_arrays
from dail.scenarios import narrowing
from dail.scenarios.domains import Domain

_EPISODE_STEPS = 50
_MOST_RECORDED = 2000  # steps
_NOISE = 0.2
_RIDGE = 1e-3


def kept_columns(stages: Stages, domain: Domain) -> np.ndarray | None:
    """The observation columns that a run chose for the domain; None if it chose none."""
    name = _stage(domain)
    return load_arrays(stages.path(name))[0]["kept"] if stages.has(name) else None


def narrows(stages: Stages, domain: Domain) -> bool:
    """Whether the run narrows this domain. One that began with every column carries on so."""
    has_begun = bool(stages.outputs(f"{domain.name}/"))
    return narrowing.is_wide(domain.spec) and (stages.has(_stage(domain)) or not has_begun)


def narrow_learner(stages: Stages, learner: Domain, seed: int) -> Domain:
    """The learner with the columns that the run chose, or now chooses."""
    if not narrows(stages, learner):
        return learner

    def choose() -> None:
        episodes = _look(learner, seed, learner.play())
        kept = narrowing.choose_columns(learner.layout, episodes, scenery=False)
        save_arrays(stages.path(_stage(learner)), {"kept": kept})

    return narrowing.narrowed(learner, load_arrays(stages.make(_stage(learner), choose))[0]["kept"])


def narrow_expert(
    stages: Stages, expert: Domain, policy: Controller, seed: int
) -> tuple[Domain, Controller]:
    """The same for the expert. Its policy gets a linear estimate of the columns left out."""
    if not narrows(stages, expert):
        return expert, policy

    def choose() -> None:
        episodes = _look(expert, seed, expert.play(), Acting(policy, _NOISE))
        kept = narrowing.choose_columns(expert.layout, episodes, scenery=True)
        states = np.concatenate([each.states for each in episodes])
        view = _filling(states, narrowing.with_goals(kept, expert.spec))
        save_arrays(stages.path(_stage(expert)), {"kept": kept, **asdict(view)})

    stored = load_arrays(stages.make(_stage(expert), choose))[0]
    view = Affine(stored["matrix"], stored["offset"])
    return narrowing.narrowed(expert, stored["kept"]), Viewed(policy, view)


def _stage(domain: Domain) -> str:
    return f"{domain.name}/columns"


def _look(domain: Domain, seed: int, *behaviours: Behaviour) -> list[Episode]:
    if domain.recordings:
        steps = np.cumsum([len(each) for each in domain.recordings])
        return domain.recordings[: 1 + np.searchsorted(steps, _MOST_RECORDED)]
    rng = stream(seed, domain.name, "columns")
    episodes = []
    for behaviour in behaviours:
        horizon = _EPISODE_STEPS if isinstance(behaviour, Play) else None
        episodes += domain.live.steps(behaviour, narrowing.LOOKING_STEPS, rng, horizon=horizon)
    return episodes


def _filling(states: np.ndarray, columns: np.ndarray) -> Affine:
    """From these `columns` of [N, state_dim] `states` to all of them, by ridge regression."""
    mean = states.mean(axis=0)
    known = (states[:, columns] - mean[columns]).astype(np.float64)
    spread = np.where(np.ptp(known, axis=0) > 0, known.std(axis=0), np.inf)
    known /= spread
    gram = known.T @ known + _RIDGE * len(known) * np.eye(len(columns))
    matrix = np.linalg.solve(gram, known.T @ (states - mean)) / spread[:, None]
    matrix[:, columns] = np.eye(len(columns))
    return Affine(matrix.astype(np.float32), (mean - mean[columns] @ matrix).astype(np.float32))
