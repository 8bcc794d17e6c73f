"""Diffusion Policy's replay buffer: Zarr arrays under `data`, and `meta/episode_ends`."""

import json
import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from dail.core.errors import InputError, require_extra
from dail.datasets.takes import Selection, Take, check_size, joined, spans, table, widths

with require_extra("zarr", "a Zarr recording"):
    import zarr

# Zarr loads whichever codec a file names, and one of them is `pickle`.
_PLAIN_CODECS = {"blosc", "bz2", "delta", "gzip", "lz4", "lzma", "shuffle", "zlib", "zstd"}


def read(path: Path, selection: Selection) -> Iterator[Take]:
    """The episodes of a Zarr 2 folder. The observation is `state`, or else every plain array."""
    selection.refuse_split("a Zarr recording")
    headers = {
        each.parent.name: json.loads(each.read_bytes())
        for each in sorted((path / "data").glob("*/.zarray"))
    }
    if "action" not in headers:
        raise InputError(f"it has no data/action, only {', '.join(headers) or 'meta'}")
    others = [key for key in headers if key != "action"]
    plain = [key for key in others if len(headers[key]["shape"]) <= 2]
    keys = selection.pick(others, ["state"] if "state" in others else plain)
    observed = {key: _opened(path / "data" / key) for key in keys}
    actions = _opened(path / "data" / "action")
    ends = _opened(path / "meta" / "episode_ends")
    arrays = observed | {"action": actions, "episode_ends": ends}
    check_size(
        (key, np.maximum(each.shape, each.chunks).tolist(), each.dtype.itemsize)
        for key, each in arrays.items()
    )
    observations = joined(observed.values(), "0")
    acted = table(actions[:])
    stops = np.asarray(ends[:])
    if not len(observations) == len(acted) == stops.max(initial=0):
        raise InputError(
            f"it has {len(observations)} observations and {len(acted)} actions, and its last "
            f"episode ends at {stops.max(initial=0)}; copy it again"
        )
    for index, span in enumerate(spans(stops, len(acted))):
        yield Take(str(index), observations[span], acted[span], keys=widths(observed))


def _opened(folder: Path) -> "zarr.Array":
    header = json.loads((folder / ".zarray").read_bytes())
    codecs = {each["id"] for each in [header["compressor"], *(header["filters"] or [])] if each}
    if codecs - _PLAIN_CODECS or not re.fullmatch(r"[<>|][biuf]\d", str(header["dtype"])):
        raise InputError(
            f"{folder.name} is stored as {header['dtype']} by {', '.join(sorted(codecs))}, which "
            "dail does not open; save it as plain numbers, or leave it out of columns.keys"
        )
    array = zarr.open_array(folder, mode="r", zarr_format=2)
    if array.nchunks_initialized < array.nchunks and header["fill_value"] is not None:
        # Zarr would read zeros for a lost chunk.
        raise InputError(f"{folder.name} lacks some of its chunks; copy it again")
    return array
