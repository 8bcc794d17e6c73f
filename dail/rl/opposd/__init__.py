"""Off-policy policy gradients with a ratio of state distributions."""
