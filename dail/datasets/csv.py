"""CSV, one row per step, as spreadsheets and loggers save it."""

import csv
import re
import warnings
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from dail.core.errors import InputError
from dail.datasets.takes import MAX_COLUMNS, Selection, Take, check_size, spans

_GROUPS = ("observation", "action", "achieved_goal", "desired_goal")
_HEADER_WITHIN = 50  # lines
_TEXT: dict[str, Any] = {"encoding": "utf-8-sig"}
_CELLS_AT_ONCE = 500_000


def read(path: Path, selection: Selection) -> Iterator[Take]:
    """The episodes of a table with one row for each step."""
    check_size([("the file", (path.stat().st_size,), 1)])
    line, separator, names, decimal = _header(path)
    groups = _groups(names)
    numeric = [place for places in groups.values() for place in places]
    episode, seen = names.index("episode"), set()
    label = ""
    pieces: list[np.ndarray] = []
    reader = pd.read_csv(
        path,
        sep=separator,
        decimal=decimal,
        header=None,
        names=range(len(names) + 1),  # one spare, to catch rows that are too long
        skiprows=line + 1,
        dtype={episode: str},
        index_col=False,
        skipinitialspace=True,
        skip_blank_lines=False,
        encoding_errors="replace",
        low_memory=False,
        chunksize=max(1, _CELLS_AT_ONCE // len(names)),
        **_TEXT,
    )
    # `_labels` names the rows that pandas would warn about.
    with reader, warnings.catch_warnings(action="ignore", category=pd.errors.ParserWarning):
        for chunk in reader:
            chunk.index += line + 2  # the file's own line numbers
            chunk = chunk.dropna(how="all", subset=numeric)
            labels = _labels(chunk, episode)
            values = _numbers(chunk, numeric, names, decimal, labels)
            for span in spans(np.flatnonzero(labels[1:] != labels[:-1]) + 1, len(labels)):
                if labels[span.start] != label:
                    if pieces:
                        yield _take(label, np.concatenate(pieces), groups)
                    label, pieces = labels[span.start], []
                    if label in seen:
                        raise InputError(
                            f"episode {label} starts again on line {chunk.index[span.start]}; "
                            "keep each episode's rows together, under a number of its own"
                        )
                    seen.add(label)
                pieces.append(values[span])
    if pieces:
        yield _take(label, np.concatenate(pieces), groups)


def _header(path: Path) -> tuple[int, str, list[str], str]:
    """The header's line, the separator, the column names, and the decimal mark."""
    with path.open(errors="replace", **_TEXT) as file:
        lines = list(islice(file, _HEADER_WITHIN + 200))
    for number, text in enumerate(lines[:_HEADER_WITHIN]):
        for separator in ",;\t|":
            cells = next(csv.reader([text], delimiter=separator, skipinitialspace=True), [])
            names = [re.sub(r"[\s_-]+", "_", cell.strip().lower()) for cell in cells]
            if "episode" in names and len(names) > 1:
                places = [place for group in _groups(names).values() for place in group]
                rows = csv.reader(lines[number + 1 :], delimiter=separator)
                sample = "".join(row[p] for row in rows for p in places if p < len(row))
                return number, separator, names, "," if "," in sample and "." not in sample else "."
    raise InputError(
        "no header row with the columns episode, observation_0 and action_0 was found; add one, "
        "separate cells with commas, semicolons or tabs, and save the file as UTF-8"
    )


def _groups(names: list[str]) -> dict[str, list[int]]:
    """Where each group's columns are, in the order of their numbers."""
    check_size([("the header", (1, min(len(names), MAX_COLUMNS + 1)), 1)])
    known = [name for name in names if name.startswith((*_GROUPS, "episode", "reward"))]
    if len(set(known)) < len(known):
        raise InputError(f"the column {max(known, key=known.count)} appears twice; remove one")
    groups = {"reward": [names.index("reward")]} if "reward" in names else {}
    for group in _GROUPS:
        matches = (re.fullmatch(rf"{group}_?(\d+)", name) for name in names)
        places = {int(match[1]): place for place, match in enumerate(matches) if match}
        gap = next(number for number in range(len(places) + 1) if number not in places)
        if gap < len(places) or (not places and group in _GROUPS[:2]):
            raise InputError(
                f"the column {group}_{gap} is missing; number them from 0, with no gaps"
            )
        if places:
            groups[group] = [places[number] for number in range(len(places))]
    return groups


def _labels(chunk: pd.DataFrame, episode: int) -> np.ndarray:
    for fault, cause in (
        (chunk[episode].isna(), "has no episode; fill it in, or remove the row"),
        (chunk.iloc[:, -1].notna(), "has more cells than the header; quote any decimal commas"),
    ):
        if fault.any():
            raise InputError(f"line {fault.idxmax()} {cause}")
    return chunk[episode].str.strip().to_numpy()


def _numbers(
    chunk: pd.DataFrame, places: list[int], names: list[str], decimal: str, labels: np.ndarray
) -> np.ndarray:
    values = np.empty((len(chunk), len(places)))
    for index, place in enumerate(places):
        column = chunk[place]
        if column.dtype.kind not in "iuf":
            text = column.astype("string").str.strip().str.replace("\N{MINUS SIGN}", "-")
            ambiguous = text.str.contains(".", regex=False) & (decimal == ",")
            parsed = pd.to_numeric(text.str.replace(decimal, "."), errors="coerce")
            fault = (text.notna() & (text != "") & (parsed.isna() | ambiguous)).to_numpy(bool)
            if fault.any():
                row = int(fault.argmax())
                raise InputError(
                    f"line {chunk.index[row]}, episode {labels[row]}: {names[place]} is "
                    f"{text.iloc[row]!r}; write a plain number with the decimal mark {decimal!r}"
                )
            column = parsed
        values[:, index] = column.to_numpy(float, na_value=np.nan)
    return values


def _take(label: str, values: np.ndarray, groups: dict[str, list[int]]) -> Take:
    ends = np.cumsum([len(places) for places in groups.values()])
    parts = dict(zip(groups, np.split(values, ends[:-1], axis=1), strict=True))
    # A last row with an observation and no action is the episode's final state.
    steps = len(values) - int(np.isnan(parts["action"][-1]).all())
    return Take(
        label,
        parts["observation"],
        parts["action"][:steps],
        parts["reward"][:steps] if "reward" in parts else None,
        parts.get("achieved_goal"),
        parts.get("desired_goal"),
    )
