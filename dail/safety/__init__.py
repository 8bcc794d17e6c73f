"""Limits and guards. They are pure, so a `Robot`, a policy and its export all obey the same."""
