"""LeRobot v2 and v3: Parquet files of frames, with one episode or many in each."""

import json
import re
from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np

from dail.core.errors import InputError, unknown
from dail.datasets.arrow import RaggedError, depth_of_numbers, pa, pq, rows
from dail.datasets.lerobot_videos import Videos
from dail.datasets.takes import Selection, Take, Totals, check_size, spans

_REWARD, _EPISODE, _FRAME, _TASK = "next.reward", "episode_index", "frame_index", "task_index"
_STATES, _ACTIONS = ("observation.state", "state"), ("action", "actions")  # openpi's come second
_BOOKKEEPING = (_EPISODE, _FRAME, "index", _TASK, "timestamp")
Piece = tuple[int, str, dict[str, np.ndarray]]  # an episode's number, a file, and its rows there


def read(path: Path, selection: Selection) -> Iterator[Take]:
    """The episodes of a LeRobot folder, as far as it has been downloaded."""
    split, files = _split(path, selection), sorted((path / "data").rglob("[!.]*.parquet"))
    if not files:
        return
    schema = _open(files[0]).schema_arrow
    names = [field.name for field in schema if depth_of_numbers(field.type) is not None]
    acted = _usual(names, _ACTIONS)
    if not acted:
        raise InputError(f"{files[0].name} has no column 'action', only {', '.join(names)}")
    others = [name for name in names if name not in (*_BOOKKEEPING, *acted, _REWARD)]
    keys = selection.pick(others, _usual(others, _STATES))
    wanted = [_EPISODE, *acted, *keys, *({_REWARD, _FRAME, _TASK} & set(names))]
    check_size(header for file in files for header in _headers(file, wanted))
    info = _info(path)
    column_names = tuple(name for key in (*keys, *acted) for name in _column_names(info, key))
    tasks = _task_names(path)
    videos = Videos(path, info, selection.cameras)
    seen: set[int] = set()
    pieces = (piece for file in files for piece in _pieces(file, wanted))
    for number, group in groupby(pieces, key=lambda piece: piece[0]):
        _, (name, *_), parts = zip(*group, strict=True)
        if number in seen:
            raise InputError(f"episode {number} starts again in {name}; renumber one of the two")
        seen.add(number)
        if split is None or number in split:
            columns = {key: np.concatenate([part[key] for part in parts]) for key in wanted}
            _check_frames(columns, f"{number} in {name}")
            task = int(columns[_TASK][0, 0]) if _TASK in columns else None
            yield Take(
                f"{number} in {name}",
                np.hstack([columns[key] for key in keys]),
                np.hstack([columns[key] for key in acted]),
                columns.get(_REWARD),
                keys=tuple((key, columns[key].shape[1]) for key in keys),
                names=column_names,
                period=1 / info["fps"] if info.get("fps") else None,
                task=None if task is None else tasks.get(task, f"task {task}"),
                videos=videos.of(number, len(columns[_EPISODE])),
            )


def totals(path: Path, selection: Selection) -> Totals:
    """What the dataset, or its selected split, says it holds."""
    info, split = _info(path), _split(path, selection)
    if split is None:
        return Totals(info.get("total_episodes"), info.get("total_frames"))
    return Totals(len(split), None)


def _info(path: Path) -> dict[str, Any]:
    return json.loads((path / "meta" / "info.json").read_bytes())


def _task_names(path: Path) -> dict[int, str]:
    """By their index. Version 3 has them as the index of a table, under any name."""
    rows = []
    if (lines := path / "meta" / "tasks.jsonl").is_file():
        rows = [json.loads(line) for line in lines.read_bytes().splitlines() if line.strip()]
    elif (listed := path / "meta" / "tasks.parquet").is_file():
        rows = _open(listed).read().to_pylist()
    return {row[_TASK]: text for row in rows for text in row.values() if isinstance(text, str)}


def _column_names(info: dict[str, Any], key: str) -> list[str]:
    names = info.get("features", {}).get(key, {}).get("names") or []
    listed = next(iter(names.values())) if isinstance(names, dict) else names  # v2's "motors"
    return [f"{key}: {name}" for name in listed] if isinstance(listed, list) else []


