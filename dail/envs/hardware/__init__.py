"""Arms behind LeRobot's `Robot` interface."""
