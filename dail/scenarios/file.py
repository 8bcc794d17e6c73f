"""Scenario files: which two domains, and what their columns mean."""

import importlib.util
import re
import tomllib
from collections.abc import Callable
from pathlib import Path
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

from dail.config import TrainSettings
from dail.core.errors import InputError, unknown
from dail.core.locations import DATA
from dail.core.settings import Group, Positive, Texts, storable, text_or, validate
from dail.core.storage import check_version
from dail.datasets.conversion import Columns
from dail.envs.suites import adapter
from dail.geometry.frame import Frame

MAX_BYTES = 1_000_000
MOST_EFFECTORS = 24
_CODE_FENCE = re.compile(r"\A\s*```\w*|```\s*\Z")  # pasted with the text from a manual
_IN_PACKAGE = re.compile(r"([A-Za-z_]\w+):(\w.*/.*|\w+\.xml)")  # two letters, as a drive has one
_BEFORE_ANY_TEXT = re.compile(r"^[^\"'\n]*", re.MULTILINE)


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
    """The effector or an object as a table.

    `offset` is in this domain's unit, along its axes; or with a `rotation`, along the point's own.
    """

    position: str
    offset: Annotated[tuple[float, ...], Field(max_length=3)] = ()
    rotation: str | None = None
    format: Format | None = None
    turn_degrees: Angles = (0.0, 0.0, 0.0)
    symmetric: bool = False


class SeenFile(Group):
    """An object that each `camera` finds, by a `picture` of it or by a printed `marker`.

    `size` is the side of the marker's black square, in metres. `depth` has a key for each camera.
    """

    camera: Annotated[Texts, Field(min_length=1)]
    depth: Texts = ()
    picture: str | None = None
    marker: Annotated[StrictInt, Field(ge=0, lt=1024)] | None = None
    size: Annotated[float, Field(gt=0, lt=1)] | None = None
    offset: Annotated[tuple[float, ...], Field(max_length=3)] = ()
    turn_degrees: Angles = (0.0, 0.0, 0.0)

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
    """The keys of `[expert]` and `[learner]` alike; docs/scenarios.md explains each."""

    suite: str | None = None
    env: str | None = None
    mjcf: str | None = None
    model: str | None = None
    hand: str | None = None
    scene: Literal["push", "pick"] | None = None
    kwargs: dict[str, Any] = {}
    effector: Effectors = "achieved_goal"
    objects: Points = ()
    goal: str | None = None
    gripper: Grippers | None = None
    base: BaseFile | None = None
    velocity: str | None = None
    joints: Joints | None = None
    steady: str | None = None
    robot: Texts | None = None
    success: Literal["last_step", "any_step"] = "last_step"
    proxy: str | None = None
    recordings: Annotated[
        tuple[Annotated[str | RecordingFile, text_or(RecordingFile)], ...],
        BeforeValidator(_in_a_list),
    ] = ()
    episodes: EpisodeChoice = ()
    task: Texts = ()
    columns: Columns = Columns()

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
    policy: str | None = None
    normalizer: str | None = None
    floor: Finite = 0.0
    train: dict[str, Any] = {}


class LimitsFile(Group):
    """The `[learner.limits]` table, in the learner's own frame and units."""

    floor: Finite | None = None
    workspace: tuple[tuple[Finite, ...], tuple[Finite, ...]] | None = None
    joint_speed: Positive | None = None
    joint_range: tuple[Annotated[tuple[Finite, Finite], AfterValidator(_ascending)], ...] | None = (
        None
    )


class LearnerFile(DomainFile):
    """The `[learner]` table."""

    driver: str | dict[str, Any] | None = None
    units: Annotated[Literal["degrees", "radians", "percent"], BeforeValidator(_lower)] = "degrees"
    rate: Annotated[float, Field(ge=1, le=1000)] = 25
    seconds: Positive | None = None
    reset: str = "ask"
    limits: LimitsFile = LimitsFile()
    goal: str | Annotated[tuple[Finite, ...], Field(min_length=2, max_length=3)] | None = None  # type: ignore[assignment]
    arm: str | None = None
    goal_offset: Annotated[tuple[float, ...], Field(max_length=3)] = ()
    frame: Annotated[Literal["auto"] | Frame, text_or(Frame, "auto")] = Frame()


class ScenarioFile(Group):
    """A scenario file's contents."""

    version: int = 1
    description: str = ""
    aliases: Texts = ()
    task: str | None = None
    methods: Texts = ()
    expert: ExpertFile
    learner: LearnerFile


