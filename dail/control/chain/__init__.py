"""Inverse kinematics for an arm whose chain and servos are identified from its play."""
