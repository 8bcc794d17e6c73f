"""Inverse kinematics within an arm's limits, for an arm whose model is given."""
