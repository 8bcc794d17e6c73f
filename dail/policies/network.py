"""Forward passes of trained networks, and the controller interface."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

Array = Any  # any array of the array API standard
Memory = dict[str, Array]


class Controller(Protocol):
    """A deterministic policy on batches, whose memory is passed in and out."""

    def memory(self, count: int) -> Memory:
        """Zeros, one row for each of `count` episodes that are about to start."""

    def act(self, state: Array, memory: Memory) -> tuple[Array, Memory]:
        """[N, action_dim] actions for [N, state_dim] states, and the next memory."""


def act_repeatably(controller: Controller, state: Array, memory: Memory) -> tuple[Array, Memory]:
    """Act in float64 and round to float32, so that every runtime keeps the very same memory.

    A controller that remembers its own actions amplifies any rounding difference while it is not
    the one that drives the robot, as when two runtimes are compared on one episode.
    """
    if not memory:
        return controller.act(state, memory)
    xp = state.__array_namespace__()

    def cast(values: Memory, dtype: Any) -> Memory:  # a script's memory is its Python objects
        return {k: v if isinstance(v, list) else xp.astype(v, dtype) for k, v in values.items()}

    action, after = controller.act(xp.astype(state, xp.float64), cast(memory, xp.float64))
    return xp.astype(action, xp.float32), cast(after, xp.float32)


def join(*parts: Array) -> Array:
    """Batches side by side."""
    return parts[0].__array_namespace__().concat(list(parts), axis=1)


def clip(values: Array, low: Any, high: Any) -> Array:
    """`values` kept between `low` and `high`, which may be numbers or arrays."""
    xp = values.__array_namespace__()
    return xp.minimum(xp.maximum(values, low), high)


@dataclass(frozen=True)
class Affine:
    """x @ matrix + offset: picks columns, sums them, or changes their frame."""

    matrix: np.ndarray
    offset: np.ndarray

    def __call__(self, inputs: Array) -> Array:
        return inputs @ self.matrix + self.offset

    @property
    def size(self) -> int:
        """The number of output columns."""
        return self.matrix.shape[1]

    def then(self, other: "Affine") -> "Affine":
        """This map followed by `other`, as one."""
        return Affine(self.matrix @ other.matrix, other(self.offset))


@dataclass(frozen=True)
class Network:
    """A multilayer perceptron between standardised inputs and outputs."""

    input_mean: np.ndarray
    input_std: np.ndarray
    input_limit: float | np.ndarray
    layers: tuple[Affine, ...]
    activation: str
    skip: np.ndarray | None
    output_mean: np.ndarray
    output_std: np.ndarray

    def __call__(self, inputs: Array) -> Array:
        standard = (inputs - self.input_mean) / self.input_std
        hidden = clip(standard, -self.input_limit, self.input_limit)
        for layer in self.layers[:-1]:
            hidden = activate(layer(hidden), self.activation)
        output = self.layers[-1](hidden)
        if self.skip is not None:
            output = output + standard @ self.skip
        return output * self.output_std + self.output_mean


def linear_network(layer: Affine) -> Network:
    """A `Network` that is only this `layer`."""
    inputs, outputs = (np.zeros(size, np.float32) for size in layer.matrix.shape)
    return Network(inputs, inputs + 1, 1e30, (layer,), "relu", None, outputs, outputs + 1)


def activate(values: Array, name: str) -> Array:
    """The activation function called `name`, on each of `values`."""
    return ACTIVATIONS[name](values.__array_namespace__(), values)


def _erf(xp: Any, x: Array) -> Array:
    """Abramowitz and Stegun 7.1.26, good to 1.5e-7. The array API standard has no erf."""
    t, series = 1 / (1 + 0.3275911 * xp.abs(x)), 0.0
    for coefficient in (1.061405429, -1.453152027, 1.421413741, -0.284496736, 0.254829592):
        series = (series + coefficient) * t
    return xp.sign(x) * (1 - series * xp.exp(-x * x))


def _softplus(xp: Any, x: Array) -> Array:
    return xp.maximum(x, 0.0) + xp.log(1 + xp.exp(-xp.abs(x)))


# In forms that cannot overflow. Each takes the array's namespace and the array.
ACTIVATIONS: dict[str, Callable[[Any, Array], Array]] = {
    "relu": lambda xp, x: xp.maximum(x, 0.0),
    "tanh": lambda xp, x: xp.tanh(x),
    "silu": lambda xp, x: 0.5 * x + 0.5 * x * xp.tanh(0.5 * x),
    "sigmoid": lambda xp, x: 0.5 + 0.5 * xp.tanh(0.5 * x),
    "elu": lambda xp, x: xp.maximum(x, 0.0) + xp.exp(xp.minimum(x, 0.0)) - 1,
    "leakyrelu": lambda xp, x: xp.maximum(x, 0.01 * x),
    "gelu": lambda xp, x: 0.5 * x * (1 + _erf(xp, x * 0.5**0.5)),
    "softplus": _softplus,
    "mish": lambda xp, x: x * xp.tanh(_softplus(xp, x)),
    "erf": _erf,
}


def side_by_side(*maps: Affine) -> Affine:
    """One map whose output is those of `maps`, joined."""
    return Affine(np.hstack([m.matrix for m in maps]), np.hstack([m.offset for m in maps]))


def length(vectors: Array) -> Array:
    """[N, 1] Euclidean lengths."""
    xp = vectors.__array_namespace__()
    return xp.sqrt(xp.sum(vectors * vectors, axis=1, keepdims=True))


def picking(columns: Sequence[int], width: int) -> Affine:
    """The map that takes these `columns` out of `width`."""
    matrix = np.zeros((width, len(columns)), np.float32)
    matrix[list(columns), range(len(columns))] = 1
    return Affine(matrix, np.zeros(len(columns), np.float32))


def nested(prefix: str, memory: Memory) -> Memory:
    """An inner controller's memory, under names that cannot clash with the outer one's."""
    return {prefix + name: value for name, value in memory.items()}


def act_nested(
    prefix: str, inner: Controller, state: Array, memory: Memory
) -> tuple[Array, Memory]:
    """Let `inner` act on its `nested` part of `memory`. Returns its action and that part."""
    own = {name.removeprefix(prefix): memory[name] for name in memory if name.startswith(prefix)}
    action, after = inner.act(state, own)
    return action, nested(prefix, after)
