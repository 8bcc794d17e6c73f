"""Importing the modules that a command or a scenario names, and saying where they fail."""

import importlib
import sys
import traceback
from collections.abc import Sequence
from importlib.machinery import PathFinder
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

from dail.core.data_files import file_digest, note_again, noting, users_code
from dail.core.errors import InputError
from dail.core.locations import PACKAGE, is_own


class _Import(NamedTuple):
    """A module's file `stamp`, the environment ids that it registered, and the files it read."""

    stamp: tuple[int, int]
    registered: set[str]
    read: dict[Path, str | None]


# Python has one table of modules for the whole process, so this record of it is global too.
_searched: list[str] = []  # the folders that were added to `sys.path`
_imported: dict[str, _Import] = {}


def import_module(name: str, folder: str) -> ModuleType:
    """Import `name`, looking first in `folder` and in the current folder.

    Modules that an earlier project imported under the same names, or whose files have been edited
    since, are imported again.
    """
    _search_first([str(Path(folder).resolve()), str(Path.cwd())])
    _forget_stale(name.partition(".")[0])
    modules, registered = set(sys.modules), set(_registry())
    try:
        with noting(Path(folder)) as files, users_code():
            return importlib.import_module(name)
    except Exception as error:  # the module is the user's code
        raise InputError(
            f"cannot import {name!r} ({failure(error)}); it must be installed, "
            "or lie in the current folder or beside the scenario file"
        ) from error
    finally:
        added = set(_registry()) - registered
        for each in set(sys.modules) - modules:
            if (file := _own_file(each)) and file.exists():
                _imported[each] = _Import(_stamp(file), added, files.read)
        if name in _imported:
            note_again(_imported[name].read)


def import_object(reference: str, folder: str, methods: Sequence[str]) -> Any:
    """What `module:name` refers to, which must have one of `methods`."""
    module, _, name = reference.partition(":")
    found = getattr(import_module(module, folder), name, None)
    if not any(hasattr(found, method) for method in methods):
        raise InputError(f"the module {module!r} has no callable {name!r}; check the name")
    return found


def failure(error: BaseException) -> str:
    """The exception, and the last place in the user's own code that it came through."""
    frames = traceback.extract_tb(error.__traceback__)
    real = [each for each in frames if not each.filename.startswith("<")]
    outside = [each for each in real if not Path(each.filename).is_relative_to(PACKAGE)]
    own = [each for each in outside if is_own(Path(each.filename))]
    text = ": ".join(filter(None, (type(error).__name__, str(error))))
    if isinstance(error, ImportError) and not own:
        return text
    return text + "".join(
        f" at {each.filename}:{each.lineno} in {each.name}" for each in (own or outside)[-1:]
    )


def _search_first(folders: list[str]) -> None:
    """Earlier projects' folders go last, where their functions still find their own modules."""
    for each in _searched:
        if each in sys.path:
            sys.path.remove(each)
    first = list(dict.fromkeys(folders))
    earlier = [each for each in _searched if each not in first]
    sys.path[:] = [*first, *sys.path, *earlier]
    _searched[:] = [*first, *earlier]
    importlib.invalidate_caches()


def _forget_stale(wanted: str) -> None:
    beside = {each.stem for folder in sys.path[:2] for each in Path(folder).glob("[!_.]*")}
    names = {wanted, *beside, *_imported}
    stale = {name for name in names if _is_stale(name)}
    # Their neighbours hold references to them.
    homes = set(map(_home, stale))
    stale |= {name for name in _imported if _home(name) in homes}
    tops = {name.partition(".")[0] for name in stale}
    for name in [name for name in sys.modules if name.partition(".")[0] in tops]:
        del sys.modules[name]
        for identifier in _imported.pop(name).registered if name in _imported else ():
            _registry().pop(identifier, None)


def _is_stale(name: str) -> bool:
    if not (file := _own_file(name)):
        return False
    if (was := _imported.get(name)) and (
        not file.exists()
        or _stamp(file) != was.stamp
        or any(file_digest(path) != first for path, first in was.read.items())
    ):
        return True
    found = None if "." in name else PathFinder.find_spec(name)
    return bool(found and found.origin and Path(found.origin).resolve() != file)


def _own_file(name: str) -> Path | None:
    origin = getattr(getattr(sys.modules.get(name), "__spec__", None), "origin", None)
    if not (isinstance(origin, str) and origin.endswith(".py")):
        return None
    file = Path(origin).resolve()
    return file if is_own(file) else None


def _home(name: str) -> Path | None:
    """The folder on `sys.path` that a module came from."""
    file = _own_file(name)
    return file and file.parents[name.count(".") + (file.name == "__init__.py")]


def _stamp(file: Path) -> tuple[int, int]:
    status = file.stat()
    return status.st_mtime_ns, status.st_size


def _registry() -> dict[str, Any]:
    return getattr(sys.modules.get("gymnasium"), "registry", {})
