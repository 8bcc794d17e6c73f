"""The settings of DDPG, and of cloning into its actor."""

from typing import Self

from dail.core.settings import Count, Fraction, Group, Natural, Positive, Share, Sizes, Weight

_FEW_MOTORS = 8


class DDPGSettings(Group):
    """DDPG with hindsight relabelling. With over 8 motors, as a hand has, some defaults differ."""

    hidden: Sizes = (128, 128, 128)
    """Hidden layer sizes of the actor and the critic."""
    discount: Fraction | None = None
    """Default: 1 - 1.5 / horizon, kept between 0.9 and 0.99."""
    polyak: Share = 0.05
    """How far the target networks move at each actor update."""
    learning_rate: Positive = 2e-3
    """Held for half the run, then lowered to a tenth."""
    batch_size: Count = 128
    """Transitions in an update."""
    updates_per_step: Positive | None = None
    """Critic updates per environment step. Default: 1, or 0.25 with batched stepping."""
    relabel: Share = 0.8
    """Share of a batch that gets a later achieved goal. At 0, the recorded rewards are used."""
    closeness: Weight = 0.0
    """Weight of the distance to the goal, beside the environment's own reward."""
    action_penalty: Weight = 0.5
    """Weight of the actor's mean squared action."""
    noise: Weight = 0.2
    """Standard deviation of the exploration noise, on actions in [-1, 1]."""
    bias: Weight = 0.0
    """The greatest standard deviation of further noise, which lasts for a whole episode."""
    random_actions: Share = 0.3
    """Share of exploration steps that take a uniformly random action."""
    action_repeat: Count = 1
    """Hold each action for this many steps in training, where one step changes very little.
    The discount, updates and buffer then count held actions. The policy acts at every step."""
    warmup_steps: Natural = 8000
    """Random steps before learning; fewer once 30 episodes have moved the achieved goal."""
    buffer_size: Count = 1_000_000
    """Transitions kept for replay."""

    def for_robot(self, motors: int, horizon: int) -> Self:
        """With a hand's defaults, if there are that many `motors`.

        Noise on every motor keeps all fingertips from their goals at once, and a penalty draws them
        to the middle pose. Some goals are never met by chance, so their distance must count.
        """
        if motors <= _FEW_MOTORS:
            return self
        defaults = {"noise": 0.08, "bias": 0.25, "random_actions": 0.1, "action_penalty": 0.003}
        defaults |= {"closeness": 20.0, "relabel": 0.5, "learning_rate": 1e-3}
        defaults |= {"updates_per_step": 1.25, "discount": min(max(1 - 20 / horizon, 0.6), 0.99)}
        return self.model_copy(update=defaults | self.model_dump(exclude_unset=True))


class CloneSettings(Group):
    """Behaviour cloning."""

    updates: Count = 3000
    """Updates for a proxy policy; a target-task expert gets six times as many."""
    batch_size: Count = 128
    """Steps in an update."""
    learning_rate: Positive = 3e-3
    """Lowered to zero along a cosine."""
    dropout: Fraction = 0.0
    """Dropout on the last hidden layer."""
