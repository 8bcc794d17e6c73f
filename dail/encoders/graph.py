"""Features from pixels: an autoencoder whose code also gives the effector's position."""

import math

import numpy as np
import tensorflow as tf

from dail.config.pixels import PixelSettings
from dail.controllers.vision import Encoder, Keypoints, as_hwc, keypoint_layers, map_places
from dail.core.specs import Spec
from dail.nn.block import Losses, Step, compile_step, rows_spec
from dail.nn.convolution import ConvolutionStack, NatureCNN
from dail.nn.mlp import MLP, fan_in_uniform
from dail.nn.optimiser import Adam
from dail.nn.regressor import smooth_l1

SHRINK = 4  # the decoder redraws the image this many times smaller


class SpatialSoftmax(tf.Module):
    """The expected place of each feature map (Finn et al. 2016): x and y for each keypoint."""

    def __init__(self, image_shape: tuple[int, ...], count: int, rng: np.random.Generator) -> None:
        super().__init__()
        self.stack = ConvolutionStack(image_shape, keypoint_layers(count), rng)

    def learned(self) -> list[tf.Variable]:
        """What an optimiser may change."""
        return self.stack.learned()

    def __call__(self, pixels: tf.Tensor) -> tf.Tensor:
        height, width, count = self.stack.output_shape
        maps = tf.transpose(tf.reshape(self.stack(pixels), [-1, height * width, count]), [0, 2, 1])
        weights = tf.nn.softmax(Keypoints.sharpness * tf.reshape(maps, [-1, height * width]))
        return tf.reshape(weights @ map_places(height, width), [-1, 2 * count])

    def export(self) -> Keypoints:
        """The same forward pass in NumPy."""
        return Keypoints(self.stack.export(), map_places(*self.stack.output_shape[:2]))


class Autoencoder(tf.Module):
    """Redrawing the image makes the code hold the whole pose, not only the effector."""

    def __init__(self, spec: Spec, settings: PixelSettings, rng: np.random.Generator) -> None:
        super().__init__()
        shape = spec.observation_shape
        size = 2 * settings.keypoints
        self.pixels, self.goal_dim = spec.observation_dim, spec.goal_dim
        self.code: SpatialSoftmax | NatureCNN
        if settings.encoder == "nature_cnn":
            self.code = NatureCNN(shape, self.pixels, size, 0.1, rng)
        else:
            self.code = SpatialSoftmax(shape, settings.keypoints, rng)
        height, width, channels = as_hwc(shape)
        thumbnail = math.prod((height // SHRINK, width // SHRINK, channels))
        self.decoder = MLP(fan_in_uniform([size, 128, 128, thumbnail], rng, 0.1), "silu")
        self.readout = MLP(fan_in_uniform([size, 64, spec.goal_dim], rng, 0.1), "silu", skip=True)
        for network in (self.decoder, self.readout):
            network.inputs.set(np.zeros(size), np.full(size, 0.25))
        parameters = [*self.code.learned(), *self.decoder.learned(), *self.readout.learned()]
        slower = 0.2 if settings.encoder == "nature_cnn" else 1.0  # it has far more weights
        self.optimiser = Adam(parameters, slower * settings.learning_rate, clip=1.0)

    def thumbnails(self, pixels: tf.Tensor) -> tf.Tensor:
        """What the decoder redraws: [N, pixels] images, shrunk and flattened."""
        small = tf.nn.avg_pool2d(self.code.stack.images(pixels), SHRINK, SHRINK, "VALID")
        return tf.reshape(small, [-1, math.prod(small.shape[1:])])

    def step(self) -> Step:
        """The compiled update, on uint8 images and where the effector is in each."""

        def update(pixels: tf.Tensor, effector: tf.Tensor) -> Losses:
            picture = self.decoder.outputs(self.thumbnails(pixels))
            with tf.GradientTape() as tape:
                code = self.code(pixels)
                redrawing = tf.reduce_mean(tf.square(self.decoder.forward(code)[0] - picture))
                locating = smooth_l1(self.readout.forward(code)[0] - self.readout.outputs(effector))
                total = redrawing + locating
            self.optimiser.minimise(tape, total)
            return {"redrawing_loss": redrawing, "locating_loss": locating}

        pixels = tf.TensorSpec([None, self.pixels], tf.uint8, "pixels")
        return compile_step(update, pixels, rows_spec("effector", self.goal_dim), xla=False)

    def export(self) -> Encoder:
        """The encoder and the effector's readout in NumPy."""
        return Encoder(self.code.export(), self.readout.export(), self.pixels)
