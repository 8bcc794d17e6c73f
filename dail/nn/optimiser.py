"""The one optimiser step: Adam, with optional clipping and weight decay."""

from collections.abc import Sequence

import numpy as np
import tensorflow as tf

from dail.nn.mlp import variable


class Adam(tf.Module):
    """Adam on `parameters`. `clip` bounds the gradients' global norm; 0 means no clipping."""

    def __init__(
        self,
        parameters: Sequence[tf.Variable],
        rate: float,
        *,
        clip: float = 0.0,
        epsilon: float = 1e-8,
        beta1: float = 0.9,
        decay: float = 0.0,
        decayed: Sequence[tf.Variable] = (),
    ) -> None:
        super().__init__()
        self.parameters = list(parameters)
        self.base_rate, self.clip, self.epsilon, self.beta1 = rate, clip, epsilon, beta1
        self.decays = [decay * any(p is each for each in decayed) for p in parameters]
        self.rate = variable(rate, trainable=False)
        self.count = variable(0, trainable=False)
        self.first = [variable(np.zeros(p.shape), trainable=False) for p in parameters]
        self.second = [variable(np.zeros(p.shape), trainable=False) for p in parameters]

    def set_rate(self, factor: float) -> None:
        """Use `factor` times the base learning rate from now on."""
        self.rate.assign(self.base_rate * factor)

    def reset(self) -> None:
        """Forget all gradients so far."""
        for slot in (self.count, *self.first, *self.second):
            slot.assign(tf.zeros_like(slot))

    def minimise(
        self, tape: tf.GradientTape, loss: tf.Tensor, gate: tf.Tensor = 1.0, *, rest: bool = False
    ) -> None:
        """One step down `loss`. With `gate` 0, the parameters stay as they are; and with `rest`
        the optimiser's own state does too, so that the step leaves no trace in later ones.
        """
        if not self.parameters:
            return
        gradients = tape.gradient(loss, self.parameters, unconnected_gradients="zero")
        if self.clip:
            gradients, _ = tf.clip_by_global_norm(gradients, self.clip)
        resting = tf.equal(gate, 0.0) if rest else False
        beta1, beta2 = (tf.where(resting, 1.0, beta) for beta in (self.beta1, 0.999))
        count = tf.maximum(self.count.assign_add(tf.where(resting, 0.0, 1.0)), 1.0)
        rate = self.rate * gate
        correction = tf.sqrt(1 - 0.999**count)
        size, epsilon = rate * correction / (1 - self.beta1**count), self.epsilon * correction
        slots = zip(self.parameters, gradients, self.first, self.second, self.decays, strict=True)
        for parameter, gradient, first, second, decay in slots:
            if decay:
                parameter.assign(parameter * (1 - rate * decay))
            # One fused operation traces far faster than the same arithmetic written out.
            tf.raw_ops.ResourceApplyAdam(
                var=parameter.handle,
                m=first.handle,
                v=second.handle,
                beta1_power=0.0,
                beta2_power=0.0,
                lr=size,
                beta1=beta1,
                beta2=beta2,
                epsilon=epsilon,
                grad=gradient,
            )
