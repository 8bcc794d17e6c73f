"""CSV, one row per step, as spreadsheets and loggers save it."""

import csv
import logging
import re
from collections.abc import Iterable, Iterator
from itertools import chain, groupby, islice
from operator import itemgetter
from pathlib import Path

import numpy as np

from dail.core.errors import InputError
from dail.datasets.csv_header import HEADER_WITHIN, Header, find_header
from dail.datasets.csv_numbers import MISSING, Numbers, Row
from dail.datasets.takes import Selection, Take, check_size

log = logging.getLogger(__name__)
_CELLS_AT_ONCE = 500_000
_SAMPLE = 200  # rows
_NUMBER = re.compile(r"\s*[-+]?\d[\d.,]*(e[-+]?\d+)?\s*", re.IGNORECASE)
_SUMMARY = re.compile(r"\b((sub)?totals?|sum|mean|average|median|min|max|std)\b", re.IGNORECASE)


def read(path: Path, selection: Selection) -> Iterator[Take]:
    """The episodes of a table with one row for each step."""
    selection.refuse_both("a CSV")
    check_size([("the file", (path.stat().st_size,), 1)])
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        header = find_header(list(islice(file, HEADER_WITHIN)))
        file.seek(0)
        seen: set[str] = set()
        rows = _rows(islice(file, header.line, None), header)
        sample = list(islice(rows, _SAMPLE))
        numbers = Numbers(header, sample)
        for label, group in groupby(chain(sample, rows), key=lambda row: row.label):
            rest = iter(group)
            first = list(islice(rest, 2))
            if len(first) == 1 and _is_remark(first[0], seen):
                if any(cell.strip() for cell in first[0].cells):
                    log.warning(
                        "warning: line %d of %s, %r, is no step", first[0].line, path, label
                    )
                continue
            if label in seen:
                raise InputError(
                    f"episode {label} starts again on line {first[0].line}; "
                    "keep each episode's rows together, under a number of its own"
                )
            seen.add(label)
            lines, pieces, chunk = [], [], first
            while chunk:
                lines += [row.line for row in chunk]
                pieces.append(numbers.parse(chunk))
                chunk = list(islice(rest, max(1, _CELLS_AT_ONCE // len(header.names))))
            yield _take(label, lines, np.concatenate(pieces), header)
        numbers.finish()


def _rows(lines: Iterable[str], header: Header) -> Iterator[Row]:
    """The rows that say anything, with the line on which each starts."""
    reader = csv.reader(lines, delimiter=header.separator, skipinitialspace=True)
    width, episode = len(header.names), header.names.index("episode")
    pick, end = itemgetter(*header.numeric), header.line
    try:
        for cells in reader:
            line, end = end + 1, header.line + reader.line_num
            if (end > line or len(cells) < width) and _swallows_rows(cells, header):
                raise _stray_quote(line)
            if len(cells) > width and "".join(cells[width:]).strip():
                raise InputError(
                    f"line {line} has more cells than the header; quote any decimal commas"
                )
            cells += [""] * (width - len(cells))
            row = Row(line, cells[episode].strip(), pick(cells))
            if line == header.line + 1 and _is_units(row):
                continue
            if not row.label and any(cell.strip() for cell in row.cells):
                if not (word := _SUMMARY.search(" ".join(cells))):
                    raise InputError(f"line {line} has no episode; fill it in, or remove the row")
                row = row._replace(label=word[0])
            if row.label:
                yield row
    except csv.Error:  # a cell of over 128 kB
        raise _stray_quote(end + 1) from None


def _is_units(row: Row) -> bool:
    words = {cell.strip().lower() for cell in row.cells} - MISSING
    return bool(words) and not any(map(_NUMBER.fullmatch, (row.label, *words)))


def _swallows_rows(cells: list[str], header: Header) -> bool:
    """Whether a cell of several lines holds a row's worth of numbers, which no note would."""
    texts = (cell.replace("\n", header.separator) for cell in cells if "\n" in cell)
    counts = (sum(map(bool, map(_NUMBER.fullmatch, t.split(header.separator)))) for t in texts)
    return max(counts, default=0) >= max(2, len(header.numeric) // 2)


def _stray_quote(line: int) -> InputError:
    return InputError(f'line {line} opens a quote (") that runs on over other rows; remove it')


def _is_remark(row: Row, episodes: set[str]) -> bool:
    """Whether a row that stands alone is a total or a footnote, and not an episode of one step."""
    if row.label in episodes or _NUMBER.fullmatch(row.label) or row.label.lower() in MISSING:
        return False
    numbered = bool(episodes) and all(map(_NUMBER.fullmatch, islice(episodes, 100)))
    return numbered or bool(_SUMMARY.search(row.label)) or not "".join(row.cells).strip()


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
