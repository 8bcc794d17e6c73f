"""Compiled steps, and update blocks that call them many times inside one XLA loop."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from typing import Any

import numpy as np
import tensorflow as tf

from dail.core.errors import RunError
from dail.nn.naming import numbered_by

Losses = dict[str, tf.Tensor]
Step = Any  # a tf.function with an input signature, returning Losses
Feed = Mapping[str, np.ndarray]


def compile_step(function: Callable[..., Losses], *specs: tf.TensorSpec, xla: bool = True) -> Step:
    """Pass `xla=False` for convolutions: XLA's CPU code for their gradients is far slower."""
    step = tf.function(function, input_signature=specs, jit_compile=xla, autograph=False)
    step.uses_xla = xla
    return step


def rows_spec(name: str, *shape: int) -> tf.TensorSpec:
    """A float32 batch of any size."""
    return tf.TensorSpec([None, *shape], tf.float32, name)


class Block:
    """Runs `steps` in order, again and again, as one compiled loop.

    Each step gets a feed: for every spec of its signature, by name, an array with one more
    leading axis, which the loop runs along. Keep that length fixed, since each new one compiles.
    A `name` helps the compile cache to tell blocks apart whose steps have the same signatures.
    """

    def __init__(self, *steps: Step, name: str = "") -> None:
        self.steps = steps
        self._description = repr([name, *(step.input_signature for step in steps)])
        self._traced: dict[tuple, Callable[..., Losses]] = {}  # by the shapes of the feeds
        xla = all(step.uses_xla for step in steps)
        self.loop = tf.function(self._loop, jit_compile=xla, autograph=False)

    def __call__(self, *feeds: Feed) -> dict[str, float]:
        """The mean of each named loss."""
        losses = {name: float(value) for name, value in self._run(feeds, live=True).items()}
        for name, value in losses.items():
            if not np.isfinite(value):
                raise RunError(
                    f"{name} became {value}, so training stopped and the last good weights are "
                    "kept; lower the learning rate, or check the rewards and observations"
                )
        return losses

    def compile(self, *feeds: Feed) -> None:
        """Compile now for feeds of these shapes, and change no variable."""
        self._run(feeds, live=False)

    def _run(self, feeds: Sequence[Feed], *, live: bool) -> Losses:
        inputs = [
            [tf.constant(feed[spec.name], spec.dtype) for spec in step.input_signature]
            for step, feed in zip(self.steps, feeds, strict=True)
        ]
        shapes = tuple(stack.shape for stacks in inputs for stack in stacks)
        if shapes not in self._traced:  # `loop` takes far longer to look this up
            with nullcontext() if self._traced else numbered_by(self._description):
                self._traced[shapes] = self.loop.get_concrete_function(inputs, tf.constant(live))
        return self._traced[shapes](inputs, tf.constant(live))

    def _loop(self, inputs: Sequence[Sequence[tf.Tensor]], live: tf.Tensor) -> Losses:
        length = inputs[0][0].shape[0]
        names = [n for step in self.steps for n in step.get_concrete_function().structured_outputs]

        def body(index: tf.Tensor, means: Losses) -> tuple[tf.Tensor, Losses]:
            means = dict(means)
            for step, arguments in zip(self.steps, inputs, strict=True):
                for name, value in step(*(stack[index] for stack in arguments)).items():
                    means[name] += value / (length * names.count(name))
            return index + 1, means

        start = (tf.constant(0), {name: tf.constant(0.0) for name in names})
        return tf.while_loop(lambda index, _: live & (index < length), body, start)[1]
