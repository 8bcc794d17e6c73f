"""`shadow`: the learner follows a virtual expert."""

from dail.moved import released_names

__getattr__ = released_names(__name__)
