"""Retargeting methods. They differ only in where the targets come from."""
