"""The settings of DDPG, and of cloning into its actor."""

from typing import Self

from dail.core.settings import Count, Fraction, Group, Natural, Positive, Share, Sizes, Weight

_FEW = 8


class DDPGSettings(Group):
    """DDPG with hindsight relabelling. A hand is a robot with over 8 motors and 8 goal numbers."""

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
    lookahead: Weight | None = None
    """Weight, in the actor's loss, of the distance to the goal that a model expects next.
    Default: 0, or 100 for a hand."""
    action_penalty: Weight | None = None
    """Weight of the actor's mean squared action. Default: 0.5, or 0.003 for a hand."""
    noise: Weight = 0.2
    """Standard deviation of the exploration noise, on actions in [-1, 1]."""
    random_actions: Share = 0.3
    """Share of exploration steps that take a uniformly random action."""
    action_repeat: Count = 1
    """Hold each action for this many steps in training, where one step changes very little.
    The discount, updates and buffer then count held actions. The policy acts at every step."""
    warmup_steps: Natural = 8000
    """Random steps before learning; fewer once 30 episodes have moved the achieved goal."""
    buffer_size: Count = 1_000_000
    """Transitions kept for replay."""

    def for_robot(self, motors: int, goal_dim: int) -> Self:
        """With the defaults that depend on the robot filled in.

        A hand must bring all its fingertips to their goals at once, some at the ends of their
        ranges. A penalty would draw them to the middle pose, and chance never meets those goals.
        """
        is_hand = min(motors, goal_dim) > _FEW
        usual = {"action_penalty": 0.003 if is_hand else 0.5, "lookahead": 100.0 * is_hand}
        return self.model_copy(update={k: v for k, v in usual.items() if getattr(self, k) is None})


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
