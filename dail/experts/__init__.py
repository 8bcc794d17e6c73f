"""Other people's policies as controllers."""
