"""Stepping environments, and keeping their episodes for learning."""
