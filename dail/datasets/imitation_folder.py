"""The `imitation` library's Hugging Face folder: Arrow streams with one row for each episode."""

import json
from collections.abc import Iterator
from pathlib import Path

from dail.core.errors import InputError
from dail.datasets.arrow import pa, rows
from dail.datasets.takes import Take, check_size


def read_folder(path: Path) -> list[tuple[Take, bool]]:
    """Each trajectory, and its `terminal`. The `infos` are pickles in text, and stay unread."""
    listed = json.loads((path / "state.json").read_bytes())["_data_files"]
    files = [path / Path(each["filename"]).name for each in listed]
    if missing := [file.name for file in files if not file.is_file()]:
        raise InputError(f"its state.json lists {missing[0]}, which is not there; fetch it again")
    check_size((file.name, (file.stat().st_size,), 1) for file in files)
    trajectories = (each for file in files for each in _trajectories(file))
    return [
        (Take(str(number), *arrays), ended) for number, (arrays, ended) in enumerate(trajectories)
    ]


def _trajectories(file: Path) -> Iterator[tuple[list, bool]]:
    with pa.OSFile(str(file)) as source:
        for batch in pa.ipc.open_stream(source):
            names = batch.schema.names
            if missing := [key for key in ("obs", "acts") if key not in names]:
                raise InputError(f"it has no column {missing[0]!r}, so imitation did not write it")
            keys = [key for key in ("obs", "acts", "rews") if key in names]
            for row in range(len(batch)):
                ended = "terminal" in names and bool(batch["terminal"][row].as_py())
                yield [rows(batch[key][row].values) for key in keys], ended
