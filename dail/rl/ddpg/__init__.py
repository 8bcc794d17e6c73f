"""DDPG with hindsight relabelling."""
