"""The models that let `shadow` run the expert without its environment."""

from collections.abc import Mapping

import numpy as np
import tensorflow as tf

from dail.config import Settings
from dail.config.networks import ModelSettings
from dail.core.seeding import stream
from dail.nn.mlp import frozen_if
from dail.nn.placeholders import CompGraph, Shapes
from dail.nn.regressor import Regressor
from dail.scenarios.layout import Layout


class ExpertModels(tf.Module):
    """The trainable parts of `VirtualExpert`, which describes them."""

    def __init__(self, layout: Layout, settings: ModelSettings, rng: np.random.Generator) -> None:
        super().__init__()
        body, actions = layout.spec.desired.start, layout.spec.action_dim
        objects = layout.objects.size
        self.model = Regressor(body + actions, body, settings, rng)
        self.informed = (
            Regressor(body + actions + objects, body, settings, rng) if objects else None
        )
        self.hand = Regressor(2 + actions, 1, settings, rng) if layout.gripper_columns else None


def add_networks(
    built: CompGraph, env: Mapping[str, Shapes], settings: Settings, is_transfer: bool
) -> None:
    """Add the expert's `models`, where its layout is known."""
    if layout := env.get("expert", {}).get("layout"):
        rng = stream(settings.seed, "expert", "models")
        with frozen_if(is_transfer):
            built.graph["expert"]["models"] = ExpertModels(layout, settings.model, rng)
