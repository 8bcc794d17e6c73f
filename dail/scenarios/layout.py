"""What a domain's columns mean, as affine maps from its state. No other code knows a column."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest
from typing import Any

import numpy as np

from dail.core.arrays import Affine, picking, side_by_side
from dail.core.specs import Spec
from dail.geometry.feature import Feature, Opening, Point, Posture, Rotation
from dail.geometry.frame import Frame
from dail.geometry.rotations import to_matrix
from dail.scenarios.column_groups import (
    BodyColumns,
    EffectorColumns,
    Places,
    PointColumns,
    RotationColumns,
)


@dataclass(frozen=True, kw_only=True)
class Layout:
    """State columns by meaning. The maps give positions in the expert's frame.

    Attributes:
        hand: The effector's columns.
        things: Each object's.
        body: The robot's.
        frame: How this domain's world lies in the expert's.
        goal_offset: Added to the goal, in this domain's unit.
    """

    spec: Spec
    hand: EffectorColumns
    things: tuple[PointColumns, ...]
    body: BodyColumns
    frame: Frame
    goal_offset: tuple[float, ...] = ()

    @property
    def has_effector(self) -> bool:
        """Whether the observation says where the effector is."""
        return self.hand.is_observed

    @property
    def has_gripper(self) -> bool:
        """Whether the effector has an opening."""
        return bool(self.hand.gripper.columns)

    @property
    def object_columns(self) -> list[list[int]]:
        """The columns of each object's position."""
        return [each.position for each in self.things]

    @property
    def rotations(self) -> list[RotationColumns | None]:
        """The effector's, and then each object's."""
        return [each.rotation for each in (self.hand, *self.things)]

    @property
    def walks(self) -> bool:
        """Whether the whole body's motion is followed, by a gait."""
        return bool(self.body.base or self.body.velocity)

    @property
    def position_dim(self) -> int:
        """The number of coordinates in a position."""
        return len(self.hand.position)

    @property
    def position(self) -> Affine:
        """The effector's position."""
        return self.followed[0].read

    @property
    def followed(self) -> list[Feature]:
        """What a body controller follows: the effector's position, then any gripper's opening."""
        features: list[Feature] = [self._point(self.hand)]
        if self.has_gripper:
            gripper = self.hand.gripper
            read = self.pick(gripper.columns)
            features.append(
                Opening.of(read, gripper.closed, gripper.metres_per_unit, gripper.weights)
            )
        return [feature.transform(self.frame) for feature in features]

    def rotation(self, index: int) -> Affine | None:
        """The matrix of the effector (0) or of an object (from 1), if that is posed."""
        found = self.rotations[index] if index < len(self.rotations) else None
        if not (found and found.posed):
            return None
        return Rotation.of(self.pick(list(found.columns)), found.degrees).transform(self.frame).read

    @property
    def turns_hand(self) -> bool:
        """Whether the effector's rotation is transferred."""
        return bool(self.hand.rotation and self.hand.rotation.shared)

    @property
    def is_symmetric(self) -> bool:
        """Whether the hand is the same after half a turn about its z axis."""
        return bool(self.hand.rotation and self.hand.rotation.symmetric)

    @property
    def hand_rotation(self) -> Affine:
        """The effector's matrix, if that is transferred; otherwise no columns."""
        return self._shared_rotations(range(1))

    @property
    def object_rotations(self) -> Affine:
        """The matrices of the objects that have one in both domains, side by side."""
        return self._shared_rotations(range(1, len(self.rotations)))

    @property
    def pose(self) -> Affine:
        """`effector`, and then `hand_rotation`."""
        return side_by_side(self.effector, self.hand_rotation)

    def _shared_rotations(self, indices: range) -> Affine:
        shared = [i for i in indices if (each := self.rotations[i]) and each.shared]
        return side_by_side(self.pick([]), *filter(None, map(self.rotation, shared)))

    def _point(self, point: PointColumns) -> Point:
        if point.offset and point.rotation and point.rotation.posed:
            return Point.on(self.pick(point.position), self.pick(list(point.turn)), point.offset)
        return Point.of(self.pick(point.position), point.offset)

    def pose_of(self, point: PointColumns, states: np.ndarray) -> tuple[np.ndarray, Any]:
        """A point's [N, position_dim] place and [N, 9] matrix or None, in states not yet posed."""
        place = picking(point.position, states.shape[1] + 9)
        if not point.rotation:
            padded = np.pad(states, [(0, 0), (0, 9)])
            return Point.of(place, point.offset).transform(self.frame).read(padded), None
        states = np.hstack([states, to_matrix(states[:, point.turn], point.rotation.format)])
        matrix = picking(range(states.shape[1])[-9:], states.shape[1])
        features = (
            Point.on(place, matrix, point.offset or [0]),
            Rotation.of(matrix, point.rotation.degrees),
        )
        position, rotation = (each.transform(self.frame).read(states) for each in features)
        return position, rotation

    def held(
        self, posture_weight: float, steady_weight: float, rotation_weight: float = 0.0
    ) -> list[Posture]:
        """What the tracker keeps near its start. These read the `robot` map's output."""
        groups = (
            (self.body.joints, posture_weight),
            (self.body.steady, steady_weight),
            (() if self.rotation(0) else self.hand.turn, rotation_weight),
        )
        return [
            Posture(picking(list(map(self.body.columns.index, columns)), self.robot.size), weight)
            for columns, weight in groups
            if columns
        ]

    @property
    def effector(self) -> Affine:
        """The `followed` features, side by side."""
        return side_by_side(*(feature.read for feature in self.followed))

    @property
    def objects(self) -> Affine:
        """Every object's position, side by side."""
        parts = [self.pick([])]
        for each in self.things:
            if len(each.position) == self.position_dim:
                parts.append(self._point(each).transform(self.frame).read)
            else:
                parts.append(self.points([each.position], [each.offset]))
        return side_by_side(*parts)

    @property
    def object_count(self) -> int:
        """How many objects `scenes` has."""
        count, rest = divmod(self.objects.size, self.position_dim)
        return 0 if rest else count

    @property
    def achieved(self) -> Affine:
        """The achieved goal."""
        return self.points([list(range(self.spec.state_dim)[self.spec.achieved])])

    @property
    def goal(self) -> Affine:
        """The desired goal; no columns if there is none."""
        columns = list(range(self.spec.state_dim)[self.spec.desired])
        return self.points([columns], [self.goal_offset] if self.goal_offset else [])

    @property
    def observation(self) -> Affine:
        """The state without its goals, as it is."""
        return self.pick(list(range(self.spec.observation_dim)))

    @property
    def robot(self) -> Affine:
        """The `robot` columns, then the effector."""
        return side_by_side(self.pick(self.body.columns), self.effector)

    @property
    def shared(self) -> Affine:
        """The state with both goals in the expert's frame."""
        return side_by_side(self.observation, self.achieved, self.goal)

    def scenes(self, states: np.ndarray) -> np.ndarray:
        """[N, points, position_dim]: the effector, each object, and the goal if it is a place."""
        maps = (self.position, self.objects, self.goal)
        places = side_by_side(*(each for each in maps if each.size % self.position_dim == 0))
        return places(states).reshape(len(states), -1, self.position_dim)

    def for_proxy(self, spec: Spec) -> "Layout":
        """The layout on the proxy task, whose achieved goal is the effector."""
        hand = replace(self.hand, position=list(range(spec.state_dim)[spec.achieved]))
        return replace(self, spec=spec, hand=hand, things=(), goal_offset=())

    def moved(self, spec: Spec, places: Places) -> "Layout":
        """The layout for states of `spec`, which have some of our columns at new `places`."""
        return replace(
            self,
            spec=spec,
            hand=self.hand.moved(places),
            things=tuple(each.moved(places) for each in self.things),
            body=self.body.moved(places),
        )

    def in_own_frame(self) -> "Layout":
        """The same columns, with positions left in this domain's frame."""
        return replace(self, frame=Frame())

    def pick(self, columns: list[int]) -> Affine:
        """These state columns, as they are."""
        return picking(columns, self.spec.state_dim)

    def points(self, groups: list[list[int]], offsets: Sequence[Sequence[float]] = ()) -> Affine:
        """Groups of columns that each hold one position, or several one after another."""
        parts = [self.pick([])]
        for columns, offset in zip_longest(filter(None, groups), offsets, fillvalue=()):
            size = len(columns) if len(columns) % self.position_dim else self.position_dim
            for start in range(0, len(columns), size):
                point = Point.of(self.pick(list(columns[start : start + size])), offset)
                parts.append(point.transform(self.frame).read)
        return side_by_side(*parts)


def framed(layout: Layout, frame: Frame, is_in_metres: bool) -> Layout:
    """`layout` in `frame`. If it `is_in_metres`, a modest scale enlarges its hand too."""
    gripper = layout.hand.gripper
    if (
        is_in_metres
        and not gripper.weights
        and gripper.metres_per_unit == 1
        and 1 < frame.scale < 4
    ):
        gripper = replace(gripper, weights=(frame.scale,) * len(gripper.columns))
    return replace(layout, frame=frame, hand=replace(layout.hand, gripper=gripper))
