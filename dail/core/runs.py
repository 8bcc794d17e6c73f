"""Run folders: which run owns one, what it was made from, and that one process writes to it."""

import itertools
import json
import logging
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from dail.core.data_files import DataFiles, file_digest
from dail.core.errors import InputError, RobotError
from dail.core.relocation import RUN
from dail.core.sources import Sources, changed
from dail.core.storage import PARTIAL, read_json, write_json

log = logging.getLogger(__name__)

RESULTS = "results.json"
OUTDATED = "results-before-changes"  # and a number, from the second on
DATA_FILES = "data files"
PATHS = "paths"
_SINCE = " changed since it was made"
_LOCK = ".lock"
_FOR_GOOD = ("first release", "begun in format")  # what a migration noted in `run.json`
_CHECKSUMS = {"expert's checksum": "the expert's policy", "recordings' checksum": "the recordings"}


@dataclass(frozen=True)
class Making:
    """What a run is made from.

    Attributes:
        identity: What makes two starts the same run. It never changes.
        sources: Digests of its code and models.
        files: The data files that its code reads.
        accept: Whether the run may carry on after those two have changed.
    """

    identity: Mapping[str, Any]
    sources: Sources
    files: DataFiles
    accept: bool = False


@contextmanager
def claim(folder: Path, making: Making, details: Mapping[str, Any]) -> Iterator[None]:
    """Take the `reserved` `folder` for a run; refuse it if it holds anything else.

    `details` are stored too, but may change between two starts of the same run. An accepted
    change sets the results aside.
    """
    details = dict(details)
    changes = check_owner(folder, making)
    if changes and (folder / RESULTS).exists():
        (folder / RESULTS).replace(_next_outdated(folder))
    if accepted := sorted({*stored(folder, "accepted", ()), *changes}):
        details["accepted"] = accepted
    for key in _FOR_GOOD:
        if value := stored(folder, key):
            details[key] = value
    earlier = {
        name: was and file_digest(making.files.project / name)
        for name, was in stored(folder, DATA_FILES, {}).items()
    }

    def record() -> None:
        files = {DATA_FILES: earlier | making.files.digests(), "sources": making.sources}
        write_json(folder / RUN, {"identity": making.identity, **details, **files})

    record()
    try:
        yield
    except RobotError as error:
        raise RobotError(
            f"{error}. What is finished is kept, and the same command resumes the run; add "
            "--accept-changes if you mend the code first"
        ) from error.__cause__
    finally:
        with suppress(OSError):  # on a full disk, the first record stands
            record()


def adopt(folder: Path, making: Making) -> None:
    """Give a finished run that has no record of its sources today's, so that changes show."""
    run = read_run(folder)
    if "sources" not in run and making.sources:
        log.warning(
            "note: %s has no record of its code and models, so its table is of them as they were "
            "then; `dail evaluate` scores them as they are now",
            folder,
        )
    if "sources" not in run and os.access(folder, os.W_OK):
        now = {"sources": making.sources, DATA_FILES: making.files.digests()}
        write_json(folder / RUN, run | now | {"first release": True})


