"""What two robots have in common, and the frame between their worlds."""
