"""The one model of a gripper. Openings are in metres."""

from dataclasses import dataclass

from dail.controllers.network import Network
from dail.core.arrays import Array, join

STUCK = 1e-3  # fingers with a smaller range do not move at all


@dataclass(frozen=True)
class GripperModel:
    """What an action does to an *empty* gripper. One that holds something goes on squeezing.

    Attributes:
        network: From (opening, its last change, action) to the change that the fingers head for.
        inertia: The share of their last change that they keep besides.
    """

    network: Network
    inertia: float = 0.0

    def change(self, opening: Array, action: Array, last: Array | None = None) -> Array:
        """The [N, 1] change that the fingers head for.

        Args:
            opening: [N, 1].
            action: [N, action_dim], in [-1, 1].
            last: [N, 1], their change in the step before; at rest if None.
        """
        return self.network(join(opening, 0.0 * opening if last is None else last, action))


@dataclass(frozen=True)
class Fingers:
    """An expert's gripper: its `model`, and the openings that its task shows.

    Attributes:
        speed: About the greatest change in a step.
        closed: The least opening.
        widest: The greatest.
        start: At the beginning of an episode.
        holding: Around the task's object.
    """

    model: GripperModel
    speed: float
    closed: float
    widest: float
    start: float
    holding: float
