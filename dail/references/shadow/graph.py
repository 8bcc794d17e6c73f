"""The models that let `shadow` run the expert without its environment."""

import numpy as np
import tensorflow as tf

from dail.config.networks import ModelSettings
from dail.nn.regressor import Regressor
from dail.scenarios.layout import Layout


class ExpertModels(tf.Module):
    """The trainable parts of `VirtualExpert`, which describes them."""

    def __init__(self, layout: Layout, settings: ModelSettings, rng: np.random.Generator) -> None:
        super().__init__()
        body = layout.spec.desired.start
        actions = layout.spec.action_dim
        objects = layout.objects.size
        self.model = Regressor(body + actions, body, settings, rng)
        self.informed = (
            Regressor(body + actions + objects, body, settings, rng) if objects else None
        )
        grippers = [Regressor(2 + actions, 1, settings, rng) for _ in range(layout.openings.size)]
        self.hand = grippers[0] if grippers else None  # the names are those of its stored files
        self.other_hands = grippers[1:]

    def grippers(self) -> list[Regressor]:
        """A model for each effector that has one."""
        return [self.hand, *self.other_hands] if self.hand else []
