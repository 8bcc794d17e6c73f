"""A gait, trained as an arm's tracker is: by unrolling it through a frozen model of its robot."""

import numpy as np
import tensorflow as tf

from dail.config.walking import WalkingSettings
from dail.control.gait.body import Body
from dail.control.gait.controller import Gait
from dail.nn.block import Losses, Step
from dail.nn.imagination import imagined_step
from dail.nn.mlp import MLP, fan_in_uniform, variable
from dail.nn.optimiser import Adam
from dail.nn.regressor import Regressor

_SOFTNESS = 0.05  # rounds the error off near zero, where its gradient would jump
_SATURATION_COST = 1e-3  # on the output before tanh, which has no gradient once saturated
_MEMORIES = 3  # in an imagined episode; a body sways within a pace, so its error is averaged


def _turned_back(vectors: tf.Tensor, turn: tf.Tensor) -> tf.Tensor:
    """[N, 2] `vectors`, as a body sees them after it has made a [N, 1] `turn`."""
    return tf.cos(turn) * vectors + tf.sin(turn) * tf.stack([vectors[:, 1], -vectors[:, 0]], 1)


class Walking(tf.Module):
    """A body's model and its gait. `speed` is the fastest velocity that the gait is asked for."""

    def __init__(
        self,
        body: Body,
        velocity_dim: int,
        action_dim: int,
        settings: WalkingSettings,
        rng: np.random.Generator,
    ) -> None:
        super().__init__()
        self.body, self.settings, self.velocity_dim = body, settings, velocity_dim
        self.view_dim = len(body.lean.matrix)
        self.state_dim = self.view_dim + action_dim
        self.model = Regressor(
            self.state_dim + action_dim, self.view_dim, settings.model, rng, decay=0.1
        )
        sizes = [self.state_dim + velocity_dim, *settings.hidden, action_dim]
        self.net = MLP(fan_in_uniform(sizes, rng, last_scale=0.1), "silu")
        self.optimiser = Adam(self.net.learned(), settings.learning_rate, clip=1.0)
        self.speed = variable(1.0, trainable=False)

    def imagine(self, start: tf.Tensor, velocities: tf.Tensor, noise: tf.Tensor) -> Losses:
        """The losses of following [N, unroll, velocity_dim] `velocities` through the model.

        `start` is [N, state_dim]: a view and the last action. With a base, the velocities are
        relative to the heading there. `noise`, [N, unroll, view_dim], is added to the views.
        """
        own = self.settings
        size = self.velocity_dim
        unroll = velocities.shape[1]
        lean = self.body.lean
        share = min(_MEMORIES / unroll, 1.0)

        def advance(
            index: tf.Tensor, state: tf.Tensor, error: tf.Tensor, turn: tf.Tensor, sums: tf.Tensor
        ) -> tuple:
            wanted = tf.gather(velocities, index, axis=1)
            asked = _turned_back(wanted, turn) if self.body.base else wanted
            output = self.net.forward(tf.concat([state, asked], axis=1))[0]
            action = tf.tanh(output)
            view = state[:, : self.view_dim] + self.model.net(tf.concat([state, action], axis=1))
            view += tf.gather(noise, index, axis=1)
            velocity = view[:, -size:]
            if self.body.base:
                turn += view[:, -3:-2]
                velocity = _turned_back(velocity, -turn)
            error += share * ((velocity - wanted) / self.speed - error)

            distance = tf.sqrt(tf.reduce_sum(tf.square(error), axis=1) + _SOFTNESS**2)
            effort = _SATURATION_COST * tf.square(output) + own.effort_weight * tf.square(action)
            tilt = tf.reduce_sum(tf.square(view @ lean.matrix + lean.offset), axis=1)
            terms = distance, effort, own.upright_weight * tilt
            sums += tf.stack([tf.reduce_mean(term) for term in terms])
            return index + 1, tf.concat([view, action], axis=1), error, turn, sums

        first = 0, start, tf.zeros_like(start[:, :size]), tf.zeros_like(start[:, :1]), tf.zeros(3)
        sums = tf.while_loop(lambda *_: True, advance, first, maximum_iterations=unroll)[-1]
        names = ("tracking_loss", "effort_loss", "posture_loss")
        return dict(zip(names, tf.unstack(sums / unroll), strict=True))

    def step(self, unroll: int) -> Step:
        """The compiled update of the gait, on imagined episodes of `unroll` steps."""
        rows = self.settings.batch_size  # fixed: XLA must know the size of what a loop stores
        return imagined_step(
            self.imagine,
            self.net,
            self.optimiser,
            tf.TensorSpec([rows, self.state_dim], name="start"),
            tf.TensorSpec([rows, unroll, self.velocity_dim], name="velocities"),
            tf.TensorSpec([rows, unroll, self.view_dim], name="noise"),
        )

    def export(self) -> Gait:
        """The gait in NumPy."""
        return Gait(self.net.export(), self.body.columns, self.body.base)
