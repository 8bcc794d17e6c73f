"""A neural body controller for any arm, trained through a model of that arm."""
