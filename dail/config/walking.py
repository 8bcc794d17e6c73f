"""The settings of the tracker that walks."""

from typing import Annotated

from pydantic import Field

from dail.config.networks import ModelSettings
from dail.core.settings import Count, Group, Positive, Sizes, Weight


class GaitModelSettings(ModelSettings):
    """The model of the learner's body."""

    hidden: Sizes = (192, 192)
    """Hidden layer sizes."""
    updates: Count = 2000
    """Updates in each round."""
    learning_rate: Positive = 2e-3
    """Lowered to zero along a cosine, in each round."""


class WalkingSettings(Group):
    """The tracker of a learner with a `base` or a `velocity`."""

    steps: Annotated[int, Field(ge=300)] | None = None
    """Learner steps. Default: 45,000 with a base, and 100,000 with a velocity."""
    expert_play: Count = 40_000
    """The expert's random steps, which show a learner with a base where the walls are."""
    rounds: Count = 8
    """Of walking and fitting again, after the first play."""
    hidden: Sizes = (96, 96)
    """Hidden layer sizes."""
    updates: Count = 400
    """Updates in each round."""
    batch_size: Count = 64
    """Imagined episodes in an update."""
    learning_rate: Positive = 2e-3
    """Lowered to zero along a cosine, in each round."""
    unroll: Count = 16
    """Steps in an imagined episode."""
    upright_weight: Weight = 8.0
    """The cost of a squared radian of tilt, where standing still instead of walking costs 1."""
    effort_weight: Weight = 0.1
    """The same for the mean squared action."""
    model: GaitModelSettings = GaitModelSettings()
