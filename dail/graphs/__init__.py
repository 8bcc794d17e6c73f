"""Networks and their compiled training steps, one file per algorithm."""
