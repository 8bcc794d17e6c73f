"""The settings of `grounded`."""

from typing import Annotated

from pydantic import Field

from dail.config.maps import FinetuneSettings
from dail.config.networks import ModelSettings
from dail.core.settings import Count, Fraction, Group, Natural, Positive, Sizes, Weight


class BodyModelSettings(ModelSettings):
    """The model of the expert's body, which must be right through every footfall."""

    hidden: Sizes = (192, 192)
    """Hidden layer sizes."""
    updates: Count = 20_000
    """Updates of the model. With half as many, a lighter Walker2d's gains come out too low."""
    batch_size: Count = 192
    """Transitions in an update."""
    learning_rate: Positive = 3e-3
    """Lowered to zero along a cosine."""


class GaitSettings(FinetuneSettings):
    """Fine-tuning, where the learner cannot make the expert's motion."""

    hidden: Sizes = (128, 128)
    """Hidden layer sizes of the residual and the critics."""
    discount: Fraction = 0.99
    """Of the discriminator's reward. A fall is decided many steps before it ends an episode."""
    return_steps: Count = 4
    """Steps of real rewards in a critic's target. With one, a heavy walker keeps falling."""
    critics_first: Natural = 2000
    """Steps during which only the critics learn."""
    actor_rate: Positive = 2e-4
    """The residual's learning rate; lowered in the second half."""


class GroundedSettings(Group):
    """The method grounded."""

    steps: Annotated[int, Field(ge=300)] = 100_000
    """Most learner steps. The action map takes up to 30,000, and any fine-tuning the rest."""
    expert_steps: Count = 50_000
    """Steps of the expert's policy, with noise, for the model of its body."""
    updates: Count = 1500
    """Updates of the action map in each round; four times as many once it has a correction."""
    correction_penalty: Weight = 0.03
    """On the correction's hidden layers, which would otherwise learn the model's errors."""
    model: BodyModelSettings = BodyModelSettings()
    finetune: GaitSettings = GaitSettings()
