"""The tracker, which makes a robot's effector follow a moving point."""

from dail.moved import released_names

__getattr__ = released_names(__name__)
