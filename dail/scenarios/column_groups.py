"""The state columns of one thing in a scene: an object, an effector, or the robot's body."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

Places = Mapping[int, int]  # the new index of each column that is kept


def _moved(columns: Sequence[int], places: Places) -> list[int]:
    return [places[column] for column in columns if column in places]


@dataclass(frozen=True)
class RotationColumns:
    """Where a rotation is, with the scenario's `turn_degrees` and `symmetric`.

    Only `posed` columns, which hold a matrix, are read as a rotation: see `dail.scenarios.posing`.
    Of those, a `shared` one is known in both domains.
    """

    columns: tuple[int, ...]
    format: str
    degrees: tuple[float, ...] = ()
    symmetric: bool = False
    posed: bool = False
    shared: bool = False

    def moved(self, places: Places) -> Self:
        """The same, in a state whose columns have these new `places`."""
        return replace(self, columns=tuple(_moved(self.columns, places)))


@dataclass(frozen=True)
class PointColumns:
    """A `position`, the `offset` of the point from it in the domain's unit, and any `rotation`."""

    position: list[int]
    offset: tuple[float, ...] = ()
    rotation: RotationColumns | None = None

    @property
    def turn(self) -> tuple[int, ...]:
        """The columns of its rotation, if it has one."""
        return self.rotation.columns if self.rotation else ()

    def moved(self, places: Places) -> Self:
        """The same, in a state whose columns have these new `places`."""
        rotation = self.rotation and self.rotation.moved(places)
        return replace(self, position=_moved(self.position, places), rotation=rotation)


@dataclass(frozen=True)
class GripperColumns:
    """The sum of `columns`, with any `weights`, reads `closed` when the gripper is shut."""

    columns: list[int]
    closed: float = 0.0
    metres_per_unit: float = 1.0
    weights: tuple[float, ...] = ()


@dataclass(frozen=True, kw_only=True)
class EffectorColumns(PointColumns):
    """A point with a gripper, which has no columns if there is none.

    Attributes:
        closing_axis: The [position_dim] unit vector along which the fingers close, or zeros.
        is_observed: If not, the achieved goal's columns only hold the position's place.
        fingers: Of a hand that pinches, the positions of the fingertips. `position` is then the
            thumb's, and the effector lies midway between that and their mean.
    """

    gripper: GripperColumns
    closing_axis: np.ndarray
    is_observed: bool = True
    fingers: tuple[list[int], ...] = ()

    @property
    def places(self) -> list[int]:
        """All columns that hold a position."""
        return [column for each in (self.position, *self.fingers) for column in each]

    def moved(self, places: Places) -> Self:
        """The same, in a state whose columns have these new `places`."""
        gripper = replace(self.gripper, columns=_moved(self.gripper.columns, places))
        fingers = tuple(_moved(each, places) for each in self.fingers)
        return replace(super().moved(places), gripper=gripper, fingers=fingers)


@dataclass(frozen=True, kw_only=True)
class BodyColumns:
    """All `columns` that are about the robot, and those of the scenario's keys among them.

    `base` is the rotation of a robot that walks or drives. It is never posed.
    """

    columns: list[int]
    joints: list[int]
    steady: list[int]
    velocity: list[int]
    base: RotationColumns | None = None

    def moved(self, places: Places) -> "BodyColumns":
        """The same, in a state whose columns have these new `places`."""
        return BodyColumns(
            columns=_moved(self.columns, places),
            joints=_moved(self.joints, places),
            steady=_moved(self.steady, places),
            velocity=_moved(self.velocity, places),
            base=self.base and self.base.moved(places),
        )
