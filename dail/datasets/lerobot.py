"""LeRobot v2 and v3: Parquet files of frames, with one episode or many in each."""

import json
import logging
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from dail.core.errors import InputError, require_extra
from dail.datasets.takes import Selection, Take, check_size, spans

with require_extra("lerobot", "reading LeRobot recordings"):
    import pyarrow as pa
    import pyarrow.compute as pc
    import pyarrow.parquet as pq

log = logging.getLogger(__name__)
_REWARD = "next.reward"


def read(path: Path, selection: Selection) -> Iterator[Take]:
    """The episodes of a LeRobot folder, as far as it has been downloaded."""
    listed = json.loads((path / "meta" / "info.json").read_bytes()).get("total_episodes", 0)
    files = [_open(each) for each in sorted((path / "data").rglob("[!.]*.parquet"))]
    if not files:
        return
    names = files[0][1].schema_arrow.names
    observed = [name for name in names if name.startswith("observation")]
    keys = selection.pick(observed, [key for key in observed if key == "observation.state"])
    wanted = ["episode_index", "action", *keys, *({_REWARD, "frame_index"} & set(names))]
    check_size(header for name, file in files for header in _headers(name, file, wanted))
    count = 0
    for name, file in files:
        for take in _takes(name, file, wanted, keys):
            count += 1
            yield take
    if count < listed:
        log.warning(
            "warning: %s holds %d of its %d episodes; a partial download?", path, count, listed
        )


def _open(path: Path) -> tuple[str, pq.ParquetFile]:
    try:
        return path.name, pq.ParquetFile(path, pre_buffer=False)  # which would hold a second copy
    except pa.ArrowInvalid as error:
        raise InputError(
            f"{path.name} is truncated or damaged ({error}); fetch it again"
        ) from error


def _headers(
    name: str, file: pq.ParquetFile, wanted: list[str]
) -> Iterator[tuple[str, Sequence[int], int]]:
    if missing := set(wanted) - set(file.schema_arrow.names):
        raise InputError(f"{name} has no column {min(missing)!r}")
    for group in map(file.metadata.row_group, range(file.num_row_groups)):
        for column in map(group.column, range(group.num_columns)):
            if any(f"{column.path_in_schema}.".startswith(f"{key}.") for key in wanted):
                yield name, (column.num_values,), 4 if column.physical_type == "FLOAT" else 8


def _takes(name: str, file: pq.ParquetFile, wanted: list[str], keys: list[str]) -> Iterator[Take]:
    episodes = _column(file, "episode_index", None)[:, 0]
    columns = {key: _column(file, key, episodes) for key in wanted[1:]}
    frames = columns.get("frame_index", np.zeros((len(episodes), 1)))[:, 0]
    order = np.lexsort((frames, episodes))
    episodes = episodes[order]
    for span in spans(np.flatnonzero(np.diff(episodes)) + 1, len(episodes)):
        rows = order[span]
        yield Take(
            f"{episodes[span.start]} in {name}",
            np.hstack([columns[key][rows] for key in keys]),
            columns["action"][rows],
            columns[_REWARD][rows] if _REWARD in columns else None,
        )


def _column(file: pq.ParquetFile, key: str, episodes: np.ndarray | None) -> np.ndarray:
    """Read in pieces: whole, a list column takes several times its size while it is decoded."""
    table, start = np.zeros((0, 1)), 0
    for batch in file.iter_batches(columns=[key], use_threads=False):
        values, widths = batch.column(0), np.ones(len(batch), int)
        if pa.types.is_nested(values.type):
            widths = pc.list_value_length(values).fill_null(0).to_numpy()
            values = values.flatten()
        numbers = values.to_numpy(zero_copy_only=False)
        if not start:
            check_size([(key, (file.metadata.num_rows, int(widths[0])), numbers.itemsize)])
            table = np.zeros((file.metadata.num_rows, widths[0]), numbers.dtype)
        if episodes is not None and (odd := np.flatnonzero(widths != table.shape[1])).size:
            raise InputError(
                f"episode {episodes[start + odd[0]]} has a frame with {widths[odd[0]]} values of "
                f"{key}, not {table.shape[1]}"
            )
        table[start : start + len(batch)] = numbers.reshape(len(batch), -1)
        start += len(batch)
    return table
