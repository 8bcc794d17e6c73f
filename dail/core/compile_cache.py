"""Where XLA keeps compiled loops between runs. Compiling is up to half of a short transfer."""

import hashlib
import os
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path

import numpy as np
from google.protobuf.empty_pb2 import Empty
from google.protobuf.message import DecodeError
from platformdirs import user_cache_path

LIMIT = 500_000_000  # bytes in the default folder
_SETTLING = 60  # seconds, within which a file that was checked may not have reached the disk


def compile_cache() -> Path | None:
    """DAIL_COMPILE_CACHE, or a private folder in the user's cache. None if that variable is empty,
    or the user's cache cannot be written.
    """
    if (named := os.environ.get("DAIL_COMPILE_CACHE")) is not None:
        return Path(named) if named else None
    # It holds machine code, and a cluster's nodes share one home folder.
    built_for = version("tensorflow"), np.show_config(mode="dicts")["SIMD Extensions"]
    digest = hashlib.sha256(repr(built_for).encode()).hexdigest()[:12]
    folder = user_cache_path("dail") / f"compiled-{digest}"
    with suppress(OSError):  # a read-only home, or another run that trims it too
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        _trim(folder)
        _drop_damaged(folder)
    return folder if os.access(folder, os.W_OK) else None


def _trim(folder: Path) -> None:
    """Remove the oldest entries beyond `LIMIT`."""
    size = 0
    for entry in sorted(folder.glob("*.pb"), key=os.path.getmtime, reverse=True):
        size += entry.stat().st_size
        if size > LIMIT:
            entry.unlink()


def _drop_damaged(folder: Path) -> None:
    """Check each entry once. One that a power cut left half written would stop every later run."""
    stamp = folder / "checked"
    since = stamp.stat().st_mtime - _SETTLING if stamp.exists() else 0
    for entry in folder.glob("*.pb"):
        if entry.stat().st_mtime >= since and not _is_protobuf(entry.read_bytes()):
            entry.unlink()
    stamp.touch()


def _is_protobuf(data: bytes) -> bool:
    try:
        return Empty().ParseFromString(data) > 0
    except DecodeError:
        return False
