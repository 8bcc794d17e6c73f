"""Features: quantities that two robots have in common, whatever their bodies."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from dail.core.arrays import Affine, Array
from dail.geometry.frame import Frame
from dail.geometry.rotations import to_matrix, turn_between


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

    @classmethod
    def on(cls, columns: Affine, rotation: Affine, offset: Sequence[float]) -> Self:
        """The point that lies `offset` from it along the axes of a `rotation`'s matrix."""
        along = np.pad(offset, (0, 3 - len(offset)))[:, None]
        shift = rotation.matrix @ np.kron(np.eye(3, columns.size), along)
        return cls(replace(columns, matrix=columns.matrix + shift.astype(np.float32)))

    def transform(self, frame: Frame) -> Self:
        """The point in the expert's axes."""
        return replace(self, read=self.read.then(frame.affine(self.size)))


@dataclass(frozen=True)
class Rotation(Feature):
    """An orientation, such as the hand's or an object's: nine columns of a matrix, row by row."""

    @classmethod
    def of(cls, columns: Affine, degrees: Sequence[float] = (0, 0, 0)) -> Self:
        """The matrix in `columns`, with its own axes turned by these `euler_xyz` angles."""
        turn = to_matrix(np.radians([degrees]), "euler_xyz").reshape(3, 3)
        return cls(columns.then(_linear(np.kron(np.eye(3), turn))))

    def difference(self, target: Array, actual: Array) -> Array:
        """The turn from `actual` to `target`: [N, 3] rotation vectors, in radians."""
        return turn_between(actual, target)

    def transform(self, frame: Frame) -> Self:
        """The rotation in the expert's axes."""
        yaw = Frame(yaw_degrees=frame.yaw_degrees).affine(3).matrix
        return replace(self, read=self.read.then(_linear(np.kron(yaw, np.eye(3)))))


@dataclass(frozen=True)
class Opening(Feature):
    """The gap between a gripper's fingers: one column, in metres."""

    @classmethod
    def of(
        cls,
        columns: Affine,
        closed: float = 0.0,
        metres_per_unit: float = 1.0,
        weights: Sequence[float] = (),
    ) -> Self:
        """From `columns` whose sum, with any `weights`, reads `closed` when the gripper is shut."""
        factors = metres_per_unit * np.array(weights or [1] * columns.size, np.float32)[:, None]
        return cls(columns.then(Affine(factors, np.array([-closed * metres_per_unit], "f"))))


@dataclass(frozen=True)
class Posture(Feature):
    """Columns that the tracker keeps near their start values, such as spare joints.

    One unit of distance from there costs as much as `weight` metres of tracking error.
    """

    weight: float


def _linear(matrix: np.ndarray) -> Affine:
    return Affine(matrix.astype(np.float32), np.zeros(matrix.shape[1], np.float32))
