"""A model of how one action moves the achieved goal, whose gradient also trains the actor.

A critic learns from one number a step, and cannot resolve what each of twenty motors adds to it.
This model learns from every coordinate of the goal.
"""

import numpy as np
import tensorflow as tf

from dail.nn.mlp import MLP, fan_in_uniform
from dail.nn.optimiser import Adam

_HIDDEN = (128, 128)
_RATE = 2e-3


class Lookahead(tf.Module):
    """For states that end in an achieved and a desired goal, each of `goal_dim` columns."""

    def __init__(
        self, state_dim: int, action_dim: int, goal_dim: int, rng: np.random.Generator
    ) -> None:
        super().__init__()
        self.goal_dim = goal_dim
        self.seen = state_dim - goal_dim  # the desired goal moves nothing
        sizes = [self.seen + action_dim, *_HIDDEN, goal_dim]
        self.move = MLP(fan_in_uniform(sizes, rng, last_scale=0.1), "silu", skip=True)
        self.optimiser = Adam(self.move.learned(), _RATE)

    def set_statistics(self, mean: np.ndarray, std: np.ndarray) -> None:
        """By those of the actor's features. Distances count in the achieved goal's spread."""
        actions = (0, self.move.weights[0].shape[0] - self.seen)
        mean, std = mean[: self.seen], std[: self.seen]
        self.move.inputs.set(np.pad(mean, actions), np.pad(std, actions, constant_values=1))
        spread = np.sqrt(np.mean(std[-self.goal_dim :] ** 2))
        self.move.outputs.set(np.zeros(self.goal_dim), np.full(self.goal_dim, spread))

    def distance(self, state: tf.Tensor, action: tf.Tensor, goal: tf.Tensor) -> tf.Tensor:
        """How far from `goal` the achieved one is expected after `action`: the batch's mean."""
        seen = state[:, : self.seen]
        after = seen[:, -self.goal_dim :] + self.move(tf.concat([seen, action], axis=1))
        squares = tf.square(self.move.outputs(goal - after))
        return tf.reduce_mean(tf.sqrt(tf.reduce_mean(squares, axis=1) + 1e-6))

    def learn(self, state: tf.Tensor, action: tf.Tensor, next_state: tf.Tensor) -> tf.Tensor:
        """One step towards what these transitions achieved. Returns the loss."""
        achieved = next_state[:, self.seen - self.goal_dim : self.seen]
        with tf.GradientTape() as tape:
            loss = self.distance(state, action, achieved)
        self.optimiser.minimise(tape, loss)
        return loss
