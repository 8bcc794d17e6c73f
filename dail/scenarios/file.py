"""Scenario files: which two domains, and what their columns mean."""

import re
import tomllib
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from dail.config import TrainSettings
from dail.core.errors import InputError, unknown
from dail.core.locations import DATA
from dail.core.settings import Group, Texts, validate
from dail.core.storage import check_version
from dail.datasets.conversion import Columns
from dail.features.frame import Frame

MAX_BYTES = 1_000_000
_BEFORE_ANY_TEXT = re.compile(r"^[^\"'\n]*", re.MULTILINE)


class DomainFile(Group):
    """The keys of `[expert]` and `[learner]` alike; docs/scenarios.md explains each."""

    env: str | None = None
    mjcf: str | None = None
    kwargs: dict[str, Any] = {}
    effector: str = "achieved_goal"
    objects: Texts = ()
    gripper: str | None = None
    joints: str | None = None
    steady: str | None = None
    robot: Texts | None = None
    proxy: str | None = None
    recordings: Texts = ()
    columns: Columns = Columns()


class ExpertFile(DomainFile):
    """The `[expert]` table."""

    closing_axis: Annotated[tuple[float, ...], Field(max_length=3)] = ()
    policy: str | None = None
    train: dict[str, Any] = {}


class LearnerFile(DomainFile):
    """The `[learner]` table."""

    frame: Frame = Frame()


class ScenarioFile(Group):
    """A scenario file's contents."""

    version: int = 1
    description: str = ""
    aliases: Texts = ()
    expert: ExpertFile
    learner: LearnerFile


class Scenario(ScenarioFile):
    """A scenario file's contents, and its absolute `path`."""

    path: Path

    @property
    def name(self) -> str:
        """The file's name without its suffix."""
        return self.path.stem

    def resolve(self, relative: str) -> Path:
        """The absolute form of a path that the file names."""
        return (self.path.parent / Path(relative).expanduser()).resolve()


def built_in() -> list[Scenario]:
    """The scenarios that dail ships, by name."""
    return [_read(path) for path in sorted((DATA / "scenarios").glob("*.toml"))]


def load_scenario(name: str | Path) -> Scenario:
    """A scenario from a TOML file's path or a built-in name."""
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
        document = tomllib.loads(_BEFORE_ANY_TEXT.sub(_plain_spaces, path.read_text("utf-8-sig")))
        check_version(path, document.get("version", 1))
        file = validate(ScenarioFile, document, "key")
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
