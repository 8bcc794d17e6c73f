"""The settings of learning from recordings alone."""

from dail.core.settings import Count, Fraction, Group, Positive, Weight


class OpposdSettings(Group):
    """The off-policy policy gradient, and return estimates, from recordings."""

    updates: Count = 3000
    """Updates of the ratio, and of the policy and its value. Many more fit the data's noise."""
    batch_size: Count = 256
    """Steps in an update."""
    discount: Fraction = 0.98
    """Of the return and of the state distribution."""
    learning_rate: Positive = 5e-4
    """The policy gets a tenth of it."""
    most_rho: Positive = 20.0
    """Bound on an action's probability ratio."""
    entropy_bonus: Weight = 0.01
    """Weight of the policy's entropy."""
