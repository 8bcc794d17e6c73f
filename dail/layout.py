"""What a domain's columns mean, as affine maps from its state. No other code knows a column."""

import re
from dataclasses import dataclass, replace

import numpy as np

from dail.errors import InputError
from dail.policies.network import Affine
from dail.scenarios import DomainFile, Frame
from dail.specs import GOAL_KEYS, Spec

_COLUMNS = re.compile(r"(\w+)(?:\[(?:(-?\d*):(-?\d*)|(-?\d+(?:,-?\d+)*),?)\])?")


def parse_columns(text: str, spec: Spec, owner: str) -> list[int]:
    """The state columns of `observation[4:6]`, `observation[7,2,5]` or `achieved_goal`."""
    match = _COLUMNS.fullmatch(re.sub(r"\s*([][,:])\s*", r"\1", text.strip().lower()))
    if not match or match[1] not in GOAL_KEYS:
        raise InputError(
            f"must be one of {', '.join(GOAL_KEYS)}, alone or with columns as in "
            "observation[4:6] or observation[7,2,5]"
        )
    key, start, stop, listed = match.groups()
    part = range(spec.state_dim)[spec.parts[key]]
    bounds = [int(bound) if bound else None for bound in (start, stop)]
    indices = [int(index) for index in listed.split(",")] if listed else []
    if any(abs(bound or 0) > len(part) for bound in bounds) or any(
        not -len(part) <= index < len(part) for index in indices
    ):
        raise InputError(f"is outside {owner}'s {key}, which has {len(part)} columns")
    columns = [part[index] for index in indices] or list(part[slice(*bounds)])
    if not columns or len(set(columns)) < len(columns):
        raise InputError("must name at least one column, and none twice")
    return columns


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

    @classmethod
    def parse(cls, file: DomainFile, spec: Spec, owner: str) -> "Layout":
        def columns(key: str, text: str | None, *, observed: bool = False) -> list[int]:
            try:
                found = [] if text is None else parse_columns(text, spec, owner)
                if found and found[0] >= (spec.achieved if observed else spec.desired).start:
                    raise InputError(
                        "must lie in observation" + " or achieved_goal" * (not observed)
                    )
            except InputError as error:
                raise InputError(f'{key} = "{text}" {error}') from None
            return found

        objects = [columns("objects", text) for text in file.objects]
        gripper = columns("gripper", file.gripper, observed=True)
        joints = columns("joints", file.joints, observed=True)
        steady = columns("steady", file.steady, observed=True)
        robot = set(range(spec.observation_dim))
        if file.robot is None:
            robot -= {column for each in objects for column in each}
        else:
            robot &= {column for text in file.robot for column in columns("robot", text)}
        effector = columns("effector", file.effector)
        frame = getattr(file, "frame", Frame())
        if frame.yaw_degrees and len(effector) < 2:
            raise InputError("frame.yaw_degrees needs an effector of two or three columns")
        axis = np.array(getattr(file, "closing_axis", ()) or [0] * len(effector), np.float32)
        if len(axis) != len(effector):
            raise InputError(f"closing_axis must have {len(effector)} numbers, like the effector")
        axis /= np.linalg.norm(axis) or 1
        robot |= {*joints, *steady}
        return cls(spec, effector, objects, gripper, joints, steady, sorted(robot), frame, axis)

    @property
    def position_dim(self) -> int:
        return len(self.effector_columns)

    @property
    def position(self) -> Affine:
        return self.points([self.effector_columns])

    @property
    def effector(self) -> Affine:
        """The effector's position, then the gripper's opening if there is one."""
        if not self.gripper_columns:
            return self.position
        opening = self.pick(self.gripper_columns).matrix.sum(axis=1, keepdims=True)
        return side_by_side(self.position, Affine(opening, np.zeros(1, np.float32)))

    @property
    def objects(self) -> Affine:
        return self.points(self.object_columns)

    @property
    def achieved(self) -> Affine:
        return self.points([list(range(self.spec.state_dim)[self.spec.achieved])])

    @property
    def goal(self) -> Affine:
        return self.points([list(range(self.spec.state_dim)[self.spec.desired])])

    @property
    def observation(self) -> Affine:
        return self.pick(list(range(self.spec.observation_dim)))

    @property
    def robot(self) -> Affine:
        """The `robot` columns, then the effector."""
        return side_by_side(self.pick(self.robot_columns), self.effector)

    @property
    def shared(self) -> Affine:
        """The state with both goals in the expert's frame."""
        return side_by_side(self.observation, self.achieved, self.goal)

    def for_proxy(self, spec: Spec) -> "Layout":
        """The layout on the proxy task, whose achieved goal is the effector."""
        effector = list(range(spec.state_dim)[spec.achieved])
        return replace(self, spec=spec, effector_columns=effector, object_columns=[])

    def in_own_frame(self) -> "Layout":
        return replace(self, frame=Frame())

    def pick(self, columns: list[int]) -> Affine:
        matrix = np.zeros((self.spec.state_dim, len(columns)), np.float32)
        matrix[columns, range(len(columns))] = 1
        return Affine(matrix, np.zeros(len(columns), np.float32))

    def points(self, groups: list[list[int]]) -> Affine:
        """Groups of columns that each hold one position, or several one after another."""
        parts = [self.pick([])]
        for columns in groups:
            size = len(columns) if len(columns) % self.position_dim else self.position_dim
            change = self.frame_change(size)
            for start in range(0, len(columns), size):
                picked = self.pick(columns[start : start + size])
                parts.append(Affine(picked.matrix @ change.matrix, change.offset))
        return side_by_side(*parts)

    def frame_change(self, size: int) -> Affine:
        """From one of this domain's positions to the expert's frame."""
        yaw, matrix, offset = np.radians(self.frame.yaw_degrees), np.eye(size), np.zeros(size)
        if size > 1:
            matrix[:2, :2] = [[np.cos(yaw), np.sin(yaw)], [-np.sin(yaw), np.cos(yaw)]]
        offset[: len(self.frame.offset)] = self.frame.offset[:size]
        return Affine((self.frame.scale * matrix).astype(np.float32), offset.astype(np.float32))


def side_by_side(*maps: Affine) -> Affine:
    return Affine(np.hstack([m.matrix for m in maps]), np.hstack([m.offset for m in maps]))


def check_pair(expert: Layout, learner: Layout) -> None:
    """Refuse two layouts that do not describe the same things."""
    for what, sizes, fix in (
        ("goals", [each.spec.goal_dim for each in (expert, learner)], "both need the same goal"),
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
    if bool(expert.gripper_columns) != bool(learner.gripper_columns):
        raise InputError("only one domain has a `gripper`; give it for both or for neither")
