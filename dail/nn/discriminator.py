"""The discriminator: is a transition the expert's, or a learner's seen through the maps?"""

from typing import NamedTuple

import numpy as np
import tensorflow as tf

from dail.config.maps import AlignmentSettings
from dail.nn.block import Losses
from dail.nn.dynamics import body_dim
from dail.nn.mlp import IGNORED_INPUT_STD, MLP, dropout_of, fan_in_uniform
from dail.nn.optimiser import Adam
from dail.nn.placeholders import Shapes


class Transition(NamedTuple):
    """In the expert's domain. The action is free of exploration noise, which would give it away."""

    state: tf.Tensor
    action: tf.Tensor
    next_state: tf.Tensor


class Discriminator(tf.Module):
    """A classifier of transitions in the expert's domain, with its optimiser."""

    def __init__(
        self,
        expert: Shapes,
        settings: AlignmentSettings,
        rng: np.random.Generator,
        gradient_penalty: float = 0.0,
    ):
        super().__init__()
        self.gradient_penalty = gradient_penalty
        self.body_dim, self.dropout = body_dim(expert), settings.dropout
        inputs = expert["state_dim"] + expert["action_dim"] + self.body_dim
        self.net = MLP(fan_in_uniform([inputs, *settings.hidden, 1], rng), "silu")
        self.optimiser = Adam(self.net.learned(), settings.learning_rate, beta1=0.5)

    def features(self, transition: Transition) -> tf.Tensor:
        """The network's input: the state, the action and the body's change."""
        change = (transition.next_state - transition.state)[:, : self.body_dim]
        return tf.concat([transition.state, transition.action, change], axis=1)

    def prepare(self, real: Transition) -> None:
        """Standardise the inputs by the expert's `real` transitions."""
        self.net.inputs.fit(self.features(real).numpy(), IGNORED_INPUT_STD)

    def logits(self, transition: Transition, is_training: tf.Tensor = False) -> tf.Tensor:
        """Positive for what it takes to be the expert's."""
        drop = dropout_of(self.dropout, is_training, self.optimiser.count)
        return self.net.forward(self.features(transition), drop)[0][:, 0]

    def score(self, transition: Transition) -> tf.Tensor:
        """The probability that each transition is the expert's."""
        return tf.sigmoid(self.logits(transition))

    def losses(self, real: Transition, fake: Transition, is_training: tf.Tensor = False) -> Losses:
        """The cross-entropy less a small entropy bonus, and the accuracy on each class."""
        on_real, on_fake = self.logits(real, is_training), self.logits(fake, is_training)
        both = tf.concat([on_real, on_fake], axis=0)
        entropy = tf.reduce_mean(tf.nn.softplus(both) - both * tf.sigmoid(both))
        loss = tf.reduce_mean(tf.nn.softplus(-on_real)) + tf.reduce_mean(tf.nn.softplus(on_fake))
        return {
            "discriminator_loss": loss - 5e-4 * entropy,
            "expert_accuracy": tf.reduce_mean(tf.cast(on_real > 0, tf.float32)),
            "learner_accuracy": tf.reduce_mean(tf.cast(on_fake <= 0, tf.float32)),
        }

    def update(
        self, real: Transition, fake: Transition, is_training: tf.Tensor, gate: tf.Tensor
    ) -> Losses:
        """One optimiser step, whose size `gate` multiplies. At 0, no variable changes."""
        with tf.GradientTape() as tape:
            losses = self.losses(real, fake, is_training)
            loss = losses["discriminator_loss"]
            if self.gradient_penalty:
                loss += self.gradient_penalty * self._steepness(real, fake)
        self.optimiser.minimise(tape, loss, gate, rest=True)
        return losses

    def _steepness(self, real: Transition, fake: Transition) -> tf.Tensor:
        """The logit's mean squared gradient, by standardised inputs, between the two classes."""
        ours, theirs = self.features(fake), self.features(real)
        shares = tf.linspace(0.0, 1.0, tf.shape(ours)[0])[:, None]
        between = ours + shares * (theirs - ours)
        with tf.GradientTape() as tape:
            tape.watch(between)
            logits = self.net.forward(between)[0]
        slopes = tape.gradient(logits, between) * self.net.inputs.std
        return tf.reduce_mean(tf.reduce_sum(tf.square(slopes), axis=1))
