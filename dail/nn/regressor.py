"""Regression by a network with a linear skip."""

import numpy as np
import tensorflow as tf

from dail.config.networks import ModelSettings
from dail.nn.block import Losses, Step, compile_step, rows_spec
from dail.nn.mlp import FIXED_OUTPUT_STD, IGNORED_INPUT_STD, MLP, fan_in_uniform
from dail.nn.optimiser import Adam


def smooth_l1(error: tf.Tensor) -> tf.Tensor:
    """Nearly the mean absolute error, so that rare collisions do not decide the fit."""
    return tf.reduce_mean(tf.sqrt(tf.square(error) + 0.01) - 0.1)


class Regressor(tf.Module):
    """Inputs to outputs. `decay` is weight decay off the skip; it keeps small data sets usable."""

    def __init__(
        self,
        inputs: int,
        outputs: int,
        settings: ModelSettings,
        rng: np.random.Generator,
        decay: float = 0.0,
    ) -> None:
        super().__init__()
        matrices = fan_in_uniform([inputs, *settings.hidden, outputs], rng, last_scale=0.1)
        self.net = MLP(matrices, "silu", skip=True)
        self.optimiser = Adam(
            self.net.learned(), settings.learning_rate, decay=decay, decayed=self.net.weights
        )

    def prepare(self, inputs: np.ndarray, outputs: np.ndarray) -> None:
        """Take the data's statistics, and start from its best linear fit."""
        x, y = (
            self.net.inputs.fit(inputs, IGNORED_INPUT_STD),
            self.net.outputs.fit(outputs, FIXED_OUTPUT_STD),
        )
        ridge = x.T @ x / len(x) + 1e-3 * np.eye(x.shape[1])
        self.net.skip.assign(np.linalg.solve(ridge, x.T @ y / len(x)).astype("f"))  # type: ignore[union-attr]

    def loss(self, inputs: tf.Tensor, outputs: tf.Tensor) -> tf.Tensor:
        """The smooth L1 error on a batch, in standard deviations of each output."""
        return smooth_l1(self.net.forward(inputs)[0] - self.net.outputs(outputs))

    def update(self, inputs: tf.Tensor, outputs: tf.Tensor) -> Losses:
        """One optimiser step on [N, inputs] and [N, outputs] rows."""
        with tf.GradientTape() as tape:
            loss = self.loss(inputs, outputs)
        self.optimiser.minimise(tape, loss)
        return {"model_loss": loss}

    def step(self) -> Step:
        """`update`, compiled."""
        inputs, outputs = self.net.weights[0].shape[0], self.net.weights[-1].shape[1]
        return compile_step(self.update, rows_spec("inputs", inputs), rows_spec("outputs", outputs))
