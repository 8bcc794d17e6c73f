"""Scores, the diagnosis, tables and plots."""
