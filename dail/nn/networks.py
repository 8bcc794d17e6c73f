"""The trunks that `--network` names, each with a linear output on top.

`--network` applies to every algorithm; `nature_cnn` not to DDPG.

- `mlp`: 64, 64 tanh, orthogonal with gain √2. PPO's default.
- `fcnet`: 256, 256 tanh, with normalised columns. `--net.hidden` and `--net.activation` change this
  and `mlp`.
- `small`: Three tanh layers: the observation's size, ⌊√(h1·h3)⌋, the action's size. Weights within
  ±0.05, learning rate 9e-4/√h2. The log-variance is -1 plus the sum of max(1, 10·h3 // 48) rows of
  variables.
- `large`: The same, with h1 and h3 ten times as wide.
- `nature_cnn`: Convolutions 32 x 8 x 8/4, 64 x 4 x 4/2, 64 x 3 x 3/1, then 512 units. uint8 images,
  HWC or CHW, at least 36 x 36. The default for images.

With `--net.shared-trunk`, the policy, value and ratio heads of PPO and `opposd` share all layers
but their last. PPO then takes one step on the policy's loss plus `--ppo.value-weight` times the
value's.

A policy's output layer starts at scale 0.01, a value's at 1. `--net.no-free-logstd` takes the log
standard deviations from the output's second half, and `--net.inverse-temperature` multiplies a
categorical policy's logits.
"""

import math
from collections.abc import Callable, Sequence
from itertools import pairwise

import numpy as np

from dail.config.networks import NetworkSettings
from dail.core.errors import unknown
from dail.nn.convolution import NatureCNN
from dail.nn.mlp import MLP, orthogonal

NETWORKS = ("fcnet", "small", "large", "mlp", "nature_cnn")
Initialiser = Callable[[tuple[int, int], float, np.random.Generator], np.ndarray]


def column_normalised(shape: tuple[int, int], norm: float, rng: np.random.Generator) -> np.ndarray:
    """A random matrix whose columns each have length `norm`."""
    matrix = rng.standard_normal(shape)
    return norm * matrix / np.linalg.norm(matrix, axis=0)


def _uniform(shape: tuple[int, int], bound: float, rng: np.random.Generator) -> np.ndarray:
    return rng.uniform(-bound, bound, shape)


def hidden_sizes(name: str, inputs: int, action_size: int, settings: NetworkSettings) -> list[int]:
    """The layer widths of the network called `name`."""
    if name not in ("small", "large"):
        return list(settings.hidden or ((256, 256) if name == "fcnet" else (64, 64)))
    first, last = inputs, action_size
    if name == "large":
        first, last = inputs * settings.multiplier, 10 * action_size
    return [first, math.isqrt(first * last), last]


def default_rate(name: str, sizes: Sequence[int]) -> float:
    """The learning rate for the network called `name`, with these layer widths."""
    return 9e-4 / math.sqrt(sizes[1]) if name in ("small", "large") else 5e-4


def build_network(
    name: str,
    inputs: int,
    outputs: int,
    output_scale: float,
    action_size: int,
    settings: NetworkSettings,
    rng: np.random.Generator,
    *,
    image_shape: Sequence[int] = (),
    trainable: bool = True,
) -> MLP | NatureCNN:
    """A network on rows of `inputs` columns, of which any image comes first, flattened."""
    if name not in NETWORKS:
        raise unknown("network", name, NETWORKS)
    if name == "nature_cnn":
        return NatureCNN(image_shape, inputs, outputs, output_scale, rng, trainable=trainable)
    layers = layer_matrices(name, inputs, outputs, output_scale, action_size, settings, rng)
    return MLP(*layers, trainable=trainable)


def layer_matrices(
    name: str,
    inputs: int,
    outputs: int,
    output_scale: float,
    action_size: int,
    settings: NetworkSettings,
    rng: np.random.Generator,
) -> tuple[list[np.ndarray], str]:
    """A vector network's first weights, and its activation."""
    sizes = [inputs, *hidden_sizes(name, inputs, action_size, settings)]
    initialisers: dict[str, tuple[Initialiser, float]] = {
        "fcnet": (column_normalised, 1.0),
        "mlp": (orthogonal, math.sqrt(2)),
    }
    initialise, scale = initialisers.get(name, (_uniform, 0.05))
    matrices = [initialise(shape, scale, rng) for shape in pairwise(sizes)]
    head = orthogonal if name == "mlp" else column_normalised
    matrices.append(head((sizes[-1], outputs), output_scale, rng))
    return matrices, settings.activation if name in initialisers else "tanh"
