"""The one multilayer perceptron, and its export to NumPy."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from itertools import pairwise

import numpy as np
import tensorflow as tf

from dail.controllers.network import Network
from dail.core.arrays import Affine

ACTIVATIONS = {"relu": tf.nn.relu, "tanh": tf.tanh, "silu": lambda x: x * tf.sigmoid(x)}
# Standard deviations for columns that never vary in the data.
IGNORED_INPUT_STD = 1e6  # an input that varies later on must not matter
FIXED_OUTPUT_STD = 1e-6  # an output must not start to drift


def variable(value: object, *, trainable: bool = True) -> tf.Variable:
    """A float32 variable."""
    return tf.Variable(np.asarray(value, np.float32), trainable=trainable)


def frozen_if(frozen: bool) -> AbstractContextManager:
    """A scope in which, if `frozen`, new variables are not trainable."""
    forced = {"trainable": False} if frozen else {}
    return tf.variable_creator_scope(lambda create, **options: create(**options | forced))


def fan_in_uniform(
    sizes: Sequence[int], rng: np.random.Generator, last_scale: float = 1.0
) -> list[np.ndarray]:
    """Weight matrices between layers of these sizes, with variance 1 / inputs."""
    matrices = [rng.uniform(-1, 1, (m, n)) * np.sqrt(3 / max(m, 1)) for m, n in pairwise(sizes)]
    return [*matrices[:-1], last_scale * matrices[-1]]


def orthogonal(shape: tuple[int, int], gain: float, rng: np.random.Generator) -> np.ndarray:
    """A random matrix with orthogonal rows or columns of length `gain`."""
    left, _, right = np.linalg.svd(rng.standard_normal(shape), full_matrices=False)
    return gain * left @ right


class Scaler(tf.Module):
    """Per-column mean and standard deviation, saved with the weights."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.mean = variable(np.zeros(size), trainable=False)
        self.std = variable(np.ones(size), trainable=False)

    def set(self, mean: np.ndarray, std: np.ndarray) -> None:
        """Use this mean and deviation, each [size]."""
        self.mean.assign(np.asarray(mean, np.float32))
        self.std.assign(np.asarray(std, np.float32))

    def fit(self, rows: np.ndarray, constant: float) -> np.ndarray:
        """Take the statistics of `rows` and return them standardised.

        `rows` is [N, size]. A column that never varies gets the deviation `constant`.
        """
        mean, std = rows.mean(0, np.float64), rows.std(0, np.float64)
        std = np.where(std > 1e-6 * np.maximum(np.abs(mean), 1e-3), std, constant)
        self.set(mean, std)
        return np.where(std == constant, 0, (rows - mean) / std)

    def __call__(self, values: tf.Tensor) -> tf.Tensor:
        return (values - self.mean) * (1 / self.std)

    def undo(self, standard: tf.Tensor) -> tf.Tensor:
        """From standardised [N, size] values to their own units."""
        return standard * self.std + self.mean


