"""Another gait for a learner that cannot make the expert's: fine-tuning on a discriminator."""

from collections.abc import Sequence
from math import ceil
from typing import Any

import numpy as np
from tqdm import tqdm

from dail.checkpoint import read_variables, write_variables
from dail.controllers.behaviours import Acting, Behaviour
from dail.core.episodes import Episode, count_steps, transitions
from dail.core.seeding import Rng, stream
from dail.evaluation.likeness import Likeness
from dail.maps.grounded.controller import Grounded
from dail.maps.grounded.episodes import Collector
from dail.method_base import Fitted
from dail.rl.residual.controller import Geometry
from dail.rl.residual.graph import ResidualNets
from dail.rl.residual.trainer import REWARD_SCALE, ResidualTrainer, as_if_by

_CYCLE_STEPS = 500  # and of an episode, since most falls come while a walker gathers speed
_FEWEST_CYCLES, _BLOCKS = 30, 2
_FEWEST_BLOCKS = 170  # of updates, in all; with few steps, each is learned from more often
_FIRST_CYCLES = 4  # in which the episodes that are already there are learned from
_GRADIENT_PENALTY = 0.3  # without it the reward is zero wherever the learner is
_TRIAL_STEPS, _CANDIDATES = 3000, 3  # the least, and the most
_TRIALS = 0.12  # the greatest share of the steps
_AVERAGED = 0.4  # the last share of the cycles, whose weights make the candidates


def finetune(
    collector: Collector, start: Grounded, steps: int, seen: Sequence[Episode] = ()
) -> Fitted:
    """Train a residual on `start` for `steps` learner steps, trials included.

    It first learns from the learner's episodes that have been `seen` under any other policy.
    """
    learner = collector.learner
    spec = learner.spec
    own = learner.settings.grounded.finetune
    settings = learner.settings.model_copy(update={"finetune": own})
    nets = ResidualNets(
        spec.state_dim + 2 * spec.action_dim,
        spec.state_dim,
        spec.action_dim,
        settings,
        stream(settings.seed, "gait"),
        _GRADIENT_PENALTY,
    )
    trainer = ResidualTrainer(nets, spec, start, Geometry(learner.layout.pick([]), 0, 1), 1)
    beginnings = [each.beginning(_CYCLE_STEPS) for each in collector.likeness.expert]
    likeness = Likeness(beginnings, min(spec.horizon, _CYCLE_STEPS))
    score = likeness.survival if own.reward == "constant" else likeness

    def collect(behaviour: Behaviour, count: int, rng: Rng) -> list[Episode]:
        episodes = learner.sampler.steps(behaviour, count, rng, horizon=_CYCLE_STEPS)
        return collector.without_task(episodes)

    def reward(features: np.ndarray) -> np.ndarray:
        is_constant = own.reward == "constant"
        return REWARD_SCALE * (
            np.full(len(features), 0.5) if is_constant else nets.belief(features)
        )

    candidates = int(np.clip(_TRIALS * steps // _TRIAL_STEPS, 1, _CANDIDATES))
    trial_steps = int(_TRIALS * steps / max(candidates, 2))
    training = steps - candidates * trial_steps
    cycle = min(_CYCLE_STEPS, ceil(training / _FEWEST_CYCLES))
    blocks = max(_BLOCKS, _FEWEST_BLOCKS * cycle // training)
    total = training + count_steps(seen)

    def train(rng: Rng) -> list[dict[str, np.ndarray]]:
        """The residual's weights after each cycle."""
        trainer.prepare(transitions(collector.clean).next_state, lambda _, after: after)
        earlier = as_if_by(start, seen)
        snapshots = []
        with tqdm(total=total, desc="fine-tuning", unit="step", disable=None) as progress:
            for index in range(min(_FIRST_CYCLES, len(earlier))):
                trainer.learn(earlier[index::_FIRST_CYCLES], reward, total, rng, blocks)
            while trainer.steps < total:
                episodes = collect(trainer.exploring(), min(total - trainer.steps, cycle), rng)
                trainer.learn(episodes, reward, total, rng, blocks)
                snapshots.append(read_variables(nets.actor))
                progress.update(trainer.steps - progress.n)
        return snapshots

    def run(rng: Rng) -> dict[str, Any]:
        snapshots = train(rng)
        trials = []
        # One cycle's weights may fall where the next one's walk; their mean is steadier than both.
        late = range(int((1 - _AVERAGED) * len(snapshots)), len(snapshots))
        for part in np.array_split(late, candidates):
            weights = {
                name: np.mean([snapshots[index][name] for index in part], axis=0)
                for name in snapshots[0]
            }
            write_variables(nets.actor, weights, "a candidate")
            tried = collect(Acting(trainer.controller()), trial_steps, rng)
            trials.append((score(tried), weights, tried))
        _, weights, tried = max(trials, key=lambda each: each[0])
        write_variables(nets.actor, weights, "a candidate")
        return {
            "likeness": likeness(tried),
            "survival": likeness.survival(tried),
            "candidates": [each[0] for each in trials],
        }

    figures = learner.fitted("gait", nets, run)
    return Fitted(trainer.controller(), figures)
