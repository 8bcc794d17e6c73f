"""Experience kept for learning."""