def _split(path: Path, selection: Selection) -> range | None:
    if selection.split is None:
        return None
    splits = _info(path).get("splits") or {}
    if selection.split not in splits:
        raise unknown("split", selection.split, splits)
    if not (ends := re.fullmatch(r"(\d+):(\d+)", str(splits[selection.split]))):
        raise InputError(f'its split is {splits[selection.split]!r}; write it as in "0:100"')
    return range(int(ends[1]), int(ends[2]))


def _usual(names: list[str], stems: Sequence[str]) -> list[str]:
    """The column with one of these names; or else its parts, such as action.left and .right."""
    whole = ([stem] for stem in stems if stem in names)
    return next(whole, [name for name in names if name.startswith(tuple(f"{s}." for s in stems))])


def _open(path: Path) -> "pq.ParquetFile":
    try:
        return pq.ParquetFile(path, pre_buffer=False)  # which would hold a second copy
    except pa.ArrowInvalid as error:
        raise InputError(
            f"{path.name} is truncated or damaged ({error}); fetch it again"
        ) from error


def _headers(path: Path, wanted: list[str]) -> Iterator[tuple[str, Sequence[int], int]]:
    file = _open(path)
    if missing := set(wanted) - set(file.schema_arrow.names):
        raise InputError(f"{path.name} has no column {min(missing)!r}")
    for group in map(file.metadata.row_group, range(file.num_row_groups)):
        for column in map(group.column, range(group.num_columns)):
            if any(f"{column.path_in_schema}.".startswith(f"{key}.") for key in wanted):
                yield path.name, (column.num_values,), 4 if column.physical_type == "FLOAT" else 8


def _pieces(path: Path, wanted: list[str]) -> Iterator[Piece]:
    file = _open(path)
    episodes = _column(file, _EPISODE, None)[:, 0]
    columns = {key: _column(file, key, episodes) for key in wanted}
    order = np.lexsort((columns.get(_FRAME, columns[_EPISODE])[:, 0], episodes))
    episodes = episodes[order]
    for span in spans(np.flatnonzero(np.diff(episodes)) + 1, len(episodes)):
        part = {key: values[order[span]] for key, values in columns.items()}
        yield int(episodes[span.start]), path.name, part


def _check_frames(columns: dict[str, np.ndarray], name: str) -> None:
    frames = columns.get(_FRAME, np.zeros((1, 1)))[:, 0]
    if (odd := np.flatnonzero(np.diff(frames) != 1)).size:
        before, after = frames[odd[0] : odd[0] + 2]
        if after <= before:
            raise InputError(
                f"episode {name} has frame {after} twice; give each take its own {_EPISODE}"
            )
        raise InputError(
            f"episode {name} goes from frame {before} to {after}; fetch it again, or make two "
            "episodes of it"
        )


def _column(file: "pq.ParquetFile", key: str, episodes: np.ndarray | None) -> np.ndarray:
    """Read in pieces: whole, a list column takes several times its size while it is decoded."""
    table, start = np.zeros((0, 1)), 0
    for batch in file.iter_batches(columns=[key], use_threads=False):
        try:
            numbers = rows(batch[key])
            if start and numbers.shape[1] != table.shape[1]:
                raise RaggedError(0, numbers.shape[1], table.shape[1])
        except RaggedError as error:
            number = "?" if episodes is None else episodes[start + error.row]
            raise InputError(
                f"episode {number} has a frame with {error.found} values of {key}, "
                f"not {error.usual}"
            ) from None
        if not start:
            check_size([(key, (file.metadata.num_rows, numbers.shape[1]), numbers.itemsize)])
            table = np.zeros((file.metadata.num_rows, numbers.shape[1]), numbers.dtype)
        table = table.astype(np.result_type(table, numbers), copy=False)  # a null makes a NaN
        table[start : start + len(batch)] = numbers
        start += len(batch)
    return table
