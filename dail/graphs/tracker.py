"""The tracker, trained by unrolling it through a frozen model of its robot."""

import numpy as np
import tensorflow as tf

from dail.config import Settings
from dail.graphs.dynamics import Regressor
from dail.layout import Layout
from dail.nn.block import Losses, Step, compile_step, rows_spec
from dail.nn.mlp import MLP, fan_in_uniform, variable
from dail.nn.optimiser import Adam
from dail.policies.tracker import ERROR_LIMIT, Tracker


def _length(vectors: tf.Tensor, softness: float) -> tf.Tensor:
    return tf.sqrt(tf.reduce_sum(tf.square(vectors), axis=1, keepdims=True) + softness**2)


class Tracking(tf.Module):
    """A robot's model and its tracker.

    Both read a *robot state*: the `robot` columns with the effector, their last change, and the
    last few actions. That much history absorbs delay, lag and missing velocities.
    """

    def __init__(self, layout: Layout, settings: Settings, rng: np.random.Generator) -> None:
        super().__init__()
        self.settings = own = settings.tracker
        self.robot_dim, self.effector_dim = layout.robot.size, layout.effector.size
        self.position_dim, self.action_dim = layout.position_dim, layout.spec.action_dim
        self.joints = tuple(layout.robot_columns.index(each) for each in layout.joint_columns)
        self.state_dim = 2 * self.robot_dim + own.history * self.action_dim
        self.model = Regressor(
            self.state_dim + self.action_dim, self.robot_dim, settings.model, rng, decay=0.3
        )
        sizes = [self.state_dim + 2 * self.effector_dim, *own.hidden, self.action_dim]
        self.net = MLP(fan_in_uniform(sizes, rng, last_scale=0.1), "silu")
        self.optimiser = Adam(self.net.learned(), own.learning_rate, clip=1.0)
        self.stride = variable(1.0, trainable=False)
        self.start_pose = variable(np.zeros(len(self.joints)), trainable=False)

    def imagine(self, start: tf.Tensor, offset: tf.Tensor, steps: tf.Tensor) -> Losses:
        """Follow a reference that begins `offset` from the effector and moves by `steps`."""
        size, stride, split = self.robot_dim, self.stride.value(), self.position_dim
        robot, change, actions = start[:, :size], start[:, size : 2 * size], start[:, 2 * size :]
        reference = robot[:, -self.effector_dim :] + offset
        terms: dict[str, list] = {"tracking_loss": [], "posture_loss": [], "effort_loss": []}
        for step in tf.unstack(steps, self.settings.unroll, axis=1):
            reference += step
            error = (reference - robot[:, -self.effector_dim :]) / stride
            error *= ERROR_LIMIT / tf.maximum(_length(error, 1e-6), ERROR_LIMIT)
            state = tf.concat([robot, change, actions], axis=1)
            output = self.net.forward(tf.concat([state, error, step / stride], axis=1))[0]
            action = tf.tanh(output)
            change = self.model.net(tf.concat([state, action], axis=1))
            robot += change
            actions = tf.concat([action, actions], axis=1)[:, : actions.shape[1]]

            miss = (reference - robot[:, -self.effector_dim :]) / stride
            distance = _length(miss[:, :split], 0.05)
            if self.effector_dim > split:
                distance += _length(miss[:, split:], 0.05)
            terms["tracking_loss"].append(distance)
            terms["effort_loss"].append(1e-3 * tf.square(output) + 0.02 * tf.square(action))
            if self.joints:
                bend = _length(tf.gather(robot, self.joints, axis=1) - self.start_pose, 0.05)
                terms["posture_loss"].append(self.settings.posture_weight * bend / stride)
        return {name: tf.reduce_mean(tf.stack(values)) for name, values in terms.items() if values}

    def step(self) -> Step:
        def update(start: tf.Tensor, offset: tf.Tensor, steps: tf.Tensor) -> Losses:
            with tf.GradientTape(watch_accessed_variables=False) as tape:
                tape.watch(self.net.learned())
                losses = self.imagine(start, offset, steps)
                total = tf.add_n(list(losses.values()))
            self.optimiser.minimise(tape, total)
            return losses

        return compile_step(
            update,
            rows_spec("start", self.state_dim),
            rows_spec("offset", self.effector_dim),
            rows_spec("steps", self.settings.unroll, self.effector_dim),
        )

    def export(self, layout: Layout) -> Tracker:
        return Tracker(
            self.net.export(),
            layout.robot,
            self.effector_dim,
            float(self.stride),
            self.action_dim,
            self.settings.history,
        )
