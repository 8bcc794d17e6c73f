"""Proximal policy optimisation (Schulman et al. 2017)."""

from functools import partial

import numpy as np
import tensorflow as tf

from dail.config import Settings
from dail.nn.block import Losses, Step, compile_step, rows_spec
from dail.nn.heads import PolicyHead, ValueHead, learned_once
from dail.nn.mlp import variable
from dail.nn.optimiser import Adam
from dail.nn.placeholders import Shapes


class PolicyAndValue(tf.Module):
    """PPO's two networks and their optimisers. On a shared trunk, the policy's trains both."""

    def __init__(self, shapes: Shapes, settings: Settings, rng: np.random.Generator) -> None:
        super().__init__()
        self.settings = ppo = settings.ppo
        self.policy, self.value = (
            PolicyHead(shapes, settings, rng),
            ValueHead(shapes, settings, rng),
        )
        adam = partial(Adam, clip=ppo.gradient_clip, epsilon=ppo.adam_epsilon)
        rate = ppo.learning_rate or self.policy.default_rate
        self.is_shared = settings.net.shared_trunk
        if self.is_shared:
            self.value.share_trunk(self.policy)
        heads = [self.policy, self.value][: 1 + self.is_shared]
        self.policy_optimiser = adam(learned_once(*heads), rate)
        alone = [] if self.is_shared else self.value.learned()
        self.value_optimiser = adam(alone, ppo.value_learning_rate or 2 * rate)
        self.within_kl = variable(1.0, trainable=False)  # 0 from the first batch past the limit

    def act(self, state: tf.Tensor) -> tf.Tensor:
        """The most likely actions, [N, action_dim]."""
        return tf.clip_by_value(self.policy(state).mode(), -1, self.policy.choices or 1)


def value_loss(
    value: tf.Tensor, old: tf.Tensor, target: tf.Tensor, clip: float | None
) -> tf.Tensor:
    """The mean squared error; with `clip`, half the mean of the worse of two squared errors."""
    if clip is None:
        return tf.reduce_mean(tf.square(value - target))
    clipped = old + tf.clip_by_value(value - old, -clip, clip)
    return 0.5 * tf.reduce_mean(tf.maximum(tf.square(value - target), tf.square(clipped - target)))


def update(
    nets: PolicyAndValue,
    state: tf.Tensor,
    action: tf.Tensor,
    advantage: tf.Tensor,
    value_target: tf.Tensor,
    old_parameters: tf.Tensor,
    old_value: tf.Tensor,
) -> Losses:
    """One step on the clipped surrogate, unless the KL limit is passed, and one on the value."""
    settings, old = nets.settings, nets.policy.distribution(old_parameters)
    with tf.GradientTape(persistent=True) as tape:
        new = nets.policy(state)
        ratio = tf.exp(old.negative_log_probability(action) - new.negative_log_probability(action))
        clipped = tf.clip_by_value(ratio, 1 - settings.clip, 1 + settings.clip)
        surrogate = tf.reduce_mean(tf.minimum(ratio * advantage, clipped * advantage))
        entropy = tf.reduce_mean(new.entropy())
        policy_loss = -surrogate - settings.entropy_bonus * entropy
        loss = value_loss(nets.value(state), old_value, value_target, settings.value_clip)
        together = policy_loss + settings.value_weight * loss if nets.is_shared else policy_loss
    kl = tf.reduce_mean(old.kl(new))
    if settings.kl_limit:
        nets.within_kl.assign(nets.within_kl * tf.cast(kl <= settings.kl_limit, tf.float32))
    nets.policy_optimiser.minimise(tape, together, nets.within_kl)
    nets.value_optimiser.minimise(tape, loss)
    return {"policy_loss": policy_loss, "value_loss": loss, "kl": kl, "entropy": entropy}


def ppo_steps(nets: PolicyAndValue, shapes: Shapes) -> dict[str, Step]:
    """The compiled `ppo` update."""
    specs = [
        rows_spec("state", shapes["state_dim"]),
        rows_spec("action", shapes["action_dim"]),
        rows_spec("advantage"),
        rows_spec("value_target"),
        rows_spec("old_parameters", nets.policy.parameter_dim),
        rows_spec("old_value"),
    ]
    return {
        "ppo": compile_step(partial(update, nets), *specs, xla=nets.policy.kind != "nature_cnn")
    }
