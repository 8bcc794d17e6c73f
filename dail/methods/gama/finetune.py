"""Fine-tuning: the learner's DDPG, rewarded by a discriminator and never by its task."""

from typing import cast

import numpy as np

from dail.core.episodes import Episode, count_steps, transitions
from dail.methods import Fitted
from dail.methods.gama import anchored
from dail.methods.gama.controller import Mapped
from dail.methods.gama.discriminator import Transition, discriminator_step
from dail.methods.graph import build_compgraph
from dail.methods.workspace import Rng, Workspace
from dail.nn.block import Block
from dail.nn.fitting import BLOCK, batches
from dail.nn.placeholders import shapes_of
from dail.policies.behaviours import Acting
from dail.rl.ddpg.agent import ROUNDS, DDPGUpdates
from dail.rl.ddpg.cloning import fit_clone
from dail.sampling.replay import Sample

_CYCLE_STEPS = 1000
_NOISE = 0.1
_ACTOR_RATE = 0.05  # of DDPG's: the actor starts out good, and the critic knows nothing


def fit(work: Workspace) -> Fitted:
    """Fine-tune `anchored`'s policy."""
    return finetune(work, cast(Mapped, anchored.fit(work).controller))


def finetune(work: Workspace, start: Mapped) -> Fitted:
    """Clone `start` into the learner's actor with half the steps; improve it with the rest.

    The discriminator compares the learner's steps, seen through `start`'s state map, with the
    expert's on the target task.
    """
    settings, sampler = work.settings, work.learner.live
    env = {domain.name: shapes_of(domain.spec) for domain in (work.expert, work.learner)}
    compgraph = build_compgraph(settings, env, "ddpg", is_transfer=True)
    nets, discriminator = (
        compgraph.graph["learner"]["policy"],
        compgraph.graph["learner"]["gama"].discriminator,
    )

    def as_expert(state: np.ndarray, next_state: np.ndarray) -> Transition:
        mapped = start.translate(state)
        action, _ = start.expert.act(mapped, start.expert.memory(len(mapped)))
        return Transition(mapped, action, start.translate(next_state))

    def collect(behaviour: Acting, steps: int, rng: Rng) -> list[Episode]:
        return [episode.motion_only() for episode in sampler.steps(behaviour, steps, rng)]

    def train(rng: Rng) -> dict[str, float]:
        shown = transitions(work.demonstrations)
        real = Transition(shown.state, shown.raw_action, shown.next_state)
        discriminator.prepare(real)
        discriminator_updates = Block(discriminator_step(discriminator, compgraph.ph["expert"]))
        updates = DDPGUpdates(compgraph, "learner", reward="disc_reward")
        episodes = collect(Acting(start, _NOISE), (settings.finetune_steps + 1) // 2, rng)
        losses = fit_clone(compgraph, "learner", transitions(episodes), settings.clone, rng)
        nets.actor_optimiser.set_rate(_ACTOR_RATE)
        nets.value_range.assign([-1 / (1 - nets.discount), 0.0])
        while (left := settings.finetune_steps - count_steps(episodes)) > 0:
            episodes += collect(Acting(nets.export(), _NOISE), min(left, _CYCLE_STEPS), rng)
            data = transitions(episodes)
            fake = as_expert(data.state, data.next_state)
            feed = {"is_training": np.ones(BLOCK, bool)}
            for side, columns in (("real", real), ("fake", fake)):
                named = {f"{side}_{key}": value for key, value in columns._asdict().items()}
                feed |= batches(named, settings.maps.batch_size, rng)
            losses = discriminator_updates(feed)
            reward = discriminator.score(fake).numpy() - 1
            for _ in range(_CYCLE_STEPS // (4 * ROUNDS)):
                rows = rng.integers(len(reward), size=2 * ROUNDS * settings.ddpg.batch_size)
                never = np.zeros(len(rows), bool)
                steps = data.state[rows], data.action[rows], reward[rows], data.next_state[rows]
                losses |= updates(Sample(*steps, never, never))
        return losses

    diagnosis = work.fitted(work.learner, "finetuned", nets, train)
    return Fitted(nets.export(), diagnosis)
