"""Convolutional networks on flattened uint8 images."""

import math
from collections.abc import Sequence

import numpy as np
import tensorflow as tf

from dail.controllers.vision import NATURE_LAYERS, Convolutions, ImageNetwork, as_hwc, check_image
from dail.core.arrays import Affine
from dail.nn.mlp import MLP, orthogonal, variable


class ConvolutionStack(tf.Module):
    """Unpadded ReLU convolutions on an HWC or CHW image of values up to 255."""

    def __init__(
        self,
        image_shape: Sequence[int],
        layers: Sequence[tuple[int, int, int]],
        rng: np.random.Generator,
        *,
        trainable: bool = True,
    ) -> None:
        super().__init__()
        check_image(image_shape, layers)
        self.image_shape, self.strides = tuple(image_shape), tuple(s for *_, s in layers)
        height, width, depth = as_hwc(image_shape)
        self.kernels, self.biases = [], []
        for channels, kernel, stride in layers:
            matrix = orthogonal((kernel * kernel * depth, channels), math.sqrt(2), rng)
            shape = (kernel, kernel, depth, channels)
            self.kernels.append(variable(matrix.reshape(shape), trainable=trainable))
            self.biases.append(variable(np.zeros(channels), trainable=trainable))
            height, width = ((side - kernel) // stride + 1 for side in (height, width))
            depth = channels
        self.output_shape = (height, width, depth)

    def learned(self) -> list[tf.Variable]:
        """What an optimiser may change."""
        return [*self.kernels, *self.biases]

    def images(self, pixels: tf.Tensor) -> tf.Tensor:
        """NHWC, from 0 to 1."""
        images = tf.reshape(tf.cast(pixels, tf.float32), [-1, *self.image_shape]) / 255
        is_hwc = as_hwc(self.image_shape) == tuple(self.image_shape)
        return images if is_hwc else tf.transpose(images, [0, 2, 3, 1])

    def __call__(self, pixels: tf.Tensor) -> tf.Tensor:
        maps = self.images(pixels)
        for kernel, bias, stride in zip(self.kernels, self.biases, self.strides, strict=True):
            maps = tf.nn.relu(tf.nn.conv2d(maps, kernel, stride, "VALID") + bias)
        return maps

    def export(self) -> Convolutions:
        """The same forward pass in NumPy."""
        layers = tuple(
            Affine(kernel.numpy().reshape(-1, kernel.shape[-1]), bias.numpy())
            for kernel, bias in zip(self.kernels, self.biases, strict=True)
        )
        sizes = tuple(kernel.shape[0] for kernel in self.kernels)
        return Convolutions(tuple(self.image_shape), layers, sizes, tuple(self.strides))


class NatureCNN(tf.Module):
    """Mnih et al. (2015). Columns after the image, such as goals, join the 512-unit layer."""

    def __init__(
        self,
        image_shape: Sequence[int],
        inputs: int,
        outputs: int,
        output_scale: float,
        rng: np.random.Generator,
        *,
        trainable: bool = True,
    ) -> None:
        super().__init__()
        self.stack = ConvolutionStack(image_shape, NATURE_LAYERS, rng, trainable=trainable)
        self.pixels = math.prod(image_shape)
        features = math.prod(self.stack.output_shape) + inputs - self.pixels
        matrices = [
            orthogonal((features, 512), math.sqrt(2), rng),
            orthogonal((512, outputs), output_scale, rng),
        ]
        self.top = MLP(matrices, "relu", input_limit=1e30, trainable=trainable)

    def learned(self) -> list[tf.Variable]:
        """What an optimiser may change."""
        return [*self.stack.learned(), *self.top.learned()]

    def share_trunk(self, other: "NatureCNN") -> None:
        """From now on, use the very variables of `other` in all layers but the last."""
        self.stack = other.stack
        self.top.share_trunk(other.top)

    def __call__(self, inputs: tf.Tensor) -> tf.Tensor:
        return self.top.outputs.undo(self.forward(inputs)[0])

    def forward(self, inputs: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """The output and the last hidden layer, for rows or for a batch of images."""
        inputs = tf.reshape(tf.cast(inputs, tf.float32), [-1, math.prod(inputs.shape[1:])])
        maps = self.stack(inputs[:, : self.pixels])
        flat = tf.reshape(maps, [-1, math.prod(self.stack.output_shape)])
        return self.top.forward(tf.concat([flat, inputs[:, self.pixels :]], axis=1))

    def export(self) -> ImageNetwork:
        """The same forward pass in NumPy."""
        return ImageNetwork(self.stack.export(), self.top.export())
