"""CSV, one row per step, as spreadsheets and loggers save it."""

import csv
import logging
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, groupby, islice
from operator import itemgetter
from pathlib import Path
from typing import NamedTuple

import numpy as np

from dail.core.errors import InputError
from dail.datasets.csv_header import HEADER_WITHIN, Header, find_header
from dail.datasets.csv_numbers import MISSING, Numbers
from dail.datasets.takes import Selection, Take, check_size

log = logging.getLogger(__name__)
_CELLS_AT_ONCE = 500_000
_SAMPLE = 200  # rows


_NUMBER = re.compile(r"\s*[-+(]?\d[\d.,]*(e[-+]?\d+)?[-)]?\s*", re.IGNORECASE)


class Row(NamedTuple):
    """`cells` are those of the header's `numeric` columns, and `label` is the episode's."""

    line: int
    label: str
    cells: tuple[str, ...]


def read(path: Path, selection: Selection) -> Iterator[Take]:
    """The episodes of a table with one row for each step."""
    selection.refuse_both("a CSV")
    check_size([("the file", (path.stat().st_size,), 1)])
    try:
        with path.open(encoding="utf-8-sig") as file:
            header = find_header(list(islice(file, HEADER_WITHIN)))
            file.seek(0)
            yield from _takes(_rows(islice(file, header.line, None), header), header, path)
    except UnicodeDecodeError:
        raise InputError("it is not UTF-8 text; save it as CSV UTF-8") from None


def _takes(rows: Iterator[Row], header: Header, path: Path) -> Iterator[Take]:
    sample = list(islice(rows, _SAMPLE))
    numbers = Numbers(header.separator, [row.cells for row in sample])
    seen: set[str] = set()
    for label, group in groupby(chain(sample, rows), key=lambda row: row.label):
        rest = iter(group)
        chunk = list(islice(rest, 2))
        if label in seen:
            raise InputError(
                f"episode {label} starts again on line {chunk[0].line}; "
                "keep each episode's rows together, under a number of its own"
            )
        if seen and len(chunk) == 1 and not (_NUMBER.fullmatch(label) or label.lower() in MISSING):
            log.warning("warning: line %d of %s, %r, is no step", chunk[0].line, path, label)
            continue
        seen.add(label)
        lines, pieces = [], []
        while chunk:
            lines += [row.line for row in chunk]
            pieces.append(_values(chunk, numbers, header))
            chunk = list(islice(rest, max(1, _CELLS_AT_ONCE // len(header.names))))
        yield _take(label, lines, np.concatenate(pieces), header)


def _rows(lines: Iterable[str], header: Header) -> Iterator[Row]:
    """The rows that say anything, with the line on which each starts."""
    reader = csv.reader(lines, delimiter=header.separator, skipinitialspace=True)
    width = len(header.names)
    episode = header.names.index("episode")
    pick = itemgetter(*header.numeric)
    end = header.line
    try:
        for cells in reader:
            line, end = end + 1, header.line + reader.line_num
            if end > line and any(cell.count(header.separator) >= width - 1 for cell in cells):
                raise _stray_quote(line)
            if len(cells) > width and "".join(cells[width:]).strip():
                raise InputError(
                    f"line {line} has more cells than the header; quote any decimal commas"
                )
            cells += [""] * (width - len(cells))
            row = Row(line, cells[episode].strip(), pick(cells))
            if line == header.line + 1 and not any(map(_NUMBER.fullmatch, (row.label, *row.cells))):
                continue  # a row of units
            if row.label:
                yield row
            elif "".join(row.cells).strip():
                raise InputError(f"line {line} has no episode; fill it in, or remove the row")
    except csv.Error:  # a cell of over 128 kB
        raise _stray_quote(end + 1) from None


def _stray_quote(line: int) -> InputError:
    return InputError(f'line {line} opens a quote (") that runs on over other rows; remove it')


def _values(rows: list[Row], numbers: Numbers, header: Header) -> np.ndarray:
    """[rows, numeric columns], with NaN for what is missing."""
    if numbers.mark == ".":
        with suppress(ValueError):  # most files hold nothing but plain numbers
            cells = chain.from_iterable([row.cells for row in rows])
            return np.fromiter(map(float, cells), float).reshape(len(rows), -1)
    values = np.empty((len(rows), len(rows[0].cells)))
    for index, row in enumerate(rows):
        for column, cell in enumerate(row.cells):
            try:
                values[index, column] = numbers.parse(cell, column)
            except ValueError as fix:
                name = header.names[header.numeric[column]]
                where = f"line {row.line}, episode {row.label}"
                raise InputError(f"{where}: {name} is {cell.strip()[:40]!r}{fix}") from None
    return values


def _take(label: str, lines: list[int], values: np.ndarray, header: Header) -> Take:
    ends = np.cumsum([len(places) for places in header.groups.values()])[:-1]
    parts = dict(zip(header.groups, np.split(values, ends, axis=1), strict=True))
    # A last row with an observation and no action is the episode's final state.
    steps = len(values) - int(np.isnan(parts["action"][-1]).all())
    for key in {"action", "reward"} & set(parts):
        parts[key][steps:] = 0
    if not np.isfinite(values).all():
        row, column = np.argwhere(~np.isfinite(values))[0]
        raise InputError(
            f"line {lines[row]}, episode {label}: {header.names[header.numeric[column]]} is NaN, "
            "infinite or missing; mend or remove that episode"
        )
    return Take(
        label,
        parts["observation"],
        parts["action"][:steps],
        parts["reward"][:steps] if "reward" in parts else None,
        parts.get("achieved_goal"),
        parts.get("desired_goal"),
    )
