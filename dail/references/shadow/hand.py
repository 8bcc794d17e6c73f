"""How the learner's gripper follows the virtual expert's. Openings are in metres."""

from dataclasses import dataclass

import numpy as np

from dail.control.gripper.model import GripperModel
from dail.controllers.interface import Memory
from dail.core.arrays import Array, clip


@dataclass(frozen=True)
class Hand:
    """The learner's fingers go where the expert's would if they were empty.

    Attributes:
        model: Of the expert's gripper.
        widest: The learner's widest opening.
        axis: [1, position_dim], along which the fingers close; zeros if that is unknown.
        frees: Whether the virtual fingers may close as far as the real ones have.
        straddles: Whether a finger that lands on an object is led off it.
        finger_step: The most that the learner's opening changes in a step, if a limit slows it.
        patience: Steps for which closing fingers must have stood still to be holding something.
        finger_lag: Each finger travels this share of a change in the opening.
        overshoot: A target just past the widest opening keeps the fingers fully open.
    """

    model: GripperModel
    widest: float
    axis: np.ndarray
    frees: bool = True
    straddles: bool = True
    finger_step: float | None = None
    patience: int = 3
    finger_lag: float = 0.5
    overshoot: float = 1.05

    @property
    def fully_open(self) -> float:
        """The widest target."""
        return self.overshoot * self.widest

    def lag(self, virtual: Array, real: Array) -> Array:
        """[N, 1]: how far a real finger has yet to open, from both [N, 1] openings."""
        xp = real.__array_namespace__()
        return self.finger_lag * xp.maximum(xp.minimum(virtual, self.widest) - real, 0.0)

    def closing_share(self, virtual: Array, real: Array, memory: Memory) -> tuple[Array, Memory]:
        """The [N, 1] share of its step that the expert may take while slow fingers close."""
        xp = real.__array_namespace__()
        behind = (real - virtual) / self.finger_step
        is_stalled = (behind > 0.5) & ((memory["opening"] - real) / self.finger_step < 0.2)
        stalled = xp.where(is_stalled, memory["stalled"] + 1, 0.0 * real)
        share = xp.where(stalled >= self.patience, 1 + 0.0 * real, clip(1.5 - behind, 0.05, 1.0))
        return share, {"opening": real, "stalled": stalled}

    def sidestep(self, narrower_by: Array, towards_object: Array) -> Array:
        """A narrower gripper keeps the finger that is nearer the object where the expert's is."""
        xp = narrower_by.__array_namespace__()
        most = 0.5 * xp.maximum(narrower_by, 0.0)
        along = xp.sum(towards_object * self.axis, axis=1, keepdims=True)
        return clip(along, -most, most) * self.axis
