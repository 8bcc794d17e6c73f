"""Training a controller by unrolling it through a frozen model of its robot."""

from collections.abc import Callable

import tensorflow as tf

from dail.nn.block import Losses, Step, compile_step
from dail.nn.mlp import MLP
from dail.nn.optimiser import Adam


def imagined_step(
    imagine: Callable[..., Losses], net: MLP, optimiser: Adam, *specs: tf.TensorSpec
) -> Step:
    """The compiled update of `net` alone, down the sum of the losses that `imagine` returns."""

    def update(*batch: tf.Tensor) -> Losses:
        with tf.GradientTape(watch_accessed_variables=False) as tape:
            tape.watch(net.learned())
            losses = imagine(*batch)
            total = tf.add_n(list(losses.values()))
        optimiser.minimise(tape, total)
        return losses

    return compile_step(update, *specs)
