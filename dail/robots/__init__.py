"""`Robot`, which alone steps an environment, and the limits on its actions."""
