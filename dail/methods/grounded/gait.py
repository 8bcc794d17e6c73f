"""Another gait for a learner that cannot make the expert's: fine-tuning on a discriminator."""

from typing import Any

import numpy as np
from tqdm import tqdm

from dail.checkpoint import read_variables, write_variables
from dail.core.episodes import Episode, count_steps, transitions
from dail.core.seeding import stream
from dail.methods import Fitted
from dail.methods.gama.controller import Geometry
from dail.methods.gama.residual_graph import ResidualNets
from dail.methods.gama.residual_trainer import REWARD_SCALE, ResidualTrainer
from dail.methods.grounded.controller import Grounded
from dail.methods.grounded.episodes import Collector
from dail.methods.workspace import Rng, Workspace
from dail.policies.behaviours import Acting, Behaviour

_CYCLE_STEPS = 1000
_GRADIENT_PENALTY = 0.3  # without it the reward is zero wherever the learner is
_TRIAL_STEPS, _CANDIDATES = 3000, 4
_WINDOW = 3  # cycles over which a candidate's noisy episodes are scored


def finetune(work: Workspace, collector: Collector, start: Grounded, steps: int) -> Fitted:
    """Train a residual on `start` for `steps` learner steps, trials included."""
    spec, own = work.learner.spec, work.settings.grounded.finetune
    settings = work.settings.model_copy(update={"finetune": own})
    nets = ResidualNets(
        spec.state_dim + 2 * spec.action_dim,
        spec.state_dim,
        spec.action_dim,
        settings,
        stream(settings.seed, "gait"),
        _GRADIENT_PENALTY,
    )
    trainer = ResidualTrainer(nets, spec, start, Geometry(work.learner.layout.pick([]), 0, 1), 1)
    score = collector.likeness.survival if own.reward == "constant" else collector.likeness

    def collect(behaviour: Behaviour, count: int, rng: Rng) -> list[Episode]:
        return collector.without_task(work.learner.live.steps(behaviour, count, rng))

    def reward(features: np.ndarray) -> np.ndarray:
        is_constant = own.reward == "constant"
        return REWARD_SCALE * (
            np.full(len(features), 0.5) if is_constant else nets.belief(features)
        )

    def run(rng: Rng) -> dict[str, Any]:
        trainer.prepare(transitions(collector.clean).next_state, lambda states: states)
        training, cycles, snapshots = steps - _CANDIDATES * _TRIAL_STEPS, [], []
        with tqdm(total=training, desc="fine-tuning", unit="step", disable=None) as progress:
            while trainer.steps < training:
                count = min(training - trainer.steps, _CYCLE_STEPS)
                cycles.append(collect(trainer.exploring(), count, rng))
                recent = [each for cycle in cycles[-_WINDOW:] for each in cycle]
                snapshots.append((score(recent), read_variables(nets.actor)))
                trainer.learn(cycles[-1], reward, training, rng)
                progress.update(count_steps(cycles[-1]))
        # The best of each part of the second half, since neighbours share their luck.
        parts = np.array_split(range(len(snapshots) // 2, len(snapshots)), _CANDIDATES)
        trials = []
        for part in parts:
            weights = max((snapshots[index] for index in part), key=lambda each: each[0])[1]
            write_variables(nets.actor, weights, "a candidate")
            tried = collect(Acting(trainer.controller()), _TRIAL_STEPS, rng)
            trials.append((score(tried), weights, tried))
        _, weights, tried = max(trials, key=lambda each: each[0])
        write_variables(nets.actor, weights, "a candidate")
        return {
            "likeness": collector.likeness(tried),
            "survival": collector.likeness.survival(tried),
            "candidates": [each[0] for each in trials],
        }

    figures = work.fitted(work.learner, "gait", nets, run)
    return Fitted(trainer.controller(), figures)
