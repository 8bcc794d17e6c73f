"""Forward passes of trained networks."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from dail.core.arrays import Affine, Array, clip, namespace, times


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
            output = output + times(standard, self.skip)
        return output * self.output_std + self.output_mean


def linear_network(layer: Affine) -> Network:
    """A `Network` that is only this `layer`."""
    inputs, outputs = (np.zeros(size, np.float32) for size in layer.matrix.shape)
    return Network(inputs, inputs + 1, 1e30, (layer,), "relu", None, outputs, outputs + 1)


def activate(values: Array, name: str) -> Array:
    """The activation called `name`, on each of `values`. A parameter follows a colon: "elu:0.5"."""
    kind, *parameters = name.split(":")
    return ACTIVATIONS[kind](namespace(values), values, *map(float, parameters))


def _erf(xp: Any, x: Array) -> Array:
    """Abramowitz and Stegun 7.1.26, good to 1.5e-7. The array API standard has no erf."""
    t = 1 / (1 + 0.3275911 * xp.abs(x))
    series = 0.0
    for coefficient in (1.061405429, -1.453152027, 1.421413741, -0.284496736, 0.254829592):
        series = (series + coefficient) * t
    return xp.sign(x) * (1 - series * xp.exp(-x * x))


def _elu(xp: Any, x: Array, alpha: float = 1.0) -> Array:
    return xp.maximum(x, 0.0) + alpha * xp.exp(xp.minimum(x, 0.0)) - alpha


def _leaky_relu(xp: Any, x: Array, slope: float = 0.01) -> Array:
    return xp.maximum(x, 0.0) + slope * xp.minimum(x, 0.0)


def _softplus(xp: Any, x: Array) -> Array:
    return xp.maximum(x, 0.0) + xp.log(1 + xp.exp(-xp.abs(x)))


# In forms that cannot overflow. Each takes the array's namespace and the array.
ACTIVATIONS: dict[str, Callable[..., Array]] = {
    "relu": lambda xp, x: xp.maximum(x, 0.0),
    "tanh": lambda xp, x: xp.tanh(x),
    "silu": lambda xp, x: 0.5 * x + 0.5 * x * xp.tanh(0.5 * x),
    "sigmoid": lambda xp, x: 0.5 + 0.5 * xp.tanh(0.5 * x),
    "elu": _elu,
    "leakyrelu": _leaky_relu,
    "gelu": lambda xp, x: 0.5 * x * (1 + _erf(xp, x * 0.5**0.5)),
    "softplus": _softplus,
    "mish": lambda xp, x: x * xp.tanh(_softplus(xp, x)),
    "erf": _erf,
}
