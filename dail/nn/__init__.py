"""Networks, distributions and the optimiser step, in TensorFlow."""