class Scenario(ScenarioFile):
    """A scenario file's contents, and its absolute `path`."""

    path: Path
    arm: str | None = None  # if it replaces the learner's own

    @property
    def name(self) -> str:
        """The file's name without its suffix."""
        return self.path.stem

    @property
    def title(self) -> str:
        """The name, and then any task and arm: what results and run folders are called."""
        task = None if self.name.endswith(f"-{self.task}") else self.task
        return "-".join(filter(None, (self.name, task, self.arm)))

    def resolve(self, relative: str) -> Path:
        """The absolute form of a path that the file names. `package:path` is inside a package."""
        if match := _IN_PACKAGE.fullmatch(relative):
            package = importlib.util.find_spec(match[1])
            if package and package.submodule_search_locations:
                return (Path(next(iter(package.submodule_search_locations))) / match[2]).resolve()
            if not (self.path.parent / relative).exists():
                raise InputError(f"{relative} is in the package {match[1]}; install it with pip")
        return (self.path.parent / Path(relative).expanduser()).resolve()


def built_in() -> list[Scenario]:
    """The scenarios that dail ships, by name."""
    return [_read(path) for path in sorted((DATA / "scenarios").glob("*.toml"))]


def load_scenario(
    name: str | Path,
    task: str | None = None,
    arm: str | None = None,
    policy: str | Path | None = None,
    normalizer: str | Path | None = None,
) -> Scenario:
    """A scenario from a TOML file's path or a built-in name.

    `task`, the learner's `arm`, and the expert's `policy` and `normalizer` replace the file's own.
    The last two are paths from the current folder.
    """
    scenario = _find(name)
    if policy or normalizer:
        files = {"normalizer": normalizer} | ({"policy": policy} if policy else {})
        paths = {
            key: file and str(Path(file).expanduser().resolve()) for key, file in files.items()
        }
        scenario = scenario.model_copy(update={"expert": scenario.expert.model_copy(update=paths)})
    if arm:
        learner = scenario.learner.model_copy(update={"arm": arm.lower()})
        scenario = scenario.model_copy(update={"learner": learner, "arm": arm.lower()})
    try:
        return _with_suites(scenario.model_copy(update={"task": task} if task else {}))
    except InputError as error:
        raise InputError(f"{error} ({scenario.path.name})") from error


def _with_suites(scenario: Scenario) -> Scenario:
    """Each domain that names a `suite` gets its adapter's keys, under those that it has itself."""
    tables = {name: getattr(scenario, name) for name in ("expert", "learner")}
    task = scenario.task
    if scenario.learner.arm and not scenario.learner.suite:
        raise InputError("[learner] has an arm and no suite; add `suite`, or leave `arm` out")
    if bool(scenario.task) != any(table.suite for table in tables.values()):
        raise InputError(
            "a `task`, above the tables, and a domain's `suite` go together; give both"
        )
    for name, table in tables.items():
        if table.suite:
            suite = adapter(table.suite.lower())
            task = suite.task_name(task)
            keys = suite.table(task, getattr(table, "arm", None))
            keys = {key: value for key, value in keys.items() if key in type(table).model_fields}
            own = table.model_dump(exclude_unset=True)
            kwargs = keys["kwargs"] | table.kwargs
            if table.recordings and name == "expert":  # it only says what their columns mean
                keys = {key: value for key, value in keys.items() if key not in ("env", "policy")}
            tables[name] = validate(type(table), keys | own | {"kwargs": kwargs}, "key")
    return scenario.model_copy(update=tables | {"task": task})


def _find(name: str | Path) -> Scenario:
    path = Path(name)
    if path.is_file():
        return _read(path)
    if path.suffix or len(path.parts) > 1:
        raise InputError(f"there is no scenario file {name}; check the path")
    names = {key: each for each in built_in() for key in (each.name, *each.aliases)}
    if str(name) not in names:
        raise unknown("scenario", str(name), names)
    return names[str(name)]


def _read(path: Path) -> Scenario:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"a scenario file may have {MAX_BYTES:,} bytes at most")
        text = _CODE_FENCE.sub("", path.read_text("utf-8-sig"))
        document = tomllib.loads(_BEFORE_ANY_TEXT.sub(_plain_spaces, text))
        check_version(path, document.get("version", 1))
        file = validate(ScenarioFile, document, "key")
        for table in (file.expert, file.learner):
            storable(table.kwargs)
        if isinstance(file.learner.driver, dict):
            storable(file.learner.driver)
        validate(TrainSettings, file.expert.train, "[expert] train setting")
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text; save it as UTF-8") from error
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} is not valid TOML: {error}") from error
    except InputError as error:
        raise InputError(f"{error} ({path.name})") from error
    return Scenario(**dict(file), path=path.resolve())


def _plain_spaces(match: re.Match) -> str:
    """Text pasted from a web page has no-break spaces, which look like any other."""
    return match[0].replace("\N{NO-BREAK SPACE}", " ")
