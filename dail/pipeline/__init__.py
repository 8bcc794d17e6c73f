"""Whole jobs, from a command's arguments to a run folder. TensorFlow starts only when needed."""
