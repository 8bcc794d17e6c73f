"""Adversarial alignment: `gama`, `anchored`, and fine-tuning on their discriminator."""

from dail.moved import released_names

__getattr__ = released_names(__name__)
