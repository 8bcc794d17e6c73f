"""`shadow`: the learner follows a virtual expert."""
