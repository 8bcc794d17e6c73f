"""System identification of an expert whose actions are steps of its effector."""
