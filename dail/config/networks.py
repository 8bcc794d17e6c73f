"""The settings of networks and of learned models."""

from typing import Literal

from dail.core.settings import Count, Group, Positive, Sizes


class NetworkSettings(Group):
    """Options of the network that --network names."""

    hidden: Sizes | None = None
    """Hidden layer sizes. Default: 256 256 for fcnet, 64 64 for mlp."""
    activation: Literal["tanh", "relu", "silu"] = "tanh"
    """For fcnet and mlp."""
    shared_trunk: bool = False
    """In PPO and opposd, the policy, value and ratio heads share their hidden layers."""
    free_logstd: bool = True
    """Log standard deviations are free variables, not the output's second half."""
    multiplier: Count = 10
    """large's first layer is this many times the observation's size."""
    log_variance_offset: float = -1.0
    """The first log-variance of small and large."""
    inverse_temperature: Positive = 1.0
    """Multiplies a categorical policy's logits."""


class ModelSettings(Group):
    """Learned dynamics models."""

    hidden: Sizes = (96, 96)
    """Hidden layer sizes."""
    updates: Count = 4000
    """Updates for each model."""
    batch_size: Count = 128
    """Transitions in an update."""
    learning_rate: Positive = 5e-3
    """Lowered to zero along a cosine."""
