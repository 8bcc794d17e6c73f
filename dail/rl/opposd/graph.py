"""Learning from recordings with a ratio of state distributions (Liu et al. 2019, 1904.08473).

`w(s)` is a policy's discounted state distribution over the recordings'. It is the fixed point of

    d(s) w(s) = (1 - discount) d0(s) + discount * sum of d(s') w(s') rho(s', a) over steps s' -> s

where `rho` is the policy's probability of a recorded action over the recorder's. The paper
solves this with a kernel; a Poisson loss has the same fixed point and no bandwidth to choose.
"""

from functools import partial

import numpy as np
import tensorflow as tf

from dail.config import TrainSettings
from dail.nn.block import Losses, Step, compile_step, rows_spec
from dail.nn.heads import PolicyHead, RatioHead, ValueHead
from dail.nn.optimiser import Adam
from dail.nn.placeholders import Shapes


class OffPolicy(tf.Module):
    """`recorder` is a clone of whatever made the recordings, which hold no probabilities."""

    def __init__(self, shapes: Shapes, settings: TrainSettings, rng: np.random.Generator) -> None:
        super().__init__()
        self.settings, self.state_dim = settings.opposd, shapes["state_dim"]
        self.recorder, self.policy = (PolicyHead(shapes, settings, rng) for _ in range(2))
        self.value, self.ratio = ValueHead(shapes, settings, rng), RatioHead(shapes, settings, rng)
        if settings.net.shared_trunk:
            self.value.share_trunk(self.policy)
            self.ratio.share_trunk(self.policy)
        rate = self.settings.learning_rate
        self.recorder_optimiser = Adam(self.recorder.learned(), rate)
        self.policy_optimiser = Adam(self.policy.learned(), 0.1 * rate, clip=1.0)
        self.value_optimiser = Adam(self.value.learned(), rate, clip=1.0)
        self.ratio_optimiser = Adam(self.ratio.learned(), rate, clip=1.0)


def clone(nets: OffPolicy, state: tf.Tensor, action: tf.Tensor) -> Losses:
    """One step of fitting the recorder's policy by maximum likelihood."""
    with tf.GradientTape() as tape:
        loss = tf.reduce_mean(nets.recorder(state).negative_log_probability(action))
    nets.recorder_optimiser.minimise(tape, loss)
    return {"recorder_loss": loss}


def update_ratio(
    nets: OffPolicy,
    state: tf.Tensor,
    next_state: tf.Tensor,
    is_not_terminal: tf.Tensor,
    first_state: tf.Tensor,
    rho: tf.Tensor,
) -> Losses:
    """One step of `w` towards its fixed point. `rho` is [N] ratios of action probabilities."""
    discount = nets.settings.discount
    with tf.GradientTape() as tape:
        here, after, first = tf.split(nets.ratio(tf.concat([state, next_state, first_state], 0)), 3)
        # What leaves the states equals what they hold; unscaled, errors in rho compound.
        flow = tf.stop_gradient(here * rho * tf.reduce_sum(here) / tf.reduce_sum(here * rho))
        inflow = discount * flow * is_not_terminal * tf.math.log(after + 1e-8)
        loss = tf.reduce_mean(here - inflow - (1 - discount) * tf.math.log(first + 1e-8))
    nets.ratio_optimiser.minimise(tape, loss)
    return {"ratio_loss": loss}


def improve(
    nets: OffPolicy,
    state: tf.Tensor,
    action: tf.Tensor,
    reward: tf.Tensor,
    next_state: tf.Tensor,
    is_not_terminal: tf.Tensor,
    first_state: tf.Tensor,
    recorder_surprise: tf.Tensor,
    train_policy: tf.Tensor,
) -> Losses:
    """One update each of the value, the policy and the ratio."""
    settings = nets.settings
    with tf.GradientTape(persistent=True) as tape:
        policy = nets.policy(state)
        negative_log_prob = policy.negative_log_probability(action)
        rho = tf.stop_gradient(
            tf.minimum(tf.exp(recorder_surprise - negative_log_prob), settings.most_rho)
        )
        target = reward + settings.discount * is_not_terminal * nets.value(next_state)
        error = tf.stop_gradient(target) - nets.value(state)
        value_loss = tf.reduce_mean(rho * tf.square(error))
        weight = nets.ratio(state)
        gain = tf.stop_gradient(weight / tf.reduce_mean(weight) * rho * error)
        entropy = tf.reduce_mean(policy.entropy())
        scale = tf.math.reduce_std(gain) + 1e-8
        policy_loss = (
            tf.reduce_mean(gain / scale * negative_log_prob) - settings.entropy_bonus * entropy
        )
    nets.value_optimiser.minimise(tape, value_loss)
    nets.policy_optimiser.minimise(tape, policy_loss, train_policy)
    losses = {"value_loss": value_loss, "policy_loss": policy_loss, "entropy": entropy}
    return losses | update_ratio(nets, state, next_state, is_not_terminal, first_state, rho)


def ratio_steps(nets: OffPolicy) -> dict[str, Step]:
    """The compiled `clone`, `ratio` and `improve` steps."""
    state, after, first = (
        rows_spec(name, nets.state_dim) for name in ("state", "next_state", "first_state")
    )
    action, going = rows_spec("action", nets.policy.action_dim), rows_spec("is_not_terminal")
    improving = [state, action, rows_spec("reward"), after, going, first]
    improving += [rows_spec("recorder_surprise"), tf.TensorSpec([], name="train_policy")]
    return {
        "clone": compile_step(partial(clone, nets), state, action),
        "ratio": compile_step(
            partial(update_ratio, nets), state, after, going, first, rows_spec("rho")
        ),
        "improve": compile_step(partial(improve, nets), *improving),
    }
