"""Scores, the diagnosis, tables and plots."""

from dail.moved import released_names

__getattr__ = released_names(__name__)
