"""Behaviour cloning into a domain's actor."""

import tensorflow as tf

from dail.graphs.ddpg_with_goal import ActorCritic
from dail.graphs.dynamics import smooth_l1
from dail.graphs.placeholders import Placeholders
from dail.nn.block import Losses, Step, compile_step
from dail.nn.mlp import dropout_of


def clone_step(nets: ActorCritic, ph: Placeholders, dropout: float) -> Step:
    def update(state: tf.Tensor, action_tv: tf.Tensor, is_training: tf.Tensor) -> Losses:
        with tf.GradientTape() as tape:
            drop = dropout_of(dropout, is_training, nets.clone_optimiser.count)
            output, _ = nets.actor.forward(nets.features(state), drop)
            loss = smooth_l1(tf.tanh(output) - action_tv) + 1e-4 * tf.reduce_mean(output**2)
        nets.clone_optimiser.minimise(tape, loss)
        return {"clone_loss": loss}

    return compile_step(update, ph["state"], ph["action_tv"], ph["is_training"])
