"""From a domain's table to its `Layout`, with clear refusals."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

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
from dail.scenarios.keys import (
    DomainFile,
    Gripper,
    GripperFile,
    LearnerFile,
    PointFile,
    as_point,
    is_none,
    listed,
)
from dail.scenarios.layout import Layout


def parse_layout(file: DomainFile, spec: Spec, owner: str) -> Layout:
    """The layout that a scenario's table describes. A frame that is "auto" starts as no change.

    Args:
        file: The table.
        spec: Its environment's, with the table's goal already: see `with_named_goal`.
        owner: What errors call that environment.
    """
    reader = _TableReader(file, spec, owner)
    hands = reader.hands()
    things = tuple(reader.point("objects", as_point(each)) for each in file.objects)
    frame = getattr(file, "frame", None)
    frame = frame if isinstance(frame, Frame) else Frame()
    size = len(hands[0].position)
    if frame.yaw_degrees and size < 2:
        raise InputError("frame.yaw_degrees needs an effector of two or three columns")
    goal_offset = getattr(file, "goal_offset", ())
    if goal_offset and not len(goal_offset) == size == spec.goal_dim:
        raise InputError(f"goal_offset must have {size} numbers, and the goal must be one position")
    layout = Layout(
        spec=spec,
        hands=hands,
        things=things,
        body=reader.body(hands, things),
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

    def hands(self) -> tuple[EffectorColumns, ...]:
        points = self.file.effectors
        grippers = listed(self.file.gripper) or (None,) * len(points)
        if len(grippers) != len(points):
            raise InputError(
                f"has {len(points)} as `effector` and {len(grippers)} as `gripper`; list one "
                'gripper for each effector, in the same order, with "none" for one that has none'
            )
        hands = [each for pair in zip(points, grippers, strict=True) for each in self.hand(*pair)]
        if len({len(each.position) for each in hands}) > 1:
            raise InputError("its effectors must each have as many columns; correct `effector`")
        columns = [c for each in hands for c in (*each.position, *each.turn, *each.gripper.columns)]
        if len(hands) > 1 and len(set(columns)) < len(columns):
            raise InputError("names a column for two effectors; give each its own")
        return tuple(hands)

    def hand(self, file: PointFile, gripper: Gripper | None) -> list[EffectorColumns]:
        """The effector; or several, if it has 3n columns and nothing else."""
        is_observed = not lacks_effector(self.file, self.spec)
        stand_in = None if is_observed else list(range(self.spec.state_dim)[self.spec.achieved])
        point = self.point("effector", file, stand_in)
        fingers = self.gripper(gripper)
        is_several = len(point.position) > 3 and not (len(point.position) % 3 or fingers.columns)
        places = np.reshape(point.position, (-1, 3)).tolist() if is_several else [point.position]
        point = replace(point, position=places[0])
        size = len(point.position)
        axis = np.array(getattr(self.file, "closing_axis", ()) or [0] * size, np.float32)
        if len(axis) != size:
            raise InputError(f"closing_axis must have {size} numbers, like the effector")
        hand = EffectorColumns(
            **vars(point),
            gripper=fingers,
            closing_axis=axis / (np.linalg.norm(axis) or 1),
            is_observed=is_observed,
        )
        return [replace(hand, position=each) for each in places]

    def gripper(self, file: Gripper | None) -> GripperColumns:
        file = None if is_none(file) else file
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

    def body(self, hands: Sequence[PointColumns], things: Sequence[PointColumns]) -> BodyColumns:
        file = self.file
        joints = self.columns("joints", ", ".join(listed(file.joints)) or None, observed=True)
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
            columns=sorted(own | {*joints, *steady, *(c for each in hands for c in each.turn)}),
            joints=joints,
            steady=steady,
            velocity=self.columns("velocity", file.velocity, observed=True),
            base=base,
        )


def lacks_effector(file: DomainFile, spec: Spec) -> bool:
    """Whether the table says so, or names none for an observation with no achieved goal."""
    if "effector" in file.model_fields_set:
        return is_none(file.effector)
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
    named = [_columns("objects", as_point(each).position, spec, owner) for each in file.objects]
    hands = [
        _columns("effector", each.position, spec, owner) for each in file.effectors * (not unseen)
    ]
    return spec.with_goal(goal, [*named, [column for each in hands for column in each]])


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
    if not layout.has_effector or layout.position.size not in (2, 3):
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
            [each.goal.size for each in (expert, learner)],
            "both need the same goal: say where it is with `goal`",
        ),
        (
            "velocities",
            [len(each.body.velocity) for each in (expert, learner)],
            "give both the same `velocity`",
        ),
        ("effectors", [each.position_dim for each in (expert, learner)], "correct `effector`"),
        (
            "effectors",
            [each.position.size for each in (expert, learner)],
            "list the same ones, in the same order",
        ),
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
    pairs = zip(expert.limbs, learner.limbs, strict=True)
    if learner.has_effector and any(a.has_gripper != b.has_gripper for a, b in pairs):
        raise InputError("only the expert has a `gripper`; give the learner one, or leave both out")
