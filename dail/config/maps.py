"""The settings of `gama`, `anchored` and fine-tuning."""

from typing import Literal

from dail.core.settings import Count, Fraction, Group, Natural, Positive, Sizes, Weight


class AlignmentSettings(Group):
    """The maps and the discriminator of gama and anchored."""

    hidden: Sizes = (64, 64)
    """Hidden layer sizes."""
    updates: Count = 5000
    """Updates of the maps. With up to three actions, anchored takes two fifths of them."""
    restarts: Count = 8
    """Starts of gama's maps, with a fifth of the updates each. The best on unseen data goes on.
    With over three actions, that one gets as many updates again as these starts have."""
    batch_size: Count = 128
    """Transitions from each domain in an update. With up to three actions, a quarter as many."""
    learning_rate: Positive = 3e-3
    """Lowered to zero along a cosine. gama's starts have four times as much."""
    gama_adversarial: Weight = 0.05
    """gama's first weight on fooling the discriminator, lowered to a tenth. With over three
    actions, both methods have a tenth of theirs."""
    anchored_adversarial: Weight = 0.002
    """anchored's, which stays. Ten times as much bends a map that the anchor already holds."""
    anchor: Weight = 3.0
    """anchored's weight on keeping the effector and the objects in place."""
    cloning: Weight = 1.0
    """The weight on reproducing the learner's proxy actions."""
    dynamics: Weight = 1.0
    """The weight on mapped steps obeying the expert's model. At 0, gama has the paper's losses.
    With over three actions, a quarter of it."""
    effect: Weight = 1.0
    """With up to three actions, anchored's weight on any action having the expert's effect."""
    action_map_sees_state: bool = False
    """gama's action map also reads the learner's state, as it always does with over 3 actions."""
    dropout: Fraction = 0.0
    """Dropout on the discriminator's last hidden layer."""

    @property
    def tries(self) -> int:
        """The starts to compare; a single one needs no comparing."""
        return self.restarts if self.restarts > 1 else 0


class FinetuneSettings(Group):
    """Fine-tuning on the discriminator's reward."""

    hidden: Sizes = (96, 96)
    """Hidden layer sizes of the residual and the critics."""
    discount: Fraction = 0.95
    """Of the discriminator's reward."""
    return_steps: Count = 3
    """Steps of real rewards in a critic's target, before its own estimate."""
    noise: Weight = 0.15
    """Standard deviation of the exploration noise, on actions in [-1, 1]."""
    critics_first: Natural = 8000
    """Steps during which only the critics learn."""
    actor_rate: Positive = 3e-4
    """The residual's learning rate; lowered in the second half."""
    critic_rate: Positive = 1e-3
    """The critics'."""
    reward: Literal["discriminator", "constant"] = "discriminator"
    """A constant is the control: it shows how much comes from anything but the discriminator."""
    change_penalty: Weight = 0.05
    """Weight of the squared change to the transferred action."""
