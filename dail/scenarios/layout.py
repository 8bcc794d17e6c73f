"""What a domain's columns mean, as affine maps from its state. No other code knows a column."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import zip_longest

import numpy as np

from dail.core.arrays import Affine, picking, side_by_side
from dail.core.columns import parse_columns
from dail.core.errors import InputError, unknown
from dail.core.specs import Spec
from dail.geometry.feature import Feature, Opening, Point, Posture, Rotation
from dail.geometry.frame import Frame
from dail.geometry.rotations import FORMATS
from dail.scenarios.file import (
    DomainFile,
    GripperFile,
    LearnerFile,
    PointFile,
    as_point,
)


@dataclass(frozen=True)
class RotationColumns:
    """Where a point's rotation is, with the scenario's `turn_degrees` and `symmetric`.

    Only `posed` columns, which hold a matrix, are read as a rotation: see `dail.scenarios.posing`.
    Of those, a `shared` one is known in both domains.
    """

    columns: tuple[int, ...]
    format: str
    degrees: tuple[float, ...]
    symmetric: bool
    posed: bool = False
    shared: bool = False


@dataclass(frozen=True)
class Layout:
    """State columns by meaning. The maps give positions in the expert's frame."""

    spec: Spec
    effector_columns: list[int]
    object_columns: list[list[int]]
    gripper_columns: list[int]
    joint_columns: list[int]
    steady_columns: list[int]
    robot_columns: list[int]
    frame: Frame
    closing_axis: np.ndarray  # a unit vector, or zeros
    offsets: tuple[tuple[float, ...], ...] = ()  # of the effector, then of each object
    gripper_units: tuple[float, float] = (0.0, 1.0)  # its reading when shut; metres per unit
    rotations: tuple[RotationColumns | None, ...] = (None,)  # in the order of `offsets`
    goal_offset: tuple[float, ...] = ()
    has_effector: bool = True  # if not, the achieved goal's columns only hold its place
    gripper_weights: tuple[float, ...] = ()
    base: RotationColumns | None = None  # of a robot that walks or drives; it is never posed
    velocity_columns: list[int] = field(default_factory=list)

    @classmethod
    def parse(cls, file: DomainFile, spec: Spec, owner: str) -> "Layout":
        """The layout that a scenario's table describes. Errors call the environment `owner`.

        `spec` must have the table's goal already: see `with_named_goal`. A frame that is "auto"
        starts as no change.
        """

        def columns(key: str, text: str | None, *, observed: bool = False) -> list[int]:
            found = _columns(key, text, spec, owner)
            if key != "robot" and max(found, default=0) >= spec.desired.start:
                raise InputError(f'{key} = "{text}" overlaps the goal; name other columns')
            if observed and max(found, default=0) >= spec.achieved.start:
                raise InputError(f'{key} = "{text}" must lie outside achieved_goal')
            return found

        points = [as_point(each) for each in (file.effector, *file.objects)]
        keys = ["effector"] + ["objects"] * len(file.objects)
        has_effector = not lacks_effector(file, spec)
        effector = list(range(spec.state_dim)[spec.achieved])
        effector = columns("effector", points[0].position) if has_effector else effector
        objects = [columns("objects", each.position) for each in points[1:]]
        upright = columns("effector", points[0].rotation)
        turns = [columns("objects", each.rotation) for each in points[1:]]
        for key, point, place, turn in zip(
            keys, points, [effector, *objects], [upright, *turns], strict=True
        ):
            _check_point(key, point, len(place), len(turn))
        text, units = _gripper(file.gripper)
        gripper = columns("gripper", text, observed=True)
        joints = columns("joints", file.joints, observed=True)
        steady = columns("steady", file.steady, observed=True)
        robot = set(range(spec.observation_dim))
        if file.robot is None:
            robot -= {column for each in objects + turns for column in each}
        else:
            robot &= {column for text in file.robot for column in columns("robot", text)}
        robot |= {*joints, *steady, *upright}
        rotations = tuple(
            RotationColumns(tuple(turn), str(p.format), p.turn_degrees, p.symmetric)
            if turn
            else None
            for p, turn in zip(points, [upright, *turns], strict=True)
        )
        frame = getattr(file, "frame", None)
        frame = frame if isinstance(frame, Frame) else Frame()
        if frame.yaw_degrees and len(effector) < 2:
            raise InputError("frame.yaw_degrees needs an effector of two or three columns")
        axis = np.array(getattr(file, "closing_axis", ()) or [0] * len(effector), np.float32)
        if len(axis) != len(effector):
            raise InputError(f"closing_axis must have {len(effector)} numbers, like the effector")
        axis /= np.linalg.norm(axis) or 1
        named = effector, objects, gripper, joints, steady, sorted(robot)
        offsets = tuple(point.offset for point in points)
        goal_offset = getattr(file, "goal_offset", ())
        if goal_offset and not len(goal_offset) == len(effector) == spec.goal_dim:
            raise InputError(
                f"goal_offset must have {len(effector)} numbers, and the goal must be one position"
            )
        rest = offsets, units, rotations, goal_offset, has_effector
        weights = getattr(file.gripper, "weights", ())
        if weights and len(weights) != len(gripper):
            raise InputError(f"the gripper's `weights` must be {len(gripper)}, like its columns")
        body = columns("base", file.base.rotation if file.base else None, observed=True)
        base = RotationColumns(tuple(body), file.base.format, (), False) if file.base else None
        velocity = columns("velocity", file.velocity, observed=True)
        layout = cls(spec, *named, frame, axis, *rest, weights, base, velocity)
        _check_walker(layout)
        return layout

    @property
    def walks(self) -> bool:
        """Whether the whole body's motion is followed, by a gait."""
        return bool(self.base or self.velocity_columns)

    @property
    def position_dim(self) -> int:
        """The number of coordinates in a position."""
        return len(self.effector_columns)

    @property
    def position(self) -> Affine:
        """The effector's position."""
        return self.followed[0].read

    @property
    def followed(self) -> list[Feature]:
        """What the tracker follows: the effector's position, then any gripper's opening."""
        features: list[Feature] = [self._point(0, self.effector_columns)]
        if self.gripper_columns:
            columns = self.pick(self.gripper_columns)
            features.append(Opening.of(columns, *self.gripper_units, self.gripper_weights))
        return [feature.transform(self.frame) for feature in features]

    @property
    def rotation_columns(self) -> tuple[int, ...]:
        """The columns of the effector's rotation."""
        return self.rotations[0].columns if self.rotations[0] else ()

    def rotation(self, index: int) -> Affine | None:
        """The matrix of the effector (0) or of an object (from 1), if that is posed."""
        found = self.rotations[index] if index < len(self.rotations) else None
        if not (found and found.posed):
            return None
        return Rotation.of(self.pick(list(found.columns)), found.degrees).transform(self.frame).read

    @property
    def turns_hand(self) -> bool:
        """Whether the effector's rotation is transferred."""
        return bool(self.rotations[0] and self.rotations[0].shared)

    @property
    def is_symmetric(self) -> bool:
        """Whether the hand is the same after half a turn about its z axis."""
        return bool(self.rotations[0] and self.rotations[0].symmetric)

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

    def _point(self, index: int, columns: list[int]) -> Point:
        offset = self.offsets[index] if index < len(self.offsets) else ()
        if offset and (found := self.rotations[index]) and found.posed:
            return Point.on(self.pick(columns), self.pick(list(found.columns)), offset)
        return Point.of(self.pick(columns), offset)

    def held(
        self, posture_weight: float, steady_weight: float, rotation_weight: float = 0.0
    ) -> list[Posture]:
        """What the tracker keeps near its start. These read the `robot` map's output."""
        groups = (
            (self.joint_columns, posture_weight),
            (self.steady_columns, steady_weight),
            (() if self.rotation(0) else self.rotation_columns, rotation_weight),
        )
        return [
            Posture(picking(list(map(self.robot_columns.index, columns)), self.robot.size), weight)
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
        for index, columns in enumerate(self.object_columns, 1):
            if len(columns) == self.position_dim:
                parts.append(self._point(index, columns).transform(self.frame).read)
            else:
                parts.append(self.points([columns], self.offsets[index : index + 1]))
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
        return side_by_side(self.pick(self.robot_columns), self.effector)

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
        effector = list(range(spec.state_dim)[spec.achieved])
        reaching = replace(self, spec=spec, effector_columns=effector, object_columns=[])
        return replace(
            reaching, offsets=self.offsets[:1], goal_offset=(), rotations=self.rotations[:1]
        )

    def moved(self, spec: Spec, place: Mapping[int, int]) -> "Layout":
        """The layout for states of `spec`, which have these of our columns at a new `place`."""

        def new(group: Sequence[int]) -> list[int]:
            return [place[column] for column in group if column in place]

        groups = ("effector", "gripper", "joint", "steady", "robot", "velocity")
        return replace(
            self,
            spec=spec,
            base=self.base and replace(self.base, columns=tuple(new(self.base.columns))),
            object_columns=[new(group) for group in self.object_columns],
            rotations=tuple(
                r and replace(r, columns=tuple(new(r.columns))) for r in self.rotations
            ),
            **{f"{name}_columns": new(getattr(self, f"{name}_columns")) for name in groups},  # type: ignore[arg-type]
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

    def frame_change(self, size: int) -> Affine:
        """From this domain's [N, size] positions to the expert's frame."""
        return self.frame.affine(size)


def lacks_effector(file: DomainFile, spec: Spec) -> bool:
    """Whether the table says so, or names none for an observation with no achieved goal."""
    if "effector" in file.model_fields_set:
        return isinstance(file.effector, str) and file.effector.strip().lower() == "none"
    return "achieved_goal" not in spec.columns_by_key


def with_named_goal(file: DomainFile, spec: Spec, owner: str, same_body: bool = False) -> Spec:
    """`spec` with the table's `goal`. If it has no achieved goal, a named point stands in.

    Domains of the `same_body` need no effector.
    """
    goal = _columns("goal", file.goal, spec, owner) or range(spec.state_dim)[spec.desired]
    unseen = lacks_effector(file, spec)
    has_proxy = isinstance(file, LearnerFile) and file.proxy and file.env and goal
    if unseen and not (same_body or has_proxy or file.velocity):
        raise needs_effector(owner)
    named = [
        *(("objects", each) for each in file.objects),
        *[("effector", file.effector)] * (not unseen),
    ]
    return spec.with_goal(goal, [_columns(k, as_point(p).position, spec, owner) for k, p in named])


def needs_effector(owner: str) -> InputError:
    """The error for a table with no effector, whose environment is called `owner`."""
    return InputError(
        f"needs an `effector`; `dail describe` finds its columns in {owner}. Only two domains "
        "with the same observation or with a `velocity` can do without, or a learner with a goal "
        "and a `proxy` environment"
    )


def _columns(key: str, text: str | None, spec: Spec, owner: str) -> list[int]:
    try:
        return [] if text is None else parse_columns(text, spec, owner)
    except InputError as error:
        raise InputError(f'{key} = "{text}" {error}') from None


def _check_point(key: str, point: PointFile, positions: int, rotations: int) -> None:
    if point.offset and len(point.offset) != positions:
        raise InputError(f"{key}: its offset must have {positions} numbers, like its position")
    if not (point.rotation or point.format):
        if any(point.turn_degrees) or point.symmetric:
            raise InputError(f"{key}: `turn_degrees` and `symmetric` need its `rotation`; add that")
        return
    if positions not in (2, 3):
        raise InputError(f"{key}: with a `rotation`, its position must have 2 or 3 columns")
    _check_format(key, point.format, rotations)


def _check_format(key: str, format: str | None, rotations: int) -> None:
    if format not in FORMATS:
        raise unknown(f"rotation format of {key}:", format, FORMATS)
    if rotations != FORMATS[format]:
        raise InputError(
            f"{key}: a rotation in {format} has {FORMATS[format]} columns, "
            f"not {rotations}; correct `rotation` or `format`"
        )


def _check_walker(layout: Layout) -> None:
    if layout.velocity_columns and (layout.has_effector or layout.base or layout.object_columns):
        raise InputError(
            "`velocity` is for a body whose place does not matter; leave `base` and `objects` out "
            'and set effector = "none", or leave `velocity` out'
        )
    if not layout.base:
        return
    _check_format("base", layout.base.format, len(layout.base.columns))
    if not layout.has_effector or layout.position_dim not in (2, 3):
        raise InputError("with a `base`, name the body's position as `effector`: 2 or 3 columns")
    if layout.gripper_columns or layout.rotations[0]:
        raise InputError(
            "a robot with a `base` follows a position alone; leave out its `gripper` and its "
            "effector's `rotation`"
        )


def _gripper(gripper: str | GripperFile | None) -> tuple[str | None, tuple[float, float]]:
    if not isinstance(gripper, GripperFile):
        return gripper, (0.0, 1.0)
    if gripper.open == gripper.closed:
        raise InputError("the gripper's `open` and `closed` are equal; give its reading at each")
    return gripper.columns, (gripper.closed, gripper.width / (gripper.open - gripper.closed))


def check_pair(expert: Layout, learner: Layout) -> None:
    """Refuse two layouts that do not describe the same things."""
    for what, sizes, fix in (
        (
            "goals",
            [each.spec.goal_dim for each in (expert, learner)],
            "both need the same goal: say where it is with `goal`",
        ),
        (
            "velocities",
            [len(each.velocity_columns) for each in (expert, learner)],
            "give both the same `velocity`",
        ),
        ("effectors", [each.position_dim for each in (expert, learner)], "correct `effector`"),
        (
            "objects",
            [[len(columns) for columns in each.object_columns] for each in (expert, learner)],
            "list the same `objects`, in the same order",
        ),
    ):
        if sizes[0] != sizes[1]:
            raise InputError(
                f"the {what} have different sizes: {sizes[0]} columns for the expert and "
                f"{sizes[1]} for the learner; {fix}"
            )
    if learner.has_effector and bool(expert.gripper_columns) != bool(learner.gripper_columns):
        raise InputError("only one domain has a `gripper`; give it for both or for neither")
