"""Forward passes on images."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from dail.controllers.network import Network, activate
from dail.core.arrays import Affine, Array, join, namespace
from dail.core.errors import InputError

NATURE_LAYERS = ((32, 8, 4), (64, 4, 2), (64, 3, 1))  # channels, kernel size, stride


def as_hwc(shape: Sequence[int]) -> tuple[int, ...]:
    """An image's height, width and channels. The shorter end of its shape is the channels."""
    return (shape[1], shape[2], shape[0]) if shape[0] < shape[2] else tuple(shape)


def check_image(shape: Sequence[int], layers: Sequence[tuple[int, int, int]]) -> None:
    """Refuse an observation `shape` that is too small an image for these `layers`."""
    least = 1
    for _, kernel, stride in reversed(layers):
        least = (least - 1) * stride + kernel
    if len(shape) != 3 or min(as_hwc(shape)[:2]) < least:
        raise InputError(
            f"this network needs an image of at least {least}x{least} pixels, HWC or CHW, and "
            f"the observation's shape is {tuple(shape)}"
        )


@dataclass(frozen=True)
class Convolutions:
    """Unpadded ReLU convolutions, each as a gather of patches and a matrix product."""

    image_shape: tuple[int, ...]
    layers: tuple[Affine, ...]
    kernel_sizes: tuple[int, ...]
    strides: tuple[int, ...]

    @property
    def pixels(self) -> int:
        """The number of columns in a flattened image."""
        return math.prod(self.image_shape)

    @cached_property
    def patches(self) -> list[np.ndarray]:
        """Per layer, [height, width, patch] indices into its flattened input."""
        places = np.arange(self.pixels).reshape(self.image_shape)
        if as_hwc(self.image_shape) != self.image_shape:
            places = places.transpose(1, 2, 0)
        patches = []
        for layer, size, stride in zip(self.layers, self.kernel_sizes, self.strides, strict=True):
            windows = sliding_window_view(places, (size, size, places.shape[2]))[::stride, ::stride]
            height, width = windows.shape[:2]
            patches.append(windows.reshape(height, width, -1))
            places = np.arange(height * width * layer.size).reshape(height, width, -1)
        return patches

    def __call__(self, pixels: Array) -> Array:
        """[N, height * width * channels] feature maps."""
        xp = namespace(pixels)
        values = pixels / 255.0
        for layer, patch in zip(self.layers, self.patches, strict=True):
            gathered = xp.take(values, xp.asarray(patch.ravel()), axis=1)
            maps = activate(layer(xp.reshape(gathered, (-1, patch.shape[2]))), "relu")
            values = xp.reshape(maps, (-1, patch.shape[0] * patch.shape[1] * layer.size))
        return values


@dataclass(frozen=True)
class ImageNetwork:
    """Convolutions on the first columns, then a network on their maps and the other columns."""

    convolutions: Convolutions
    top: Network

    def __call__(self, inputs: Array) -> Array:
        split = self.convolutions.pixels
        return self.top(join(self.convolutions(inputs[:, :split]), inputs[:, split:]))


def keypoint_layers(count: int) -> tuple[tuple[int, int, int], ...]:
    """Channels, kernel size and stride of the layers that give `count` feature maps."""
    return ((16, 4, 2), (16, 3, 2), (count, 1, 1))


def map_places(height: int, width: int) -> np.ndarray:
    """[height * width, 2] coordinates of a feature map's cells, from -1 to 1."""
    grid = np.meshgrid(np.linspace(-1, 1, width), np.linspace(-1, 1, height))
    return np.stack(grid, axis=-1).reshape(-1, 2).astype(np.float32)


@dataclass(frozen=True)
class Keypoints:
    """A spatial softmax: the expected place of each feature map."""

    convolutions: Convolutions
    places: np.ndarray
    sharpness: float = 4.0  # multiplies a feature map before its softmax

    def __call__(self, pixels: Array) -> Array:
        xp = namespace(pixels)
        count = self.convolutions.layers[-1].size
        maps = self.sharpness * xp.reshape(
            self.convolutions(pixels), (-1, self.places.shape[0], count)
        )
        maps = xp.permute_dims(maps, (0, 2, 1))
        weights = xp.exp(maps - xp.max(maps, axis=2, keepdims=True))
        points = weights @ self.places / xp.sum(weights, axis=2, keepdims=True)
        return xp.reshape(points, (-1, 2 * count))


@dataclass(frozen=True)
class Encoder:
    """A state with an image becomes (features, estimated effector, desired goal).

    The state's own achieved goal is not read.
    """

    code: Keypoints | ImageNetwork
    readout: Network
    pixels: int

    def __call__(self, state: Array) -> Array:
        code = self.code(state[:, : self.pixels])
        return join(code, self.readout(code), state[:, -self.readout.output_mean.shape[0] :])
