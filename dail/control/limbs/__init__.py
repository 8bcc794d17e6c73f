"""Robots with several effectors: arms with motors of their own, and the fingers of a hand."""
