"""The tracker's settings."""

from dail.core.settings import Count, Group, Positive, Sizes, Weight


class TrackerSettings(Group):
    """The policy that makes an effector follow a moving point."""

    hidden: Sizes = (96, 96)
    """Hidden layer sizes."""
    updates: Count = 1000
    """Updates before rehearsal; as many again follow it. Tripled to cover a workspace."""
    batch_size: Count = 64
    """Imagined episodes in an update."""
    learning_rate: Positive = 5e-3
    """Lowered to zero along a cosine."""
    unroll: Count = 8
    """Steps in an imagined episode; up to three times as many for a slow learner."""
    history: Count = 4
    """Past actions that it remembers; at least the robot's delay, in steps."""
    posture_weight: Weight = 0.01
    """Metres of tracking error that one unit of distance from the start pose is worth."""
    steady_weight: Weight = 0.1
    """The same for the `steady` columns."""
    rotation_weight: Weight = 0.3
    """The same for the effector's `rotation`."""
