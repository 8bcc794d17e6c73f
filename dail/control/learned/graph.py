"""The tracker, trained by unrolling it through a frozen model of its robot."""

import numpy as np
import tensorflow as tf

from dail.config import Settings
from dail.control.learned.controller import LearnedController
from dail.nn.block import Losses, Step
from dail.nn.imagination import imagined_step
from dail.nn.mlp import MLP, fan_in_uniform, variable
from dail.nn.optimiser import Adam
from dail.nn.regressor import Regressor
from dail.scenarios.layout import Layout

_SOFTNESS = 0.05  # rounds a distance off near zero, where its gradient would jump
_ACTION_COST = 0.02  # in strides; without it, spare joints thrash
_SATURATION_COST = 1e-3  # on the output before tanh, which has no gradient once saturated
_SKEW_PART = np.cross(np.eye(3), np.eye(3)[:, None] / 2).reshape(3, 9).T.astype(np.float32)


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
        self.position_dim = layout.position_dim
        self.action_dim = layout.spec.action_dim
        self.followed = layout.followed
        self.held = layout.held(own.posture_weight, own.steady_weight, own.rotation_weight)
        self.state_dim = 2 * self.robot_dim + own.history * self.action_dim
        self.model = Regressor(
            self.state_dim + self.action_dim, self.robot_dim, settings.model, rng, decay=0.3
        )
        self.turn_dim, self.rotation = 0, None
        if rotation := layout.rotation(0):  # it is read from the robot's columns
            self.turn_dim = 3
            self.rotation = np.pad(
                rotation.matrix[layout.body.columns], [(0, self.effector_dim), (0, 0)]
            )
            self.turn_stride = variable(1.0, trainable=False)
        self.error_dim = self.effector_dim + self.turn_dim
        sizes = [self.state_dim + 2 * self.error_dim, *own.hidden, self.action_dim]
        self.net = MLP(fan_in_uniform(sizes, rng, last_scale=0.1), "silu")
        self.optimiser = Adam(self.net.learned(), own.learning_rate, clip=1.0)
        self.stride = variable(1.0, trainable=False)
        self.start_pose = variable(np.zeros(self.robot_dim), trainable=False)

    def imagine(self, start: tf.Tensor, offset: tf.Tensor, steps: tf.Tensor) -> Losses:
        """The losses of following a reference through the model, with distances in strides.

        `start` is [N, state_dim] robot states. The reference begins `offset`, [N, error_dim],
        from the effector, and moves by `steps`, [N, unroll, error_dim], in the expert's units. Both
        end with a turn if the hand can turn.
        """
        size = self.robot_dim
        stride = self.stride.value()
        unroll = steps.shape[1]
        limit = LearnedController.error_limit
        offset, steps = (self._in_strides(each) for each in (offset, steps))
        sizes = [feature.size for feature in self.followed] + [3] * bool(self.turn_dim)

        def advance(index: tf.Tensor, state: tf.Tensor, error: tf.Tensor, sums: tf.Tensor) -> tuple:
            step = tf.gather(steps, index, axis=1)
            error += step
            seen = [state]
            for way, ahead in zip(self._apart(error), self._apart(step), strict=True):
                seen += [way * limit / tf.maximum(_length(way, 1e-6), limit), ahead]
            output = self.net.forward(tf.concat(seen, axis=1))[0]
            action = tf.tanh(output)
            change = self.model.net(tf.concat([state, action], axis=1))
            robot = state[:, :size] + change
            older = state[:, 2 * size : -self.action_dim]
            error -= self._in_strides(self._motion(state[:, :size], change))

            parts = tf.split(error, sizes, axis=1)
            distance = tf.add_n([_length(part, _SOFTNESS) for part in parts])
            effort = _SATURATION_COST * tf.square(output) + _ACTION_COST * tf.square(action)
            posture = tf.zeros(1)
            for feature in self.held:
                bend = feature.difference(robot, self.start_pose) @ feature.read.matrix
                posture += feature.weight * _length(bend, _SOFTNESS) / stride
            sums += tf.stack([tf.reduce_mean(term) for term in (distance, effort, posture)])
            return index + 1, tf.concat([robot, change, action, older], axis=1), error, sums

        first = (0, start, offset, tf.zeros(3))
        sums = tf.while_loop(lambda *_: True, advance, first, maximum_iterations=unroll)[-1]
        names = ("tracking_loss", "effort_loss", "posture_loss")
        return dict(zip(names, tf.unstack(sums / unroll), strict=True))

    def _apart(self, errors: tf.Tensor) -> list[tf.Tensor]:
        """The effector's columns, and any turn."""
        size = self.effector_dim
        return [errors[..., :size], errors[..., size:]] if self.turn_dim else [errors]

    def _in_strides(self, errors: tf.Tensor) -> tf.Tensor:
        if not self.turn_dim:
            return errors / self.stride
        way, turn = self._apart(errors)
        return tf.concat([way / self.stride, turn / self.turn_stride], axis=-1)

    def _motion(self, robot: tf.Tensor, change: tf.Tensor) -> tf.Tensor:
        """[N, error_dim]. A small turn is the skew part of dR Rᵀ."""
        if not self.turn_dim:
            return change[:, -self.effector_dim :]
        rotation, rate = (tf.reshape(x @ self.rotation, [-1, 3, 3]) for x in (robot, change))
        spin = tf.reduce_sum(rate[:, :, None] * rotation[:, None], axis=3)
        turn = tf.reshape(spin, [-1, 9]) @ _SKEW_PART
        return tf.concat([change[:, -self.effector_dim :], turn], axis=1)

    def step(self, unroll: int) -> Step:
        """The compiled update of the tracker, on imagined episodes of `unroll` steps."""
        rows = self.settings.batch_size  # fixed: XLA must know the size of what a loop stores
        return imagined_step(
            self.imagine,
            self.net,
            self.optimiser,
            tf.TensorSpec([rows, self.state_dim], name="start"),
            tf.TensorSpec([rows, self.error_dim], name="offset"),
            tf.TensorSpec([rows, unroll, self.error_dim], name="steps"),
        )

    def export(self, layout: Layout) -> LearnedController:
        """The body controller in NumPy, reading its columns as `layout` says."""
        return LearnedController(
            network=self.net.export(),
            robot=layout.robot,
            effector_dim=self.effector_dim,
            stride=float(self.stride),
            action_dim=self.action_dim,
            history=self.settings.history,
            rotation=layout.rotation(0),
            turn_stride=float(self.turn_stride) if self.turn_dim else None,
            symmetric=layout.is_symmetric,
        )
