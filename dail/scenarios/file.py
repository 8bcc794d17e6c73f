"""Reading a scenario file."""

import importlib.util
import re
import tomllib
from pathlib import Path

from dail.config import TrainSettings
from dail.core.errors import InputError, unknown
from dail.core.locations import DATA
from dail.core.settings import storable, validate
from dail.core.storage import check_version
from dail.envs.suites import adapter
from dail.scenarios.keys import ScenarioFile

MAX_BYTES = 1_000_000
_CODE_FENCE = re.compile(r"\A\s*```\w*|```\s*\Z")  # pasted with the text from a manual
_IN_PACKAGE = re.compile(r"([A-Za-z_]\w+):(\w.*/.*|\w+\.xml)")  # two letters, as a drive has one
_BEFORE_ANY_TEXT = re.compile(r"^[^\"'\n]*", re.MULTILINE)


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
