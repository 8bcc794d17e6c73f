"""`dail migrate`: writing back, in today's format, what `dail.core.migrations` makes of a file.

Each file has its own version and is replaced atomically, so a folder opens at every moment, and
the same command finishes one that was interrupted.
"""

import json
from collections.abc import Iterator
from pathlib import Path

from dail.core import migrations, runs
from dail.core.errors import InputError
from dail.core.stages import Stages
from dail.core.storage import (
    VERSION,
    load_arrays,
    read_json,
    save_arrays,
    stored_version,
    write_bytes,
    write_json,
)
from dail.datasets import read_recording


def upgrade(path: Path) -> int:
    """Upgrade the runs at or below `path`, or the dataset there. Returns how many files changed."""
    if not path.exists():
        raise InputError(f"there is nothing at {path}; check the path")
    folders = sorted(each.parent for name in (runs.RUN, runs.RESULTS) for each in path.rglob(name))
    folders = [each for each in dict.fromkeys(folders) if _is_run(each)]
    datasets = sum(map(_upgrade_minari, path.rglob("data/metadata.json")))
    if not (folders or datasets):
        try:
            read_recording(path)  # no other format holds anything that a release has changed
        except InputError:
            raise InputError(
                f"{path} is neither a run folder nor a dataset; give the --out of a dail command"
            ) from None
    return datasets + sum(map(_upgrade_run, folders))


def _is_run(folder: Path) -> bool:
    """A deployed policy has no `run.json`; and other programs write files of both names."""
    return any(folder.glob("*/*.safetensors")) or any(folder.glob("*.safetensors"))


def _upgrade_run(folder: Path) -> int:
    with runs.locked(folder):
        old = [each for each in _files(folder) if stored_version(each) < VERSION]
        for file in old:  # so that a damaged one is refused before any has changed
            read_json(file) if file.suffix == ".json" else load_arrays(file)
        if old and Stages(folder).outputs():
            Stages(folder).begin()
        for file in old:
            if file.suffix == ".json":
                write_json(file, read_json(file))
            else:
                save_arrays(file, *load_arrays(file))
    return len(old)


def _files(folder: Path) -> Iterator[Path]:
    """dail's own files in a run folder, with its record last."""
    for home in (
        ".",
        "policies",
        "expert",
        "learner",
        runs.PATHS,
        "checkpoints",
        "proxy-training/*/checkpoints",
    ):
        yield from sorted(folder.glob(f"{home}/[!.]*.safetensors"))
    yield from sorted(folder.glob(f"{runs.OUTDATED}*.json"))
    yield from filter(Path.is_file, (folder / runs.RESULTS, folder / runs.RUN))


def _upgrade_minari(file: Path) -> bool:
    """Minari itself imports the environment that a dataset names."""
    try:
        metadata = json.loads(file.read_bytes())
        spec = metadata.get("env_spec") or ""
    except (ValueError, AttributeError) as error:
        raise InputError(f"{file} is damaged ({error}); restore it") from error
    if (upgraded := migrations.environment_spec(spec)) != spec:
        write_bytes(file, json.dumps(metadata | {"env_spec": upgraded}).encode())
    return upgraded != spec
