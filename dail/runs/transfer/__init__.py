"""A transfer, from a scenario to its table. `run` calls the other modules in order."""
