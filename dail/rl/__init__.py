"""Reinforcement learning, for training experts: a folder for each algorithm."""
