"""What a transfer has seen of each robot: episodes without rewards, collected once."""
