"""From a domain's table to its `Layout`, with clear refusals."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from dail.core.columns import parse_columns
from dail.core.errors import InputError, unknown
from dail.core.specs import Spec
from dail.geometry.frame import Frame
from dail.geometry.rotations import FORMATS
from dail.scenarios.column_groups import (
    BodyColumns,
    EffectorColumns,
    GripperColumns,
    PointColumns,
    RotationColumns,
)
from dail.scenarios.file import DomainFile, GripperFile, LearnerFile, PointFile, as_point
from dail.scenarios.layout import Layout


def parse_layout(file: DomainFile, spec: Spec, owner: str) -> Layout:
    """The layout that a scenario's table describes. A frame that is "auto" starts as no change.

    Args:
        file: The table.
        spec: Its environment's, with the table's goal already: see `with_named_goal`.
        owner: What errors call that environment.
    """
    reader = _TableReader(file, spec, owner)
    hand = reader.hand()
    things = tuple(reader.point("objects", as_point(each)) for each in file.objects)
    frame = getattr(file, "frame", None)
    frame = frame if isinstance(frame, Frame) else Frame()
    size = len(hand.position)
    if frame.yaw_degrees and size < 2:
        raise InputError("frame.yaw_degrees needs an effector of two or three columns")
    goal_offset = getattr(file, "goal_offset", ())
    if goal_offset and not len(goal_offset) == size == spec.goal_dim:
        raise InputError(f"goal_offset must have {size} numbers, and the goal must be one position")
    layout = Layout(
        spec=spec,
        hand=hand,
        things=things,
        body=reader.body(hand, things),
        frame=frame,
        goal_offset=goal_offset,
    )
    _check_walker(layout)
    return layout


@dataclass(frozen=True)
class _TableReader:
    file: DomainFile
    spec: Spec
    owner: str

    def columns(self, key: str, text: str | None, *, observed: bool = False) -> list[int]:
        found = _columns(key, text, self.spec, self.owner)
        if key != "robot" and max(found, default=-1) >= self.spec.desired.start:
            raise InputError(f'{key} = "{text}" overlaps the goal; name other columns')
        if observed and max(found, default=-1) >= self.spec.achieved.start:
            raise InputError(f'{key} = "{text}" must lie outside achieved_goal')
        return found

    def point(self, key: str, file: PointFile, position: list[int] | None = None) -> PointColumns:
        position = self.columns(key, file.position) if position is None else position
        turn = self.columns(key, file.rotation)
        _check_point(key, file, len(position), len(turn))
        rotation = RotationColumns(tuple(turn), str(file.format), file.turn_degrees, file.symmetric)
        return PointColumns(position, file.offset, rotation if turn else None)

    def hand(self) -> EffectorColumns:
        is_observed = not lacks_effector(self.file, self.spec)
        stand_in = None if is_observed else list(range(self.spec.state_dim)[self.spec.achieved])
        point = self.point("effector", as_point(self.file.effector), stand_in)
        size = len(point.position)
        axis = np.array(getattr(self.file, "closing_axis", ()) or [0] * size, np.float32)
        if len(axis) != size:
            raise InputError(f"closing_axis must have {size} numbers, like the effector")
        return EffectorColumns(
            **vars(point),
            gripper=self.gripper(),
            closing_axis=axis / (np.linalg.norm(axis) or 1),
            is_observed=is_observed,
        )

    def gripper(self) -> GripperColumns:
        file = self.file.gripper
        if not isinstance(file, GripperFile):
            return GripperColumns(self.columns("gripper", file, observed=True))
        if file.open == file.closed:
            raise InputError(
                "the gripper's `open` and `closed` are equal; give its reading at each"
            )
        columns = self.columns("gripper", file.columns, observed=True)
        if file.weights and len(file.weights) != len(columns):
            raise InputError(f"the gripper's `weights` must be {len(columns)}, like its columns")
        metres_per_unit = file.width / (file.open - file.closed)
        return GripperColumns(columns, file.closed, metres_per_unit, file.weights)

    def body(self, hand: PointColumns, things: Sequence[PointColumns]) -> BodyColumns:
        file = self.file
        joints = self.columns("joints", file.joints, observed=True)
        steady = self.columns("steady", file.steady, observed=True)
        own = set(range(self.spec.observation_dim))
        if file.robot is None:
            own -= {column for each in things for column in (*each.position, *each.turn)}
        else:
            own &= {column for text in file.robot for column in self.columns("robot", text)}
        base = None
        if file.base:
            turn = self.columns("base", file.base.rotation, observed=True)
            base = RotationColumns(tuple(turn), file.base.format)
        return BodyColumns(
            columns=sorted(own | {*joints, *steady, *hand.turn}),
            joints=joints,
            steady=steady,
            velocity=self.columns("velocity", file.velocity, observed=True),
            base=base,
        )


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
    if layout.body.velocity and (layout.has_effector or layout.body.base or layout.object_columns):
        raise InputError(
            "`velocity` is for a body whose place does not matter; leave `base` and `objects` out "
            'and set effector = "none", or leave `velocity` out'
        )
    if not layout.body.base:
        return
    _check_format("base", layout.body.base.format, len(layout.body.base.columns))
    if not layout.has_effector or layout.position_dim not in (2, 3):
        raise InputError("with a `base`, name the body's position as `effector`: 2 or 3 columns")
    if layout.has_gripper or layout.hand.rotation:
        raise InputError(
            "a robot with a `base` follows a position alone; leave out its `gripper` and its "
            "effector's `rotation`"
        )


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
            [len(each.body.velocity) for each in (expert, learner)],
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
    if learner.has_effector and expert.has_gripper != learner.has_gripper:
        raise InputError("only the expert has a `gripper`; give the learner one, or leave both out")
