"""What an action does to a gripper, and the two ways to fit that."""
