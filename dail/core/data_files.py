"""The data files that a user's environment or expert reads, such as a calibration.

Their names may be computed, so they are noted as Python opens them. Python's audit hooks are
global and permanent, so the present `DataFiles` is global too.
"""

import hashlib
import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from pathlib import Path
from types import FrameType

from dail.core.locations import PACKAGE, is_own

Digests = dict[str, str | None]  # by name; None for a file that changes while the robot runs

_SYSTEM = ("/dev/", "/proc/", "/sys/", "/usr/")
_CODE = (".py", ".pyc", ".so")
_noting: ContextVar["DataFiles | None"] = ContextVar("noting", default=None)
_in_users_code: ContextVar[bool] = ContextVar("in_users_code", default=False)


class DataFiles:
    """What was read, each with its digest when first opened. Names start at the `project`."""

    def __init__(self, project: Path) -> None:
        self.project = project.resolve()
        self.read: dict[Path, str | None] = {}

    def digests(self) -> Digests:
        """For `run.json`. A file that has changed since, as a log does, gets no digest."""
        return {
            self._name(path): first if first == file_digest(path) else None
            for path, first in self.read.items()
        }

    def changed(self, stored: Mapping[str, str | None]) -> list[str]:
        """Those of the `stored` files that are different now, and any that were not read then."""
        edited = [
            name for name, was in stored.items() if was and was != file_digest(self.project / name)
        ]
        return edited + [name for name, now in self.digests().items() if now and name not in stored]

    def _name(self, path: Path) -> str:
        is_inside = path.is_relative_to(self.project)
        return (path.relative_to(self.project) if is_inside else path).as_posix()


@contextmanager
def noting(project: Path) -> Iterator[DataFiles]:
    """Note what is read within any `users_code` inside this. An outer one is told as well."""
    _install_hook()
    files = DataFiles(project)
    token = _noting.set(files)
    try:
        yield files
    finally:
        _noting.reset(token)
        note_again(files.read)


def note_again(read: Mapping[Path, str | None]) -> None:
    """Count files that were `read` earlier, as by a module that is imported already."""
    if files := _noting.get():
        files.read = {**read, **files.read}


@contextmanager
def users_code() -> Iterator[None]:
    """Around calls into an environment or an expert."""
    token = _in_users_code.set(True)
    try:
        yield
    finally:
        _in_users_code.reset(token)


def file_digest(path: Path) -> str | None:
    """A short SHA-256 of a file; None if it cannot be read."""
    token = _in_users_code.set(False)
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()[:16]
    except OSError:
        return None
    finally:
        _in_users_code.reset(token)


@cache
def _install_hook() -> None:
    sys.addaudithook(_on_event)


def _on_event(event: str, arguments: tuple) -> None:
    if event != "open" or not _in_users_code.get() or (files := _noting.get()) is None:
        return
    name, _, flags = arguments
    if isinstance(name, int) or flags & os.O_WRONLY:
        return
    path = Path(os.path.realpath(os.fsdecode(name)))
    if path in files.read or path.suffix in _CODE or path.as_posix().startswith(_SYSTEM):
        return
    if is_own(path) and os.path.isfile(path) and not _in_library_import(sys._getframe(1)):
        files.read[path] = file_digest(path)


def _in_library_import(frame: FrameType | None) -> bool:
    """Libraries read their caches and settings as they are imported."""
    while frame and not frame.f_code.co_filename.startswith(str(PACKAGE) + os.sep):
        if frame.f_code.co_name == "<module>":
            return not is_own(Path(frame.f_code.co_filename))
        frame = frame.f_back
    return False
