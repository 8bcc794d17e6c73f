"""GAMA's state map, action map and losses, and their training."""
