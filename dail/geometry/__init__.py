"""Rotations, poses, frames and kinematic chains."""
