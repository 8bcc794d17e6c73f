"""The action map, trained through a frozen model of the expert's body.

The learner's step is modelled as `model(state, u @ gains + offset + correction(state, step))`. That
leaves little to learn from the learner's own steps. By the equation of motion, other gears are
`gains` alone, and other armature, damping or overall mass add a correction that is linear.
"""

from collections.abc import Sequence

import numpy as np
import tensorflow as tf
from scipy.optimize import linear_sum_assignment

from dail.config.grounded import GroundedSettings
from dail.core.arrays import Affine
from dail.core.episodes import Episode, transitions
from dail.maps.grounded.controller import ActionMap
from dail.nn.block import Block, Losses, compile_step, rows_spec
from dail.nn.fitting import BLOCK, batches, descend
from dail.nn.mlp import FIXED_OUTPUT_STD, IGNORED_INPUT_STD, MLP, fan_in_uniform, variable
from dail.nn.optimiser import Adam
from dail.nn.regressor import Regressor, smooth_l1

_HIDDEN = (64, 64)
_BATCH = 128
_RATE = 3e-3
_CORRECTION = 0.2  # its usual size, beside actions in [-1, 1]
_SAME_MOTOR = 0.9  # the cosine between two effects; the same motor of a walker has over 0.95
_CORRECTING = 4  # times the updates: a correction and the gains trade off, and settle slowly
_DAMPING = 1e-4  # of the inverse, so that a dead motor is not asked for everything


def steps_of(episodes: Sequence[Episode]) -> tuple[np.ndarray, np.ndarray]:
    """A body model's inputs, [N, state_dim + action_dim], and outputs, [N, state_dim]."""
    data = transitions(episodes)
    return np.hstack([data.state, data.action]), data.next_state - data.state


def linear_gains(theirs: Sequence[Episode], ours: Sequence[Episode]) -> np.ndarray:
    """[our actions, their actions]: the gains that explain two robots' play, by least squares.

    Gradient descent from the identity does not find a reversed motor.
    """
    spread = steps_of(theirs)[1].std(axis=0)
    weights = np.divide(1, spread, out=np.zeros_like(spread), where=spread > 0)

    def effects(episodes: Sequence[Episode]) -> np.ndarray:
        inputs, changes = steps_of(episodes)
        fit = np.linalg.lstsq(inputs - inputs.mean(axis=0), changes * weights, rcond=1e-6)[0]
        return fit[changes.shape[1] :]

    own, other = effects(ours), effects(theirs)
    paired = _one_to_one(own, other)
    return own @ np.linalg.pinv(other, rcond=1e-3) if paired is None else paired


def _one_to_one(own: np.ndarray, other: np.ndarray) -> np.ndarray | None:
    """Pairs the motors, from [actions, state_dim] effects; None unless each is like another's.

    A hip and a knee have much the same effect, and a free fit spreads its noise between them.
    """
    lengths = [np.linalg.norm(each, axis=1) + 1e-12 for each in (own, other)]
    cosines = own @ other.T / np.outer(*lengths)
    pairs = linear_sum_assignment(np.abs(cosines), maximize=True)
    if len(own) != len(other) or np.abs(cosines[pairs]).min() < _SAME_MOTOR:
        return None
    gains = np.zeros_like(cosines)
    gains[pairs] = (cosines * np.outer(lengths[0], 1 / lengths[1]))[pairs]
    return gains


class Grounding(tf.Module):
    """The map's variables. It starts at these `gains`, [learner's actions, expert's actions]."""

    def __init__(
        self,
        model: Regressor,
        gains: np.ndarray,
        expert: Sequence[Episode],
        settings: GroundedSettings,
        rng: np.random.Generator,
    ) -> None:
        super().__init__()
        data = transitions(expert)
        self.model = model
        self.settings = settings
        self.state_dim = data.state.shape[1]
        self.gains = variable(gains)
        self.offset = variable(np.zeros(gains.shape[1]))
        sizes = [2 * self.state_dim, *_HIDDEN, gains.shape[1]]
        self.correction = MLP(fan_in_uniform(sizes, rng, last_scale=0.0), "silu", skip=True)
        self.correction.inputs.fit(
            np.hstack([data.state, data.next_state - data.state]), IGNORED_INPUT_STD
        )
        self.correction.outputs.set(np.zeros(sizes[-1]), np.full(sizes[-1], _CORRECTION))
        self.optimiser = Adam([self.gains, self.offset, *self.correction.learned()], _RATE, clip=1)
        specs = (
            rows_spec("inputs", self.state_dim + len(gains)),
            rows_spec("changes", self.state_dim),
        )
        self.block = Block(compile_step(self._update, *specs, tf.TensorSpec([2], name="parts")))

    def _update(self, inputs: tf.Tensor, changes: tf.Tensor, parts: tf.Tensor) -> Losses:
        """`parts` switch the correction's linear part and its hidden layers on."""
        state = inputs[:, : self.state_dim]
        action = inputs[:, self.state_dim :]
        net = self.model.net
        varies = tf.cast(net.outputs.std > 2 * FIXED_OUTPUT_STD, tf.float32)

        def effective(step: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
            seen = tf.concat([state, step], axis=1)
            linear = _CORRECTION * self.correction.inputs(seen) @ self.correction.skip
            rest = parts[1] * (self.correction(seen) - linear)
            mapped = action @ self.gains + self.offset + parts[0] * linear + rest
            return tf.concat([state, mapped], axis=1), rest

        # Given the real step, the correction would read the answer off it and ignore the action.
        step = net(effective(changes)[0])
        with tf.GradientTape() as tape:
            mapped, rest = effective(step)
            miss = smooth_l1(varies * (net.forward(mapped)[0] - net.outputs(changes)))
            loss = miss + self.settings.correction_penalty * tf.reduce_mean(tf.abs(rest))
        self.optimiser.minimise(tape, loss)
        return {"step_loss": miss}

    def fit(self, episodes: Sequence[Episode], parts: int, rng: np.random.Generator) -> ActionMap:
        """Train further on the learner's `episodes`, with no fewer `parts` than before.

        0 is the gains alone, 1 adds the linear correction, and 2 its hidden layers.
        """
        columns = dict(zip(("inputs", "changes"), steps_of(episodes), strict=True))
        switch = {"parts": np.tile([parts > 0, parts > 1], (BLOCK, 1))}
        descend(
            self.block,
            [self.optimiser],
            self.settings.updates * (_CORRECTING if parts else 1),
            lambda: batches(columns, _BATCH, rng) | switch,
        )
        gains = self.gains.numpy()
        inverse = np.linalg.solve(gains.T @ gains + _DAMPING * np.eye(gains.shape[1]), gains.T)
        undo = Affine(inverse.astype("f"), (-self.offset.numpy() @ inverse).astype("f"))
        return (
            ActionMap(undo, self.correction.export(), self.model.net.export())
            if parts
            else ActionMap(undo)
        )
