"""Run folders: which run owns one, and that only one process writes to it."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from dail.core.errors import InputError
from dail.core.storage import PARTIAL, read_json, write_json

RUN = "run.json"
RESULTS = "results.json"
PATHS = "paths"
_LOCK = ".lock"


@contextmanager
def claim(
    folder: Path, identity: Mapping[str, Any], details: Mapping[str, Any] | None = None
) -> Iterator[None]:
    """Hold `folder` for the run described by `identity`; refuse it if it holds anything else.

    `details` are stored too, but may change between two starts of the same run.
    """
    identity = json.loads(json.dumps(identity))
    check_owner(folder, identity)
    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / _LOCK, blocking=False)
    try:
        lock.acquire()
    except Timeout:
        raise InputError(
            f"{folder} is in use by another process; wait for it, or choose another --out"
        ) from None
    try:
        check_owner(folder, identity)
        write_json(folder / RUN, {"identity": identity, **(details or {})})
        yield
    finally:
        lock.release()


def check_owner(folder: Path, identity: Mapping[str, Any]) -> None:
    """Refuse a `folder` that holds another run than `identity`, or files that are no run's."""
    if (folder / RUN).exists():
        difference = _difference(read_run(folder)["identity"], identity, "")
        if difference:
            raise InputError(f"{folder} holds another run ({difference}); choose another --out")
    elif folder.is_file():
        raise InputError(f"{folder} is a file; give --out a folder")
    elif folder.exists() and any(
        not path.name.startswith((_LOCK, PARTIAL)) for path in folder.iterdir()
    ):
        raise InputError(f"{folder} holds files that are not this run's; choose another --out")


def read_run(folder: Path) -> dict[str, Any]:
    """What `run.json` holds."""
    run = read_json(folder / RUN) if (folder / RUN).is_file() else {}
    if "identity" not in run:
        raise InputError(
            f"{folder} is not a run folder; give the --out of `dail train` or `dail transfer`"
        )
    return run


def _difference(stored: Any, wanted: Any, name: str) -> str | None:
    if isinstance(stored, dict) and isinstance(wanted, Mapping):
        found = (_difference(stored.get(key), wanted.get(key), key) for key in {**stored, **wanted})
        return next(filter(None, found), None)
    if stored == wanted:
        return None
    was, now = ("the default" if value is None else repr(value) for value in (stored, wanted))
    return f"its {name} is {was}, not {now}"
