"""Action distributions, batched. Each is one row of `parameters` per state."""

import math
from dataclasses import dataclass

import tensorflow as tf


@dataclass(frozen=True)
class Categorical:
    """An action is one column that holds the choice's number."""

    parameters: tf.Tensor  # logits

    def sample(self, seed: tf.Tensor) -> tf.Tensor:
        """[N, 1] choices, drawn with a stateless `seed` of two integers."""
        return tf.cast(tf.random.stateless_categorical(self.parameters, 1, seed), tf.float32)

    def mode(self) -> tf.Tensor:
        """The most likely choices, [N, 1]."""
        return tf.cast(tf.argmax(self.parameters, axis=1), tf.float32)[:, None]

    def negative_log_probability(self, action: tf.Tensor) -> tf.Tensor:
        """[N] values in nats, for [N, 1] choices."""
        chosen = tf.one_hot(tf.cast(action[:, 0], tf.int32), self.parameters.shape[1])
        return -tf.reduce_sum(chosen * tf.nn.log_softmax(self.parameters), axis=1)

    def entropy(self) -> tf.Tensor:
        """[N] values in nats."""
        log = tf.nn.log_softmax(self.parameters)
        return -tf.reduce_sum(tf.exp(log) * log, axis=1)

    def kl(self, other: "Categorical") -> tf.Tensor:
        """KL(self || other)."""
        log, other_log = (tf.nn.log_softmax(each.parameters) for each in (self, other))
        return tf.reduce_sum(tf.exp(log) * (log - other_log), axis=1)


@dataclass(frozen=True)
class DiagonalGaussian:
    """Independent normal distributions, one for each action column."""

    parameters: tf.Tensor  # the means, then the log standard deviations

    @property
    def log_std(self) -> tf.Tensor:
        """[N, action_dim] log standard deviations."""
        return tf.split(self.parameters, 2, axis=1)[1]

    def sample(self, seed: tf.Tensor) -> tf.Tensor:
        """[N, action_dim] actions, drawn with a stateless `seed` of two integers."""
        noise = tf.random.stateless_normal(tf.shape(self.log_std), seed)
        return self.mode() + tf.exp(self.log_std) * noise

    def mode(self) -> tf.Tensor:
        """The means, [N, action_dim]."""
        return tf.split(self.parameters, 2, axis=1)[0]

    def negative_log_probability(self, action: tf.Tensor) -> tf.Tensor:
        """[N] values in nats, for [N, action_dim] actions."""
        standard = (action - self.mode()) * tf.exp(-self.log_std)
        return tf.reduce_sum(0.5 * standard**2 + self.log_std + 0.5 * math.log(2 * math.pi), axis=1)

    def entropy(self) -> tf.Tensor:
        """[N] values in nats."""
        return tf.reduce_sum(self.log_std + 0.5 * math.log(2 * math.pi * math.e), axis=1)

    def kl(self, other: "DiagonalGaussian") -> tf.Tensor:
        """KL(self || other)."""
        log_ratio = self.log_std - other.log_std
        gap = (self.mode() - other.mode()) * tf.exp(-other.log_std)
        return tf.reduce_sum(0.5 * (tf.exp(2 * log_ratio) + gap**2 - 1) - log_ratio, axis=1)
