"""What the actions of an expert under Cartesian control do to its hand."""

from dataclasses import dataclass

import numpy as np

from dail.core.arrays import Array, namespace


@dataclass(frozen=True)
class CartesianModel:
    """An action moves a hidden target, and the effector follows it. In the expert's unit.

    Attributes:
        gain: [action_dim, position_dim]: the target moves by action @ gain.
        response: [position_dim], the share of its gap to the target that the effector heads for.
        inertia: [position_dim], the share of its last step that it keeps.
        low: [position_dim], a corner of the box that the target stays in.
        high: The opposite corner.
        speed: The step under a full action along one axis.
        lead_factor: The target may lead by this many times its lead at full speed. The more, the
            harder a learner leans on a drawer; but the farther it overshoots when that gives way.
        floor_steps: What is grasped within this many steps of the box's floor is not pressed back
            down. Scripts that wait for a deeper grip then wait for ever, so it is 0.
    """

    gain: np.ndarray
    response: np.ndarray
    inertia: np.ndarray
    low: np.ndarray
    high: np.ndarray
    speed: float
    lead_factor: float = 2.0
    floor_steps: float = 0.0

    @property
    def longest_lead(self) -> Array:
        """How far the target may be from the effector."""
        slowest = namespace(self.response).min(self.response)
        return self.lead_factor * self.speed / slowest


@dataclass(frozen=True)
class WristModel:
    """An action turns a hidden target, and the hand follows it.

    Attributes:
        gain: [action_dim, 3]: the target turns by action @ gain, in radians.
        response: The share of the gap that the hand makes up in a step.
        own_axes: Whether that turn is about the hand's axes, and not the world's.
        start: The [1, 9] rotation with which it begins an episode.
    """

    gain: np.ndarray
    response: float
    own_axes: bool
    start: np.ndarray
