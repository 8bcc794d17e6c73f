"""A residual on a transferred policy, trained on a discriminator's reward."""
