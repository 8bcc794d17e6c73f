"""The settings of `gama` and `anchored`."""

from dail.core.settings import Count, Fraction, Group, Positive, Sizes, Weight


class AlignmentSettings(Group):
    """The maps and the discriminator of gama and anchored."""

    hidden: Sizes = (64, 64)
    """Hidden layer sizes."""
    updates: Count = 3000
    """Updates of the maps."""
    batch_size: Count = 128
    """Transitions from each domain in an update."""
    learning_rate: Positive = 3e-3
    """Lowered to zero along a cosine."""
    gama_adversarial: Weight = 0.01
    """gama's weight on fooling the discriminator; cloning has weight 1."""
    anchored_adversarial: Weight = 0.02
    """The same for anchored."""
    anchor: Weight = 3.0
    """anchored's weight on keeping the effector and the objects in place."""
    dynamics: Weight = 1.0
    """anchored's weight on mapped steps obeying the expert's model."""
    effect: Weight = 1.0
    """anchored's weight on any mapped action having the expert's effect."""
    dropout: Fraction = 0.0
    """Dropout on the discriminator's last hidden layer."""
