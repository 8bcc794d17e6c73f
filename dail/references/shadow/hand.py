"""How the learner's gripper follows the virtual expert's. Openings are in metres."""

from dataclasses import dataclass

import numpy as np

from dail.control.gripper.model import GripperModel
from dail.core.arrays import Array, clip, namespace


@dataclass(frozen=True)
class Hand:
    """The learner's fingers go where the expert's would if they were empty.

    Attributes:
        model: Of the expert's gripper.
        widest: The learner's widest opening.
        axis: [1, position_dim], along which the fingers close; zeros if that is unknown.
        frees: Whether the virtual fingers may close as far as the real ones have.
        straddles: Whether a finger that lands on an object is led off it.
        finger_lag: Each finger travels this share of a change in the opening.
        overshoot: A target just past the widest opening keeps the fingers fully open.
    """

    model: GripperModel
    widest: float
    axis: np.ndarray
    frees: bool = True
    straddles: bool = True
    finger_lag: float = 0.5
    overshoot: float = 1.05

    @property
    def fully_open(self) -> float:
        """The widest target."""
        return self.overshoot * self.widest

    def lag(self, virtual: Array, real: Array) -> Array:
        """[N, 1]: how far a real finger has yet to open, from both [N, 1] openings."""
        xp = namespace(real)
        return self.finger_lag * xp.maximum(xp.minimum(virtual, self.widest) - real, 0.0)

    def sidestep(self, narrower_by: Array, towards_object: Array) -> Array:
        """A narrower gripper keeps the finger that is nearer the object where the expert's is."""
        xp = namespace(narrower_by)
        most = 0.5 * xp.maximum(narrower_by, 0.0)
        along = xp.sum(towards_object * self.axis, axis=1, keepdims=True)
        return clip(along, -most, most) * self.axis
