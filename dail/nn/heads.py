"""Heads on any trunk: a policy, a value, and a ratio of state distributions."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import tensorflow as tf

from dail.config import TrainSettings
from dail.controllers.stochastic import Stochastic
from dail.nn.distributions import Categorical, DiagonalGaussian
from dail.nn.mlp import MLP, variable
from dail.nn.networks import build_network, default_rate, hidden_sizes


def goal_features(state: tf.Tensor, achieved_dim: int) -> tf.Tensor:
    """A network's input, as `with_goal_error` makes it when acting."""
    if not achieved_dim:
        return state
    error = state[:, -achieved_dim:] - state[:, -2 * achieved_dim : -achieved_dim]
    return tf.concat([state, error], axis=1)


class Head(tf.Module):
    """A trunk on one domain's states, with `outputs` linear outputs of initial size `scale`."""

    def __init__(
        self,
        shapes: Mapping[str, Any],
        settings: TrainSettings,
        rng: np.random.Generator,
        outputs: int,
        scale: float,
    ) -> None:
        super().__init__()
        image_shape = shapes.get("observation_shape", ())
        self.kind = settings.network or ("nature_cnn" if len(image_shape) == 3 else "mlp")
        self.achieved_dim = shapes.get("achieved_dim", 0)
        inputs = shapes["state_dim"] + self.achieved_dim
        action_size = shapes.get("choices") or shapes["action_dim"]
        self.net = build_network(
            self.kind,
            inputs,
            outputs,
            scale,
            action_size,
            settings.net,
            rng,
            image_shape=image_shape,
        )
        self.sizes = tuple(hidden_sizes(self.kind, inputs, action_size, settings.net))
        self.default_rate = default_rate(self.kind, self.sizes)

    def learned(self) -> list[tf.Variable]:
        """What an optimiser may change."""
        return self.net.learned()

    def share_trunk(self, other: "Head") -> None:
        """Become a further head on the trunk of `other`."""
        self.net.share_trunk(other.net)

    def set_statistics(self, mean: np.ndarray, std: np.ndarray) -> None:
        """Standardise the inputs by this mean and deviation of each column."""
        if isinstance(self.net, MLP):  # an image is only divided by 255
            self.net.inputs.set(mean, std)

    def output(self, state: tf.Tensor) -> tf.Tensor:
        """[N, outputs] values for [N, state_dim] states."""
        return self.net.forward(goal_features(state, self.achieved_dim))[0]


class ValueHead(Head):
    """The value of a state: [N, state_dim] to [N]."""

    def __init__(
        self, shapes: Mapping[str, Any], settings: TrainSettings, rng: np.random.Generator
    ):
        super().__init__(shapes, settings, rng, outputs=1, scale=1.0)

    def __call__(self, state: tf.Tensor) -> tf.Tensor:
        return self.output(state)[:, 0]


class RatioHead(Head):
    """A positive `w(s)`."""

    def __init__(
        self, shapes: Mapping[str, Any], settings: TrainSettings, rng: np.random.Generator
    ):
        super().__init__(shapes, settings, rng, outputs=1, scale=0.01)

    def __call__(self, state: tf.Tensor) -> tf.Tensor:
        return tf.nn.softplus(self.output(state)[:, 0])


class PolicyHead(Head):
    """A categorical distribution if the domain has `choices`, else a diagonal Gaussian."""

    def __init__(
        self, shapes: Mapping[str, Any], settings: TrainSettings, rng: np.random.Generator
    ):
        choices, actions, own = shapes.get("choices", 0), shapes["action_dim"], settings.net
        by_variance = settings.network in ("small", "large")
        free = not choices and (own.free_logstd or by_variance)
        super().__init__(shapes, settings, rng, choices or actions * (1 if free else 2), 0.01)
        self.choices, self.action_dim = choices, actions
        self.inverse_temperature = own.inverse_temperature
        self.variance_offset = own.log_variance_offset if by_variance else None
        # Every row gets the same gradient, so more rows learn faster; none would never learn.
        rows = max(1, 10 * self.sizes[-1] // 48) if by_variance else 1
        self.spread = variable(np.zeros((rows, actions))) if free else None

    def learned(self) -> list[tf.Variable]:
        """The network's weights, and any free log standard deviations."""
        return [*self.net.learned(), *([] if self.spread is None else [self.spread])]

    def log_std(self) -> tf.Tensor:
        """The free log standard deviations, [action_dim]."""
        total = tf.reduce_sum(self.spread, axis=0)
        return total if self.variance_offset is None else 0.5 * (self.variance_offset + total)

    @property
    def parameter_dim(self) -> int:
        """The number of columns that describe one state's distribution."""
        return self.choices or 2 * self.action_dim

    def distribution(self, parameters: tf.Tensor) -> Any:
        """The distributions that [N, parameter_dim] `parameters` describe."""
        return Categorical(parameters) if self.choices else DiagonalGaussian(parameters)

    def __call__(self, state: tf.Tensor) -> Any:
        output = self.output(state)
        if self.choices:
            output *= self.inverse_temperature
        elif self.spread is not None:
            output = tf.concat([output, self.log_std() + tf.zeros_like(output)], axis=1)
        return self.distribution(output)

    def export(self) -> Stochastic:
        """The same policy in NumPy."""
        return Stochastic(
            self.net.export(),
            self.achieved_dim,
            self.action_dim,
            self.choices,
            self.inverse_temperature,
            None if self.spread is None else self.log_std().numpy(),
        )


def learned_once(*heads: Head) -> list[tf.Variable]:
    """What an optimiser of all these `heads` may change, with a shared trunk listed once."""
    return list({id(each): each for head in heads for each in head.learned()}.values())
