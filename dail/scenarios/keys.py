"""The keys of a scenario file."""

from collections.abc import Callable
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    StrictInt,
    StrictStr,
    StringConstraints,
    model_validator,
)

from dail.core.errors import InputError
from dail.core.settings import Group, Positive, Texts, text_or, validate
from dail.datasets.conversion import Columns
from dail.geometry.frame import Frame

MOST_EFFECTORS = 24


Angles = Annotated[
    tuple[float, float, float],
    BeforeValidator(lambda v: (0, 0, v) if isinstance(v, int | float) else v),
]


Format = Annotated[str, StringConstraints(to_lower=True, strip_whitespace=True)]


Finite = Annotated[float, Field(allow_inf_nan=False)]


def _ascending(pair: tuple[float, float]) -> tuple[float, float]:
    if pair[0] >= pair[1]:
        raise ValueError("write the least first, and then the greatest")
    return pair


def _lower(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


class PointFile(Group):
    """The effector or an object as a table."""

    position: str
    """Its columns."""
    offset: Annotated[tuple[float, ...], Field(max_length=3)] = ()
    """Added to them, in the domain's unit: along its axes or, with a `rotation`, along the point's
    own. It makes two hands agree on the point between the pads."""
    rotation: str | None = None
    """Its orientation's columns. It transfers if both domains name it."""
    format: Format | None = None
    """`wxyz`, `xyzw`, `rotvec`, `euler_xyz` (about the world's x, y and z in turn, as in ROS),
    `matrix` (row by row; its columns are the point's axes), `6d_rows` or `6d_columns` (its first
    two), or `angle` (about z). Radians; or `euler_xyz_degrees` and `angle_degrees`."""
    turn_degrees: Angles = (0.0, 0.0, 0.0)
    """Turns the point's own axes, for hands whose axes differ: one angle about its z axis, or three
    as in `euler_xyz`. `dail check` suggests it."""
    symmetric: bool = False
    """For a hand that is the same after half a turn about that z axis, as a parallel gripper is. It
    takes whichever rotation is nearer."""


class SeenFile(Group):
    """An object that each `camera` finds, by a `picture` of it or by a printed `marker`."""

    camera: Annotated[Texts, Field(min_length=1)]
    """An observation key that holds [height, width, 3] bytes of red, green and blue; or several."""
    depth: Texts = ()
    """A key for each camera that holds metres, pixel for pixel. It tells an object from its shadow
    and from the table, and does not place it."""
    picture: str | None = None
    """A loose crop of the object as that camera sees it, with table in its corners. It gives the
    position, and the turn about the vertical."""
    marker: Annotated[StrictInt, Field(ge=0, lt=1024)] | None = None
    """The number of an ArUco (4x4 to 6x6, or original) or AprilTag 36h11 marker. It gives the whole
    pose."""
    size: Annotated[float, Field(gt=0, lt=1)] | None = None
    """The side of the marker's black square, in metres."""
    offset: Annotated[tuple[float, ...], Field(max_length=3)] = ()
    """As for any point."""
    turn_degrees: Angles = (0.0, 0.0, 0.0)
    """As for any point."""

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if bool(self.picture) == (self.marker is not None):
            raise ValueError("an object with a `camera` needs either a `picture` or a `marker`")
        if (self.marker is None) != (self.size is None):
            raise ValueError("a `marker` and its `size`, in metres, go together")
        if len(self.depth) not in (0, len(self.camera)):
            raise ValueError("give one `depth` for each `camera`, or none")
        return self


class BaseFile(Group):
    """The body of a robot that walks or drives: its `rotation` in the world, in `format`."""

    rotation: str
    format: Format


class GripperFile(Group):
    """The sum of `columns` reads `closed` when shut, and `open` when `width` metres wide.

    `weights`, one for each column, make it a weighted sum.
    """

    columns: str
    closed: float
    open: float
    width: Positive
    weights: tuple[float, ...] = ()


Point = str | PointFile
Gripper = str | GripperFile


def _for_each_effector(read: Any) -> BeforeValidator:
    """For a key that has one value, or a list with one for each effector."""

    def check(value: Any) -> Any:
        if not isinstance(value, list | tuple):
            return read(value)
        if not 1 <= len(value) <= MOST_EFFECTORS:
            raise ValueError(f"must list between 1 and {MOST_EFFECTORS}, one for each effector")
        return tuple(map(read, value)) if len(value) > 1 else read(value[0])

    return BeforeValidator(check)


def _text(value: Any) -> str:
    if not isinstance(value, str):
        raise ValueError("must be text")
    return value


Effectors = Annotated[Point | tuple[Point, ...], _for_each_effector(text_or(PointFile).func)]
Grippers = Annotated[Gripper | tuple[Gripper, ...], _for_each_effector(text_or(GripperFile).func)]
Joints = Annotated[str | tuple[str, ...], _for_each_effector(_text)]


def listed(value: Any) -> tuple:
    """The values of a key that may have none, one, or one for each effector."""
    return value if isinstance(value, tuple) else (value,) * (value is not None)


def is_none(value: Any) -> bool:
    """Whether a key's `value` is the word "none"."""
    return isinstance(value, str) and value.strip().lower() == "none"


def _object(value: Any) -> Any:
    """A table with any key that only a camera has is a `SeenFile`."""
    own = SeenFile.model_fields.keys() - PointFile.model_fields.keys()
    if isinstance(value, SeenFile) or (isinstance(value, dict) and own & value.keys()):
        return validate(SeenFile, value, "key")
    return text_or(PointFile).func(value)  # type: ignore[call-arg]


Points = Annotated[
    tuple[Annotated[str | PointFile | SeenFile, BeforeValidator(_object)], ...],
    BeforeValidator(lambda v: [v] if isinstance(v, str | dict) else v),
]


def as_point(point: str | PointFile | SeenFile) -> PointFile:
    """A point as a table, however the scenario wrote it. Cameras must have given theirs columns."""
    if isinstance(point, SeenFile):
        raise InputError(
            "has an object with a `camera`, which is for a learner with a `model`, or for "
            "`recordings` of joints"
        )
    return PointFile(position=point) if isinstance(point, str) else point


def _in_a_list(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


EpisodeChoice = Annotated[tuple[StrictInt | StrictStr, ...], BeforeValidator(_in_a_list)]


class RecordingFile(Group):
    """One of `recordings` as a table. Its keys replace the domain's, for this file alone.

    `frame` says how this file's world lies in that of the other files.
    """

    path: str
    episodes: EpisodeChoice = ()
    task: Texts = ()
    mjcf: str | None = None
    effector: Effectors = "achieved_goal"
    objects: Points = ()
    goal: str | None = None
    gripper: Grippers | None = None
    columns: Columns = Columns()
    frame: Frame = Frame()


class DomainFile(Group):
    """The keys of `[expert]` and `[learner]` alike."""

    suite: str | None = None
    """`metaworld` or `robosuite`, whose adapter fills in the other keys."""
    env: str | None = None
    """A Gymnasium environment. `module:Id` imports the module first."""
    mjcf: str | None = None
    """An MJCF or a URDF to simulate; beside `recordings`, the kinematics of their joints."""
    model: str | None = None
    """The same. Beside an `env` or a `driver`, it gives the kinematics and limits of the `joints`,
    and `effector` may be one of its sites or bodies."""
    hand: str | None = None
    """A gripper's own MJCF, which is put on the model's flange."""
    scene: Literal["push", "pick"] | None = None
    """Adds a table, a cube and a goal to the model."""
    kwargs: dict[str, Any] = {}
    """For `gymnasium.make`, or for a driver's function."""
    effector: Effectors = "achieved_goal"
    """The point that the robot moves: columns, a point's table, a list of those, or `"none"`."""
    objects: Points = ()
    """What it acts on, in the same order in both domains. Constant zeros are taken as padding."""
    goal: str | None = None
    """The goal's columns, as many in both domains. Default: `desired_goal`, or none. It holds
    positions or plain numbers: give a goal pose as one of the `objects`."""
    gripper: Grippers | None = None
    """Columns that sum to the opening in metres, or a gripper's table; with a `model`, the joint
    that opens the fingers. A learner's alone is not used."""
    base: BaseFile | None = None
    """For a robot that walks or drives: a table with its body's `rotation` and `format`."""
    velocity: str | None = None
    """For bodies with other limbs, in both domains: the body's velocity."""
    joints: Joints | None = None
    """Joint positions from the base outwards. An arm's are found without this; name them for
    `limits`, or for a network to keep them near the start pose."""
    steady: str | None = None
    """Other columns that a network or a gait holds firmly at their start values."""
    robot: Texts | None = None
    """The columns that describe the robot alone. Default: all but `objects` and the goals."""
    success: Literal["last_step", "any_step"] = "last_step"
    """`"any_step"` ends a scored episode at its first success."""
    proxy: str | None = None
    """An environment for the proxy task, made with the same `kwargs`: the same robot, with its
    effector as the achieved goal unless it has none. Default: reaching where the expert goes."""
    recordings: Annotated[
        tuple[Annotated[str | RecordingFile, text_or(RecordingFile)], ...],
        BeforeValidator(_in_a_list),
    ] = ()
    """Files that stand in for stepping, each a path or a recording's table."""
    episodes: EpisodeChoice = ()
    """Of each file: numbers from 0, ranges such as `"0:50"`, and names such as `"demo_3"`."""
    task: Texts = ()
    """Chooses among a LeRobot set's tasks. An expert's set with several is refused without it."""
    columns: Columns = Columns()
    """Which of a recording's columns are which."""

    @property
    def recording_tables(self) -> list[RecordingFile]:
        """Its `recordings`, each as a table."""
        return [RecordingFile(path=e) if isinstance(e, str) else e for e in self.recordings]

    @property
    def effectors(self) -> list[PointFile]:
        """Each one as a table."""
        return [as_point(each) for each in listed(self.effector)]

    @property
    def only_effector(self) -> PointFile:
        """For a robot whose kinematics a model gives."""
        if any(isinstance(each, tuple) for each in (self.effector, self.gripper, self.joints)):
            raise InputError(
                "has a list as its effector, gripper or joints, and a `model` describes one arm; "
                "leave the model out, and name each effector's columns in an `env` or a recording"
            )
        return self.effectors[0]

    def named_columns(self) -> list[str]:
        """Every text in this table that names columns."""
        points = self.effectors + [as_point(e) for e in self.objects if not isinstance(e, SeenFile)]
        texts = [text for point in points for text in (point.position, point.rotation)]
        texts += [getattr(e, "columns", e) for e in listed(self.gripper) if not is_none(e)]
        texts += [self.goal, *listed(self.joints), self.steady, *(self.robot or ())]
        texts += [self.base.rotation if self.base else None, self.velocity]
        return [text for text in texts if text and isinstance(text, str)]

    def with_columns(self, rename: Callable[[str], str]) -> Self:
        """The table with `rename` applied to each of those."""

        def renamed(value: Any) -> Any:
            if isinstance(value, PointFile | GripperFile | BaseFile):
                keys = {"position", "rotation", "columns"} & value.model_fields_set
                return value.model_copy(update={key: renamed(getattr(value, key)) for key in keys})
            if isinstance(value, SeenFile) or is_none(value):
                return value
            return (
                tuple(map(renamed, value)) if isinstance(value, tuple) else value and rename(value)
            )

        keys = {"effector", "objects", "gripper", "goal", "joints", "steady", "robot"}
        keys |= {"base", "velocity"}
        return self.model_copy(
            update={k: renamed(getattr(self, k)) for k in keys & self.model_fields_set}
        )


class ExpertFile(DomainFile):
    """The `[expert]` table."""

    closing_axis: Annotated[tuple[float, ...], Field(max_length=3)] = ()
    """The direction in which its fingers close."""
    policy: str | None = None
    """A run folder, a `.zip`, an `.onnx` or `module:name`. Default: cloned from `recordings`, or
    else trained."""
    normalizer: str | None = None
    """The `vecnormalize.pkl` of a `.zip`, or `"none"`."""
    floor: Finite = 0.0
    """The height of the table in recorded video."""
    train: dict[str, Any] = {}
    """Settings for training it, as in `{ algo = "ppo", steps = 600_000 }`."""


class LimitsFile(Group):
    """The `[learner.limits]` table, in the learner's own frame and units."""

    floor: Finite | None = None
    """The table's height."""
    workspace: tuple[tuple[Finite, ...], tuple[Finite, ...]] | None = None
    """Two corners of a box for the effector."""
    joint_speed: Positive | None = None
    """In radians a second."""
    joint_range: tuple[Annotated[tuple[Finite, Finite], AfterValidator(_ascending)], ...] | None = (
        None
    )
    """Each joint's least and greatest position, in radians, from the base outwards."""


class LearnerFile(DomainFile):
    """The `[learner]` table."""

    driver: str | dict[str, Any] | None = None
    """In place of `env`: a table from which LeRobot makes a robot; or `"module:function"`, which
    needs no LeRobot. The `model`'s joints are its keys `NAME.pos`."""
    units: Annotated[Literal["degrees", "radians", "percent"], BeforeValidator(_lower)] = "degrees"
    """Of a driver's joints; `"percent"` is -100 to 100. The gripper reads 0 to 100."""
    rate: Annotated[float, Field(ge=1, le=1000)] = 25
    """A driver's steps a second."""
    seconds: Positive | None = None
    """Of a driver's episode. Default: the expert's, at the learner's pace."""
    reset: str = "ask"
    """Once the arm is home: `"ask"` the person, `"none"`, or a `"module:function"` to call."""
    limits: LimitsFile = LimitsFile()
    """Default: cautious ones."""
    goal: str | Annotated[tuple[Finite, ...], Field(min_length=2, max_length=3)] | None = None  # type: ignore[assignment]
    """Its columns, or a fixed position."""
    arm: str | None = None
    """Of a `suite`."""
    goal_offset: Annotated[tuple[float, ...], Field(max_length=3)] = ()
    """Added to the goal that the expert is told, for one that aims another point at it than the
    learner's task judges."""
    frame: Annotated[Literal["auto"] | Frame, text_or(Frame, "auto")] = Frame()
    """A table of `yaw_degrees`, `offset` and `scale`, or `"auto"`. Default: the expert's."""


class ScenarioFile(Group):
    """A scenario file's contents."""

    version: int = 1
    """Of the file's format."""
    description: str = ""
    """What `dail scenarios` prints."""
    aliases: Texts = ()
    """Other names of a built-in scenario."""
    task: str | None = None
    """Of a `suite`."""
    methods: Texts = ()
    """Those that run without `--method`."""
    expert: ExpertFile
    learner: LearnerFile
