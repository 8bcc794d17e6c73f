"""Whole jobs on run folders. TensorFlow starts only when one needs it."""
