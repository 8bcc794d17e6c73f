"""`direct`: the expert is asked about the learner's real effector and objects."""
