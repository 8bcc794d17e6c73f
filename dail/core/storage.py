"""Atomic, versioned files: JSON documents, and arrays in safetensors.

Every file that dail reads back has a `version`, now 2. A file of version 1 is migrated as it is
read, and one from a newer release is refused. Files are written atomically, and nothing is pickled.

`dail migrate PATH` writes the migrated files back, for a run, a folder of runs or a dataset. Each
is replaced atomically, so the folder opens at every moment, and the same command finishes an
interrupted one. Only other programs need this: Minari imports the environment that a dataset names.

In a `.safetensors` file, the metadata entry `dail` is JSON with `version`, a CRC-32 `checksum` and
`notes`. A policy's notes are a tree of `{"kind", "fields"}` objects whose leaves name arrays; only
the kinds listed in `dail.policies.store`, or by an installed plug-in, can be built from it. Every
field is stored, tuned constants too, so no later default changes how a policy acts. Weights are
named by their attribute paths.

An ONNX export has the metadata property `dail_version`. `dail collect` writes other people's
formats, with a versioned record of its own in each.
"""

import json
import os
import tempfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy

from dail.core import migrations
from dail.core.errors import InputError

VERSION = 2
PARTIAL = ".partial-"
_MEND = "restore it, or remove it and run the command that made it again"


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch file that takes the place of `path` once it is whole and on disk."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(PARTIAL + path.name)
    try:
        yield scratch
        with scratch.open("rb+") as file:
            os.fsync(file.fileno())
        scratch.replace(path)
    except OSError as error:
        if error.errno:
            error.filename = error.filename or str(path)
        raise
    finally:
        scratch.unlink(missing_ok=True)


@contextmanager
def new_folder(path: Path) -> Iterator[Path]:
    """Yield a scratch folder that becomes `path` once it is whole. A failure leaves nothing."""
    existing = next(each for each in path.resolve().parents if each.exists())
    with tempfile.TemporaryDirectory(prefix=PARTIAL, dir=existing) as scratch:
        inner = Path(scratch) / "new"  # which has the usual permissions
        try:
            inner.mkdir()
            yield inner
        except OSError as error:
            if error.errno:
                error.filename = str(path)
            raise
        path.parent.mkdir(parents=True, exist_ok=True)
        if path.is_dir():  # an empty one, which may be the current folder
            for each in inner.iterdir():
                each.replace(path / each.name)
        else:
            inner.replace(path)


def write_bytes(path: Path, content: bytes) -> None:
    """Write a whole file or nothing, making its folders as needed."""
    with replacing(path) as scratch:
        scratch.write_bytes(content)


def require_new(path: Path) -> None:
    """Refuse an output path that would overwrite something."""
    if path.exists():
        raise InputError(f"{path} already exists; choose another name or remove it first")


def write_json(path: Path, document: Mapping[str, Any]) -> None:
    """Write `document` atomically, with the format's version."""
    text = json.dumps({"version": VERSION, **document}, indent=1, allow_nan=False)
    write_bytes(path, (text + "\n").encode())


def read_json(path: Path) -> dict[str, Any]:
    """A document that `write_json` wrote, in today's format whichever release wrote it."""
    try:
        document = json.loads(path.read_bytes())
        version = document["version"]
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(
            f"{path} is damaged or was not written by dail ({error}); "
            + ("restore it, or choose another folder" if path.stem == "run" else _MEND)
        ) from error
    if check_version(path, version) < VERSION:
        return migrations.document_from_version_1(path, document) | {"version": VERSION}
    return document


def check_version(path: Path, version: object) -> int:
    """The format `version` of the file at `path`, if this dail reads it."""
    if str(version) not in map(str, range(1, VERSION + 1)):
        raise InputError(
            f"{path} has format version {version!r}, and this dail reads versions up to {VERSION}; "
            "upgrade dail"
        )
    return int(str(version))


def save_arrays(path: Path, arrays: Mapping[str, np.ndarray], notes: Any = None) -> None:
    """Store named arrays with JSON `notes` and a checksum."""
    write_bytes(path, _serialised(arrays, notes, VERSION))


def content_of(path: Path) -> bytes:
    """For a digest of what `save_arrays` stored. A new version number alone does not change it."""
    return _serialised(*load_arrays(path), version=1)


def _serialised(arrays: Mapping[str, np.ndarray], notes: Any, version: int) -> bytes:
    dense = {name: np.asarray(array, order="C") for name, array in arrays.items()}
    header = {"version": version, "checksum": checksum(dense, notes), "notes": notes}
    # One metadata entry: safetensors orders several at random, and equal runs give equal files.
    return safetensors.numpy.save(dense, metadata={"dail": json.dumps(header)})


def load_arrays(path: Path) -> tuple[dict[str, np.ndarray], Any]:
    """The arrays and notes that `save_arrays` stored, in today's format."""
    try:
        with safetensors.safe_open(path, "numpy") as file:
            header = json.loads(file.metadata()["dail"])
            version, stored, notes = header["version"], header["checksum"], header["notes"]
            arrays = file.get_tensors()
    except (safetensors.SafetensorError, ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path} is damaged ({error}); {_MEND}") from error
    is_old = check_version(path, version) < VERSION
    if stored != checksum(arrays, notes):
        raise InputError(f"{path} is damaged (its checksum is wrong); {_MEND}")
    return migrations.arrays_from_version_1(path, arrays, notes) if is_old else (arrays, notes)


def stored_version(path: Path) -> int:
    """The format version in which a document or arrays lie on disk."""
    try:
        if path.suffix == ".json":
            return check_version(path, json.loads(path.read_bytes())["version"])
        with safetensors.safe_open(path, "numpy") as file:
            return check_version(path, json.loads(file.metadata()["dail"])["version"])
    except InputError:
        raise
    except (safetensors.SafetensorError, ValueError, KeyError, TypeError) as error:
        raise InputError(
            f"{path} is damaged or was not written by dail ({error}); {_MEND}"
        ) from error


def checksum(arrays: Mapping[str, np.ndarray], notes: Any) -> int:
    """A CRC-32 over the arrays' names and bytes, and the JSON `notes`."""
    value = zlib.crc32(json.dumps(notes).encode())
    for name in sorted(arrays):
        value = zlib.crc32(arrays[name].reshape(-1).data, zlib.crc32(name.encode(), value))
    return value