def _next_outdated(folder: Path) -> Path:
    suffixes = (f"-{number}" if number > 1 else "" for number in itertools.count(1))
    names = (folder / f"{OUTDATED}{suffix}.json" for suffix in suffixes)
    return next(path for path in names if not path.exists())


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Within this, no other command writes to `folder`. Refuses one that is in use."""
    lock = FileLock(folder / _LOCK, blocking=False)
    try:
        lock.acquire()
    except Timeout:
        raise InputError(
            f"{folder} is in use by another process; wait for it, or choose another --out"
        ) from None
    try:
        yield
    finally:
        lock.release()


@contextmanager
def reserved(folder: Path) -> Iterator[None]:
    """`locked` before any robot is opened. If nothing is written, nothing is left behind."""
    made = [each for each in (folder.resolve(), *folder.resolve().parents) if not each.exists()]
    is_new = not (folder / _LOCK).exists()
    if folder.is_file() or (not made and not os.access(folder, os.W_OK)):
        yield
        return
    folder.mkdir(parents=True, exist_ok=True)
    with locked(folder):
        try:
            yield
        finally:
            with suppress(OSError):
                if is_new and not (folder / RUN).exists():
                    (folder / _LOCK).unlink(missing_ok=True)
                    for each in filter(Path.exists, made):
                        each.rmdir()


def check_owner(folder: Path, making: Making) -> list[str]:
    """Refuse a `folder` that holds another run, or files that are no run's.

    A run whose sources or data files have changed is refused too; or if that is accepted, they
    are listed.
    """
    if folder.is_file():
        raise InputError(f"{folder} is a file; give --out a folder")
    if not (folder / RUN).exists():
        if any(not path.name.startswith((_LOCK, PARTIAL)) for path in folder.glob("*")):
            raise InputError(f"{folder} holds files that are not this run's; choose another --out")
        return []
    run = read_run(folder)
    wanted = json.loads(json.dumps(making.identity))
    if {DATA_FILES, "sources"} <= run.keys():
        names = changed(run["sources"], making.sources) + making.files.changed(run[DATA_FILES])
    else:  # format 1 recorded fewer kinds of source
        names = changed(making.sources | run.get("sources", {}), making.sources)
    edited = ", ".join(names) + _SINCE
    if difference := _difference(portable(run["identity"]), portable(wanted), ""):
        cause = edited if names and difference.endswith(_SINCE) else difference
        raise InputError(f"{folder} holds another run ({cause}); choose another --out")
    if names and not making.accept:
        raise InputError(
            f"{folder} holds another run ({edited}); choose another --out. If the change leaves "
            "what robot and expert do as it was, --accept-changes carries on"
        )
    return names


def accepted_notes(folder: Path) -> list[str]:
    """What a reader of the run's table must know about changes that it carried on through."""
    names = stored(folder, "accepted", ())
    return [f"part of it was learned before {', '.join(names)} changed"] if names else []


def stored(folder: Path, key: str, default: Any = None) -> Any:
    """An entry of `run.json`, or `default` if there is no such entry or file."""
    return read_json(folder / RUN).get(key, default) if (folder / RUN).is_file() else default


def is_first_release(folder: Path | None) -> bool:
    """Whether the run in `folder` was begun by the first release, which recorded no sources."""
    return bool(folder and stored(folder, "first release"))


def portable(identity: Mapping[str, Any]) -> dict[str, Any]:
    """`identity` with names in place of absolute paths, whose contents are among the sources."""
    result = dict(identity)
    if result.get("alignment"):
        result["alignment"] = Path(result["alignment"]).name
    if expert := result.get("domains", {}).get("expert"):
        given = {key: Path(expert[key]) for key in ("policy", "normalizer") if expert.get(key)}
        names = {key: path.name for key, path in given.items() if path.is_absolute()}
        result["domains"] = result["domains"] | {"expert": expert | names}
    if result.get("env") in ("dail/Mjcf-v0", "dail/MjcfArm-v0", "dail/Driver-v0"):
        kwargs = result["kwargs"]
        result["kwargs"] = kwargs | {
            k: Path(kwargs[k]).name for k in ("path", "hand") if kwargs.get(k)
        }
    return result


def read_run(folder: Path) -> dict[str, Any]:
    """What `run.json` holds."""
    run = read_json(folder / RUN) if (folder / RUN).is_file() else {}
    if "identity" not in run:
        raise InputError(
            f"{folder} is not a run folder; give the --out of `dail train` or `dail transfer`"
        )
    return run


def _difference(theirs: Any, wanted: Any, name: str) -> str | None:
    if isinstance(theirs, dict) and isinstance(wanted, Mapping):
        found = (_difference(theirs.get(key), wanted.get(key), key) for key in {**theirs, **wanted})
        return next(filter(None, found), None)
    if theirs == wanted:
        return None
    if name in _CHECKSUMS:
        return _CHECKSUMS[name] + _SINCE
    was, now = ("the default" if value is None else repr(value) for value in (theirs, wanted))
    return f"its {name} is {was}, not {now}"
