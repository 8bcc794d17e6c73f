"""Learned models: regression with a linear skip, and dynamics on top of it."""

import numpy as np
import tensorflow as tf

from dail.config.networks import ModelSettings
from dail.nn.block import Losses, Step, compile_step
from dail.nn.placeholders import Placeholders, Shapes
from dail.nn.regressor import Regressor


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
        """The regression's inputs and outputs for a batch of transitions."""
        body = state[:, : self.size]
        return tf.concat([body, action], axis=1), next_state[:, : self.size] - body

    def predict(self, state: tf.Tensor, action: tf.Tensor) -> tf.Tensor:
        """The next state, with the same desired goal."""
        body = state[:, : self.size]
        change = self.net(tf.concat([body, action], axis=1))
        return tf.concat([body + change, state[:, self.size :]], axis=1)


def dynamics_steps(model: Dynamics, ph: Placeholders, *, frozen: bool) -> dict[str, Step]:
    """The compiled `model_error`, and unless `frozen` the `dynamics` update."""

    def measure(*transition: tf.Tensor) -> Losses:
        return {"model_loss": model.loss(*model.pairs(*transition))}

    def update(*transition: tf.Tensor) -> Losses:
        return model.update(*model.pairs(*transition))

    specs = ph["state"], ph["action"], ph["next_state"]
    steps = {"model_error": compile_step(measure, *specs)}
    return steps if frozen else steps | {"dynamics": compile_step(update, *specs)}
