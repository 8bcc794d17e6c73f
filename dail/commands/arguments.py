"""Arguments that several commands take."""

import tomllib
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from tyro.conf import Positional, UseAppendAction, arg

from dail.core.errors import InputError
from dail.core.settings import Episodes, Group, Natural, Processes

# `--flag a b` and `--flag a --flag b` mean the same.
Repeated = Annotated[list[list[str]], UseAppendAction, arg(metavar="NAME ...")]
Pairs = Annotated[list[list[str]], UseAppendAction, arg(metavar="KEY=VALUE ...")]
ScenarioName = Annotated[Positional[str], arg(metavar="SCENARIO")]
Json = Annotated[bool, arg(name="json")]


def flattened(groups: Iterable[list[str]]) -> list[str]:
    """The values of a flag that may be given several times."""
    return [item for group in groups for item in group]


def toml_values(groups: Iterable[list[str]], flag: str) -> dict[str, Any]:
    """The KEY=VALUE pairs given to `flag`, with TOML's types."""
    try:
        return tomllib.loads("\n".join(flattened(groups)))
    except tomllib.TOMLDecodeError as error:
        raise InputError(
            f"{flag} takes KEY=VALUE with a TOML value, as in links=3 or 'name=\"a\"' ({error})"
        ) from error


class RunArguments(Group):
    folder: Annotated[Positional[Path], arg(metavar="DIR")]
    """A finished run."""
    method: str | None = None
    """Which of the run's policies. Default: the chosen one."""


class ActingArguments(RunArguments):
    folder: Annotated[Positional[Path], arg(metavar="DIR|FILE")]
    """A finished run; or, with --env, a Stable-Baselines3 .zip, an .onnx or module:name."""
    normalizer: Path | None = None
    """The vecnormalize.pkl of a .zip."""
    env: str | None = None
    """The environment. Default: the run's own."""
    kwargs: Pairs = []
    """Keyword arguments for the environment, as in links=3."""
    episodes: Episodes = 200
    """How many episodes."""
    seed: Natural = 0
    """Decides which episodes."""
    workers: Processes = 1
    """Sampler processes."""
    copies: Processes | None = None
    """Copies of the environment in each. Use 1 for a real robot. Default: as the run had, or 8."""

    def subject(self) -> Any:
        from dail.runs.playback.subject import Subject

        kwargs = toml_values(self.kwargs, "--kwargs")
        subject = Subject.of(self.folder, self.method, self.env, kwargs, self.normalizer)
        return replace(subject, copies=self.copies)
