"""What a domain's columns mean, as affine maps from its state. No other code knows a column."""

from dataclasses import dataclass, replace

import numpy as np

from dail.core.columns import parse_columns
from dail.core.errors import InputError
from dail.core.specs import Spec
from dail.features.feature import Feature, Opening, Point, Posture
from dail.features.frame import Frame
from dail.policies.network import Affine, picking, side_by_side
from dail.scenarios.file import DomainFile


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
        """The layout that a scenario's table describes. Errors call the environment `owner`."""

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
        """The number of coordinates in a position."""
        return len(self.effector_columns)

    @property
    def position(self) -> Affine:
        """The effector's position."""
        return self.followed[0].read

    @property
    def followed(self) -> list[Feature]:
        """What the tracker follows: the effector's position, then any gripper's opening."""
        features: list[Feature] = [Point(self.pick(self.effector_columns))]
        if self.gripper_columns:
            features.append(Opening.of(self.pick(self.gripper_columns)))
        return [feature.transform(self.frame) for feature in features]

    def held(self, posture_weight: float, steady_weight: float) -> list[Posture]:
        """What the tracker keeps near its start. These read the `robot` map's output."""
        groups = (self.joint_columns, posture_weight), (self.steady_columns, steady_weight)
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
        return self.points(self.object_columns)

    @property
    def achieved(self) -> Affine:
        """The achieved goal."""
        return self.points([list(range(self.spec.state_dim)[self.spec.achieved])])

    @property
    def goal(self) -> Affine:
        """The desired goal; no columns if there is none."""
        return self.points([list(range(self.spec.state_dim)[self.spec.desired])])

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

    def for_proxy(self, spec: Spec) -> "Layout":
        """The layout on the proxy task, whose achieved goal is the effector."""
        effector = list(range(spec.state_dim)[spec.achieved])
        return replace(self, spec=spec, effector_columns=effector, object_columns=[])

    def in_own_frame(self) -> "Layout":
        """The same columns, with positions left in this domain's frame."""
        return replace(self, frame=Frame())

    def pick(self, columns: list[int]) -> Affine:
        """These state columns, as they are."""
        return picking(columns, self.spec.state_dim)

    def points(self, groups: list[list[int]]) -> Affine:
        """Groups of columns that each hold one position, or several one after another."""
        parts = [self.pick([])]
        for columns in filter(None, groups):
            size = len(columns) if len(columns) % self.position_dim else self.position_dim
            for start in range(0, len(columns), size):
                point = Point(self.pick(columns[start : start + size]))
                parts.append(point.transform(self.frame).read)
        return side_by_side(*parts)

    def frame_change(self, size: int) -> Affine:
        """From this domain's [N, size] positions to the expert's frame."""
        return self.frame.affine(size)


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
