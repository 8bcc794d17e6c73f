"""PPO's settings."""

from dail.core.settings import Count, Fraction, Group, Positive, Share, Weight


class PPOSettings(Group):
    """Proximal policy optimisation."""

    cycle_steps: Count = 2048
    """Steps collected, in whole episodes, between two rounds of updates."""
    epochs: Count = 10
    """Passes over them."""
    batch_size: Count = 128
    """Steps in an update."""
    discount: Fraction | None = None
    """Default: 1 - 2.5 / horizon, kept between 0.9 and 0.99."""
    gae_lambda: Share = 0.95
    """Decay of the advantage estimate."""
    clip: Positive = 0.2
    """How far an action's probability ratio may move with profit."""
    value_clip: Positive | None = None
    """Use the clipped value loss, with this range in standard deviations of the return."""
    kl_limit: Weight = 0.05
    """Stop the epochs once the exact KL from the collecting policy passes this; 0 never does."""
    entropy_bonus: Weight = 0.0
    """Weight of the policy's entropy."""
    learning_rate: Positive | None = None
    """Default: 5e-4, or 9e-4 / sqrt(h2) for small and large."""
    value_learning_rate: Positive | None = None
    """Default: twice the policy's."""
    value_weight: Positive = 0.5
    """Weight of the value's loss beside the policy's, with --net.shared-trunk."""
    anneal: bool = True
    """Lower both rates linearly to zero."""
    adam_epsilon: Positive = 1e-5
    """Adam's epsilon."""
    gradient_clip: Weight = 0.5
    """Bound on the gradients' global norm; 0 is no clipping."""
