"""Scenario files, and the two domains that one opens."""

from dail.moved import released_names

__getattr__ = released_names(__name__)
