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
        hands: Each effector's columns. Their maps give them side by side, in this order.
        things: Each object's.
        body: The robot's.
        frame: How this domain's world lies in the expert's.
        goal_offset: Added to the goal, in this domain's unit.
        goal_points: From the goal's points to those that the expert's has, if they are others.
    """

    spec: Spec
    hands: tuple[EffectorColumns, ...]
    things: tuple[PointColumns, ...]
    body: BodyColumns
    frame: Frame
    goal_offset: tuple[float, ...] = ()
    goal_points: Affine | None = None

    @property
    def hand(self) -> EffectorColumns:
        """The only effector's columns, for what is done to each of `limbs`."""
        [hand] = self.hands
        return hand

    @property
    def limbs(self) -> list["Layout"]:
        """A layout for each effector alone, with its own point of a goal that has one for each."""
        size = self.position_dim
        count = len(self.hands)
        limbs = [replace(self, hands=(each,)) for each in self.hands]
        if count == 1 or self.goal_points or self.spec.goal_dim != count * size:
            return limbs
        points = (picking(range(i * size, (i + 1) * size), count * size) for i in range(count))
        return [replace(limb, goal_points=next(points)) for limb in limbs]

    @property
    def may_be_arms(self) -> bool:
        """Whether each effector may have an arm of its own. Many bare points are fingertips."""
        return len(self.hands) <= 2 or any(e.rotation or e.gripper.columns for e in self.hands)

    @property
    def has_effector(self) -> bool:
        """Whether the observation says where the effectors are."""
        return self.hands[0].is_observed

    @property
    def has_gripper(self) -> bool:
        """Whether any effector has an opening."""
        return bool(self.gripper_columns)

    @property
    def position_columns(self) -> list[int]:
        """Those of every effector's position."""
        return [column for each in self.hands for column in each.places]

    @property
    def gripper_columns(self) -> list[int]:
        """Those of every gripper."""
        return [column for each in self.hands for column in each.gripper.columns]

    @property
    def object_columns(self) -> list[list[int]]:
        """The columns of each object's position."""
        return [each.position for each in self.things]

    @property
    def rotations(self) -> list[RotationColumns | None]:
        """Each effector's, and then each object's."""
        return [each.rotation for each in (*self.hands, *self.things)]

    @property
    def walks(self) -> bool:
        """Whether the whole body's motion is followed, by a gait."""
        return bool(self.body.base or self.body.velocity)

    @property
    def position_dim(self) -> int:
        """The number of coordinates in a position."""
        return len(self.hands[0].position)

    @property
    def position(self) -> Affine:
        """The effectors' positions."""
        return side_by_side(*(each.read for each in self.followed if isinstance(each, Point)))

    @property
    def has_bare_points(self) -> bool:
        """Whether no effector has a gripper or a rotation, as fingertips have neither."""
        return not (self.has_gripper or any(each.rotation for each in self.hands))

    @property
    def openings(self) -> Affine:
        """The grippers' openings, in metres."""
        reads = [each.read for each in self.followed if isinstance(each, Opening)]
        return side_by_side(self.pick([]), *reads)

    @property
    def followed(self) -> list[Feature]:
        """What a body controller follows: each effector's position, and then any opening."""
        features: list[Feature] = []
        for hand in self.hands:
            features.append(self._between(hand) if hand.fingers else self._point(hand))
            if (gripper := hand.gripper).columns:
                read = self.pick(gripper.columns)
                features.append(
                    Opening.of(read, gripper.closed, gripper.metres_per_unit, gripper.weights)
                )
        return [feature.transform(self.frame) for feature in features]

    @property
    def is_position(self) -> np.ndarray:
        """Flags of the columns of `effector` that are no opening."""
        return np.concatenate([[isinstance(each, Point)] * each.size for each in self.followed])

    def _between(self, hand: EffectorColumns) -> Point:
        thumb = self.pick(hand.position)
        fingers = np.mean([self.pick(each).matrix for each in hand.fingers], axis=0)
        return Point.of(replace(thumb, matrix=(thumb.matrix + fingers) / 2), hand.offset)

    def rotation(self, index: int) -> Affine | None:
        """The matrix of the one of `rotations` with this `index`, if that is posed."""
        found = self.rotations[index] if index < len(self.rotations) else None
        if not (found and found.posed):
            return None
        return Rotation.of(self.pick(list(found.columns)), found.degrees).transform(self.frame).read

    @property
    def turns_hand(self) -> bool:
        """Whether any effector's rotation is transferred."""
        return any(each.rotation and each.rotation.shared for each in self.hands)

    @property
    def is_symmetric(self) -> bool:
        """Whether the hand is the same after half a turn about its z axis."""
        return bool(self.hand.rotation and self.hand.rotation.symmetric)

    @property
    def hand_rotation(self) -> Affine:
        """The matrices of the effectors whose rotation is transferred."""
        return self._shared_rotations(range(len(self.hands)))

    @property
    def object_rotations(self) -> Affine:
        """The matrices of the objects that have one in both domains, side by side."""
        return self._shared_rotations(range(len(self.hands), len(self.rotations)))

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
            ([c for e in self.limbs if not e.rotation(0) for c in e.hand.turn], rotation_weight),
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
        goal = self.points([columns], [self.goal_offset] if self.goal_offset else [])
        return goal.then(self.goal_points) if self.goal_points else goal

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
        """[N, points, position_dim]: an effector, each object, other effectors, and any goal."""
        first, *others = (each.position for each in self.limbs)
        maps = (first, self.objects, *others, self.goal)
        places = side_by_side(*(each for each in maps if each.size % self.position_dim == 0))
        return places(states).reshape(len(states), -1, self.position_dim)

    def for_proxy(self, spec: Spec) -> "Layout":
        """The layout on the proxy task, whose achieved goal is the effectors."""
        columns = np.reshape(range(spec.state_dim)[spec.achieved], (len(self.hands), -1))
        hands = tuple(
            replace(e, position=own) for e, own in zip(self.hands, columns.tolist(), strict=True)
        )
        return replace(self, spec=spec, hands=hands, things=(), goal_offset=())

    def moved(self, spec: Spec, places: Places) -> "Layout":
        """The layout for states of `spec`, which have some of our columns at new `places`."""
        return replace(
            self,
            spec=spec,
            hands=tuple(each.moved(places) for each in self.hands),
            things=tuple(each.moved(places) for each in self.things),
            body=self.body.moved(places),
        )

    def in_own_frame(self) -> "Layout":
        """The same columns, with positions left in this domain's frame."""
        points = self.goal_points  # one that it lacks becomes zeros, as padding is
        points = points and replace(points, offset=0 * points.offset)
        return replace(self, frame=Frame(), goal_points=points)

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
    if not (is_in_metres and 1 < frame.scale < 4):
        return replace(layout, frame=frame)
    gripper = layout.hand.gripper
    if not gripper.weights and gripper.metres_per_unit == 1:
        gripper = replace(gripper, weights=(frame.scale,) * len(gripper.columns))
    return replace(layout, frame=frame, hands=(replace(layout.hand, gripper=gripper),))
