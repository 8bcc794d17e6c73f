"""`grounded`: the same body and observation, with other motors, masses or wiring."""
