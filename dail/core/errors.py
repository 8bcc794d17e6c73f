"""Failures that the command line reports in one line, without a traceback."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches


class InputError(ValueError):
    """A user's mistake. The message names the cause and the fix; the exit status is 2."""


class RunError(RuntimeError):
    """A run that started well and cannot go on; the exit status is 1."""


class RobotError(RunError):
    """An environment or a driver has raised."""


def unknown(kind: str, name: object, valid: Iterable[str]) -> InputError:
    """The error for a name that is not among the valid ones."""
    names = list(valid)
    close = get_close_matches(str(name), names, n=1)
    hint = f"did you mean {close[0]!r}? " if close else ""
    return InputError(f"unknown {kind} {name!r}; {hint}valid: {', '.join(names)}")


@contextmanager
def require_extra(extra: str, purpose: str) -> Iterator[None]:
    """Around the imports that only an optional extra provides."""
    try:
        yield
    except ImportError as error:
        raise InputError(
            f"{purpose} needs {error.name}; install it with: pip install 'dail[{extra}]' "
            f"(in a checkout: pip install '.[{extra}]')"
        ) from error
