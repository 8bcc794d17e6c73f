"""A transfer's first stage for a domain with a wide observation: choosing its columns."""

from pathlib import Path

import numpy as np

from dail.controllers.behaviours import Acting, Behaviour, Play
from dail.controllers.interface import Controller
from dail.controllers.wrappers import Viewed
from dail.core.arrays import Affine
from dail.core.episodes import Episode
from dail.core.seeding import stream
from dail.core.storage import load_arrays, save_arrays
from dail.scenarios import narrowing
from dail.scenarios.domains import Domain

_EPISODE_STEPS = 50
_MOST_RECORDED = 2000  # steps
_NOISE = 0.2
_RIDGE = 1e-3


def columns_file(folder: Path, domain: Domain) -> Path:
    """Where a run keeps the domain's choice."""
    return folder / domain.name / "columns.safetensors"


def narrows(folder: Path | None, domain: Domain) -> bool:
    """Whether the run narrows this domain. One that began with every column carries on so."""
    if not narrowing.is_wide(domain.spec):
        return False
    begun = folder is not None and any((folder / domain.name).glob("[!.]*"))
    return not begun or columns_file(folder, domain).exists()  # type: ignore[arg-type]


def narrow_learner(folder: Path, learner: Domain, seed: int) -> Domain:
    """The learner with the columns that the run in `folder` chose, or now chooses."""
    if not narrows(folder, learner):
        return learner
    if not (path := columns_file(folder, learner)).exists():
        episodes = _look(learner, seed, Play(learner.spec.action_dim))
        kept = narrowing.choose_columns(learner.layout, episodes, scenery=False)
        save_arrays(path, {"kept": kept})
    return narrowing.narrowed(learner, load_arrays(path)[0]["kept"])


def narrow_expert(
    folder: Path, expert: Domain, policy: Controller, seed: int
) -> tuple[Domain, Controller]:
    """The same for the expert. Its policy gets a linear estimate of the columns left out."""
    if not narrows(folder, expert):
        return expert, policy
    if not (path := columns_file(folder, expert)).exists():
        episodes = _look(expert, seed, Play(expert.spec.action_dim), Acting(policy, _NOISE))
        kept = narrowing.choose_columns(expert.layout, episodes, scenery=True)
        states = np.concatenate([each.states for each in episodes])
        view = _filling(states, narrowing.with_goals(kept, expert.spec))
        save_arrays(path, {"kept": kept, "matrix": view.matrix, "offset": view.offset})
    stored = load_arrays(path)[0]
    view = Affine(stored["matrix"], stored["offset"])
    return narrowing.narrowed(expert, stored["kept"]), Viewed(policy, view)


def _look(domain: Domain, seed: int, *behaviours: Behaviour) -> list[Episode]:
    if domain.recordings:
        steps = np.cumsum([len(each) for each in domain.recordings])
        return domain.recordings[: 1 + np.searchsorted(steps, _MOST_RECORDED)]
    rng, episodes = stream(seed, domain.name, "columns"), []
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
