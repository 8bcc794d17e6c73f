"""Scenario files, and the two domains that one opens."""
