"""Forward passes on images, and controllers for learners that see nothing else."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from dail.errors import InputError
from dail.policies.network import Affine, Array, Network, activate, join

NATURE_LAYERS = ((32, 8, 4), (64, 4, 2), (64, 3, 1))  # channels, kernel size, stride


def as_hwc(shape: Sequence[int]) -> tuple[int, ...]:
    """An image's height, width and channels. The shorter end of its shape is the channels."""
    return (shape[1], shape[2], shape[0]) if shape[0] < shape[2] else tuple(shape)


def check_image(shape: Sequence[int], layers: Sequence[tuple[int, int, int]]) -> None:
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
        xp, values = pixels.__array_namespace__(), pixels / 255.0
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
