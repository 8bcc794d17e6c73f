"""`pace`: two bodies with other limbs, which share only their velocity."""
