"""Features: quantities that two robots have in common, whatever their bodies."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from dail.features.frame import Frame
from dail.policies.network import Affine, Array


@dataclass(frozen=True)
class Feature:
    """`read` maps [N, state_dim] states to the feature's [N, size] values."""

    read: Affine

    @property
    def size(self) -> int:
        """The number of columns in a value."""
        return self.read.size

    def difference(self, target: Array, actual: Array) -> Array:
        """The way from `actual` to `target`: [N, size], in the feature's unit."""
        return target - actual

    def transform(self, frame: Frame) -> Self:
        """The feature as the expert's world sees it. Most do not depend on the frame."""
        return self


@dataclass(frozen=True)
class Point(Feature):
    """A position, such as the effector's or an object's, in the expert's unit of length."""

    @classmethod
    def of(cls, columns: Affine, offset: Sequence[float] = ()) -> Self:
        """The point that lies `offset` from what `columns` read, in their own axes and unit."""
        return cls(replace(columns, offset=columns.offset + np.array(offset or 0, np.float32)))

    def transform(self, frame: Frame) -> Self:
        """The point in the expert's axes."""
        return replace(self, read=self.read.then(frame.affine(self.size)))


@dataclass(frozen=True)
class Opening(Feature):
    """The gap between a gripper's fingers: one column, in metres."""

    @classmethod
    def of(cls, columns: Affine, closed: float = 0.0, metres_per_unit: float = 1.0) -> Self:
        """From `columns` whose sum reads `closed` when the gripper is shut."""
        weights = np.full((columns.size, 1), metres_per_unit, np.float32)
        return cls(columns.then(Affine(weights, np.array([-closed * metres_per_unit], "f"))))


@dataclass(frozen=True)
class Posture(Feature):
    """Columns that the tracker keeps near their start values, such as spare joints.

    One unit of distance from there costs as much as `weight` metres of tracking error.
    """

    weight: float
