"""Behaviour cloning into a domain's actor."""

import numpy as np
import tensorflow as tf

from dail.config.ddpg import CloneSettings
from dail.controllers.actor import with_goal_error
from dail.core.episodes import Transitions
from dail.nn.block import Block, Losses, Step, compile_step
from dail.nn.fitting import (
    BLOCK,
    batches,
    descend,
)
from dail.nn.mlp import dropout_of
from dail.nn.placeholders import CompGraph, Placeholders, feed
from dail.nn.regressor import smooth_l1
from dail.rl.ddpg.graph import ActorCritic


def clone_step(nets: ActorCritic, ph: Placeholders, dropout: float) -> Step:
    """The compiled update of the actor towards the target actions `action_tv`."""

    def update(state: tf.Tensor, action_tv: tf.Tensor, is_training: tf.Tensor) -> Losses:
        with tf.GradientTape() as tape:
            drop = dropout_of(dropout, is_training, nets.clone_optimiser.count)
            output, _ = nets.actor.forward(nets.features(state), drop)
            loss = smooth_l1(tf.tanh(output) - action_tv) + 1e-4 * tf.reduce_mean(output**2)
        nets.clone_optimiser.minimise(tape, loss)
        return {"clone_loss": loss}

    return compile_step(update, ph["state"], ph["action_tv"], ph["is_training"])


def fit_clone(
    compgraph: CompGraph,
    domain: str,
    data: Transitions,
    settings: CloneSettings,
    rng: np.random.Generator,
    updates: int | None = None,
) -> dict[str, float]:
    """Clone the noiseless actions into the domain's actor."""
    nets, ph = compgraph.graph[domain]["policy"], compgraph.ph[domain]
    features = with_goal_error(data.state, nets.achieved_dim)
    nets.set_statistics(features.mean(0), np.maximum(features.std(0), 0.01))
    columns = feed(ph, state=data.state, action_tv=data.raw_action)
    switches = feed(ph, is_training=np.ones(BLOCK, bool))
    losses = descend(
        Block(compgraph.targets[domain]["clone"]),
        [nets.clone_optimiser],
        updates or settings.updates,
        lambda: batches(columns, settings.batch_size, rng) | switches,
    )
    nets.follow(1.0)
    return losses
