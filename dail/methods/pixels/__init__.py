"""Features for a learner that sees only images."""

from dail.moved import released_names

__getattr__ = released_names(__name__)
