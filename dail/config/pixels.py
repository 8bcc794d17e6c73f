"""The image encoder's settings."""

from typing import Annotated, Literal

from pydantic import Field

from dail.core.settings import Count, Group, Positive


class PixelSettings(Group):
    """The encoder of a learner that sees images."""

    encoder: Literal["spatial_softmax", "nature_cnn"] = "spatial_softmax"
    """The network from an image to its features."""
    keypoints: Count = 8
    """There are two features for each."""
    steps: Annotated[int, Field(ge=100)] = 4000
    """Learner steps of play in which it is told where its effector is."""
    updates: Count = 4000
    """Updates of the autoencoder."""
    batch_size: Count = 32
    """Images in an update."""
    learning_rate: Positive = 4e-3
    """Lowered to zero along a cosine."""
