"""The body controller of a robot that walks, drives or swims."""