class MLP(tf.Module):
    """Standardised inputs, hidden layers, a linear output, and optionally a linear skip.

    The hidden layers see standardised inputs clipped to `input_limit`; the skip sees them whole.
    """

    def __init__(
        self,
        matrices: Sequence[np.ndarray],
        activation: str,
        *,
        skip: bool = False,
        layer_norm: bool = False,
        input_limit: float = 5.0,
        trainable: bool = True,
    ) -> None:
        super().__init__()
        inputs, outputs = matrices[0].shape[0], matrices[-1].shape[1]
        self.activation, self.layer_norm, self.input_limit = activation, layer_norm, input_limit
        self.inputs, self.outputs = Scaler(inputs), Scaler(outputs)
        self.weights = [variable(matrix, trainable=trainable) for matrix in matrices]
        self.biases = [variable(np.zeros(m.shape[1]), trainable=trainable) for m in matrices]
        self.skip = variable(np.zeros((inputs, outputs)), trainable=trainable) if skip else None

    def learned(self) -> list[tf.Variable]:
        """What an optimiser may change."""
        return [*self.weights, *self.biases, *([] if self.skip is None else [self.skip])]

    def restandardise(self, rows: np.ndarray) -> None:
        """Standardise by these [N, inputs] `rows` from now on, and keep the function as it is."""
        mean, std = self.inputs.mean.numpy(), self.inputs.std.numpy()
        varied = (std != IGNORED_INPUT_STD) & (np.ptp(rows, axis=0) > 0)
        self.inputs.set(np.where(varied, rows.mean(0), mean), np.where(varied, rows.std(0), std))
        shift, stretch = (self.inputs.mean - mean) / std, self.inputs.std / std
        for weight, bias in ((self.weights[0], self.biases[0]), (self.skip, self.biases[-1])):
            if weight is not None:
                bias.assign_add(tf.linalg.matvec(weight, shift, transpose_a=True))
                weight.assign(weight * stretch[:, None])

    def share_trunk(self, other: "MLP") -> None:
        """From now on, use the very variables of `other` in all layers but the last."""
        self.inputs = other.inputs
        self.weights = [*other.weights[:-1], self.weights[-1]]
        self.biases = [*other.biases[:-1], self.biases[-1]]

    def __call__(self, inputs: tf.Tensor) -> tf.Tensor:
        return self.outputs.undo(self.forward(inputs)[0])

    def forward(
        self, inputs: tf.Tensor, dropout: tuple[tf.Tensor, tf.Tensor] | None = None
    ) -> tuple[tf.Tensor, tf.Tensor]:
        """The standardised output and the last hidden layer. `dropout` is a rate and a seed."""
        standard = self.inputs(inputs)
        hidden = tf.clip_by_value(standard, -self.input_limit, self.input_limit)
        for weight, bias in zip(self.weights[:-1], self.biases[:-1], strict=True):
            hidden = tf.matmul(hidden, weight) + bias
            if self.layer_norm:
                hidden = _layer_norm(hidden)
            hidden = ACTIVATIONS[self.activation](hidden)
        if dropout:
            rate, seed = dropout
            kept = tf.random.stateless_uniform(tf.shape(hidden), tf.stack([seed, 0])) >= rate
            hidden *= tf.cast(kept, tf.float32) / (1 - rate)
        output = tf.matmul(hidden, self.weights[-1]) + self.biases[-1]
        if self.skip is not None:
            output += tf.matmul(standard, self.skip)
        return output, hidden

    def export(self) -> Network:
        """The same forward pass in NumPy."""
        if self.layer_norm:
            raise ValueError("only critics use layer normalisation, and they never act")
        layers = zip(self.weights, self.biases, strict=True)
        return Network(
            self.inputs.mean.numpy(),
            self.inputs.std.numpy(),
            self.input_limit,
            tuple(Affine(weight.numpy(), bias.numpy()) for weight, bias in layers),
            self.activation,
            None if self.skip is None else self.skip.numpy(),
            self.outputs.mean.numpy(),
            self.outputs.std.numpy(),
        )


@tf.custom_gradient
def _layer_norm(values: tf.Tensor) -> tuple[tf.Tensor, object]:
    """Without gain or bias. The written-out gradient needs half the passes of the derived one."""
    centred = values - tf.reduce_mean(values, -1, keepdims=True)
    scale = tf.math.rsqrt(tf.reduce_mean(tf.square(centred), -1, keepdims=True) + 1e-5)
    normal = centred * scale

    def gradient(upstream: tf.Tensor) -> tf.Tensor:
        along = tf.reduce_mean(upstream * normal, -1, keepdims=True)
        return scale * (upstream - tf.reduce_mean(upstream, -1, keepdims=True) - normal * along)

    return normal, gradient


def dropout_of(
    rate: float, is_training: tf.Tensor, count: tf.Variable
) -> tuple[tf.Tensor, tf.Tensor] | None:
    """`MLP.forward`'s `dropout`, seeded by an optimiser's count so that a resumed run repeats."""
    return (rate * tf.cast(is_training, tf.float32), tf.cast(count, tf.int32)) if rate else None
