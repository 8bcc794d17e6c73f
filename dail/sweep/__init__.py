"""`dail sweep`: many transfers, on this machine's cores or on a Ray cluster."""

from dail.moved import released_names

__getattr__ = released_names(__name__)
