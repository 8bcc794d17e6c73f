"""A stored policy at work: scored, filmed or recorded as a dataset."""
