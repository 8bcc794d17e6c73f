"""A transfer's expert policy: the scenario's, a newly trained one, or a clone."""

from pathlib import Path

import numpy as np

from dail.config import Settings, TrainSettings
from dail.controllers.behaviours import Acting
from dail.controllers.interface import Controller
from dail.controllers.storage import fingerprint, save_controller
from dail.core import runs
from dail.core.episodes import transitions
from dail.core.errors import InputError
from dail.core.folders import policy_file
from dail.core.seeding import stream
from dail.core.settings import merge, validate
from dail.core.startup import start_tensorflow
from dail.core.storage import VERSION
from dail.experts.loading import read_expert
from dail.policies.store import load_controller
from dail.runs.training import check_trainable, train_expert
from dail.scenarios.domains import Domain, blaming
from dail.scenarios.file import Scenario


def expert_policy(
    scenario: Scenario, expert: Domain, named: Controller | None, folder: Path, settings: Settings
) -> Controller:
    """The run's expert: `named`, trained or cloned the first time, and then read from `folder`."""
    path = policy_file(folder, "expert")
    if not path.exists():
        policy = named
        if expert.recipe and (training := _training(scenario, expert, named, settings)):
            train_expert(expert.recipe, folder / "expert-training", training)
            policy = read_expert(folder / "expert-training", expert.spec)
        if policy is None or settings.clone_expert:
            policy = _clone(expert, policy, settings)
        save_controller(path, expert.spec, policy)
    return load_controller(path)[1]


def expert_checksum(named: Controller, expert: Domain, folder: Path) -> int:
    """The `fingerprint` of the scenario's policy, for the identity of the run in `folder`.

    A fingerprint depends on the stored format. So a run that was begun in another format keeps its
    own, for as long as the expert that it stored acts as the scenario's does.
    """
    path = policy_file(folder, "expert")
    if runs.stored(folder, "begun in format", VERSION) < VERSION and path.exists():
        own = runs.read_run(folder)["identity"].get("expert's checksum")
        if (
            own
            and own != fingerprint(named)
            and _act_alike(named, load_controller(path)[1], expert)
        ):
            return own
    return fingerprint(named)


def _act_alike(one: Controller, other: Controller, expert: Domain) -> bool:
    """For two steps, in states scattered about one of the expert's first."""
    rng = np.random.default_rng(0)
    start = expert.starts(1, rng)
    states = (start + 0.1 * rng.standard_normal((2, 32, start.shape[1]))).astype(np.float32)
    deciders = [Acting(each).start(states.shape[1], rng) for each in (one, other)]
    return all(
        np.allclose(deciders[0](each)[0], deciders[1](each)[0], atol=1e-4) for each in states
    )


def check_expert_training(
    scenario: Scenario, expert: Domain, named: Controller | None, settings: Settings
) -> None:
    """Refuse, before any long work, an expert that would have to be trained and cannot be."""
    if training := _training(scenario, expert, named, settings):
        with blaming(scenario, "expert"):
            if training.algo == "opposd":
                raise InputError(
                    "train an opposd expert with `dail train`, and name it as `policy`"
                )
            check_trainable(expert.live, training)


def _training(
    scenario: Scenario, expert: Domain, named: Controller | None, settings: Settings
) -> TrainSettings | None:
    """The scenario's `train` table under the command's own settings; None if nothing is trained."""
    if not settings.retrain and (named or expert.recordings):
        return None
    given = settings.model_dump(exclude_defaults=True, include=set(TrainSettings.model_fields))
    return validate(TrainSettings, merge(scenario.expert.train, given))


def _clone(expert: Domain, teacher: Controller | None, settings: Settings) -> Controller:
    """Clone the recordings, or else `teacher`'s corrections of its own noisy episodes."""
    start_tensorflow()
    from dail.compgraph import build_compgraph
    from dail.core.episodes import hold_out
    from dail.nn.placeholders import shapes_of
    from dail.rl.ddpg.cloning import fit_clone

    rng = stream(settings.seed, "expert", "clone")
    episodes = hold_out(expert.recordings)[0]
    if teacher is not None and not episodes:
        episodes = expert.live.steps(
            Acting(teacher, 0.2), 4 * (settings.data.expert_task or 16_000), rng
        )
    compgraph = build_compgraph(settings, {"expert": shapes_of(expert.spec)}, with_dynamics=False)
    updates = 6 * settings.clone.updates
    fit_clone(compgraph, "expert", transitions(episodes), settings.clone, rng, updates)
    return compgraph.graph["expert"]["policy"].export()
