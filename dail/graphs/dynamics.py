"""Learned models: regression with a linear skip, and dynamics on top of it."""

import numpy as np
import tensorflow as tf

from dail.config import ModelSettings
from dail.graphs.placeholders import Placeholders, Shapes
from dail.nn.block import Losses, Step, compile_step, rows_spec
from dail.nn.mlp import HOLD, MLP, MUTE, fan_in_uniform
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
        x, y = self.net.inputs.fit(inputs, MUTE), self.net.outputs.fit(outputs, HOLD)
        ridge = x.T @ x / len(x) + 1e-3 * np.eye(x.shape[1])
        self.net.skip.assign(np.linalg.solve(ridge, x.T @ y / len(x)).astype("f"))  # type: ignore[union-attr]

    def loss(self, inputs: tf.Tensor, outputs: tf.Tensor) -> tf.Tensor:
        return smooth_l1(self.net.forward(inputs)[0] - self.net.outputs(outputs))

    def update(self, inputs: tf.Tensor, outputs: tf.Tensor) -> Losses:
        with tf.GradientTape() as tape:
            loss = self.loss(inputs, outputs)
        self.optimiser.minimise(tape, loss)
        return {"model_loss": loss}

    def step(self) -> Step:
        inputs, outputs = self.net.weights[0].shape[0], self.net.weights[-1].shape[1]
        return compile_step(self.update, rows_spec("inputs", inputs), rows_spec("outputs", outputs))


def body_dim(shapes: Shapes) -> int:
    """A *body* is what actions change: the state without its desired goal."""
    return shapes["state_dim"] - shapes.get("goal_dim", 0) + shapes.get("achieved_dim", 0)


class Dynamics(Regressor):
    """(body, action) to the body's change."""

    def __init__(self, shapes: Shapes, settings: ModelSettings, rng: np.random.Generator) -> None:
        size = body_dim(shapes)
        super().__init__(size + shapes["action_dim"], size, settings, rng)
        self.size = size

    def pairs(self, state: tf.Tensor, action: tf.Tensor, next_state: tf.Tensor) -> tuple:
        body = state[:, : self.size]
        return tf.concat([body, action], axis=1), next_state[:, : self.size] - body

    def predict(self, state: tf.Tensor, action: tf.Tensor) -> tf.Tensor:
        """The next state, with the same desired goal."""
        body = state[:, : self.size]
        change = self.net(tf.concat([body, action], axis=1))
        return tf.concat([body + change, state[:, self.size :]], axis=1)


def dynamics_steps(model: Dynamics, ph: Placeholders, *, frozen: bool) -> dict[str, Step]:
    def measure(*transition: tf.Tensor) -> Losses:
        return {"model_loss": model.loss(*model.pairs(*transition))}

    def update(*transition: tf.Tensor) -> Losses:
        return model.update(*model.pairs(*transition))

    specs = ph["state"], ph["action"], ph["next_state"]
    steps = {"model_error": compile_step(measure, *specs)}
    return steps if frozen else steps | {"dynamics": compile_step(update, *specs)}
