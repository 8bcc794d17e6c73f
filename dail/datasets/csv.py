"""CSV, one row per step, as spreadsheets and loggers save it."""

import csv
import logging
import re
from collections.abc import Iterable, Iterator
from itertools import groupby, islice
from operator import itemgetter
from pathlib import Path
from typing import NamedTuple

import numpy as np

from dail.core.errors import InputError
from dail.datasets.csv_header import HEADER_WITHIN, Header, find_header
from dail.datasets.takes import Selection, Take, check_size

log = logging.getLogger(__name__)
_CELLS_AT_ONCE = 500_000
_MISSING = {"", "na", "n/a", "#n/a", "<na>", "nan", "null", "none"}
_NUMBER = re.compile(r"\s*[-+]?\d[\d.,]*(e[-+]?\d+)?\s*", re.IGNORECASE)
_SUMMARY = re.compile(r"\b((sub)?totals?|sum|mean|average|median|min|max|std)\b", re.IGNORECASE)
# A cell whose mark must be a decimal one, since it cannot be separating thousands.
_DECIMAL = {
    mark: re.compile(rf"^(?![-+]?[1-9]\d{{0,2}}[{mark}]\d{{3}}$).*[{mark}]", re.MULTILINE)
    for mark in ".,"
}


class Row(NamedTuple):
    """`cells` are those of the header's `numeric` columns."""

    line: int
    label: str
    cells: tuple[str, ...]


def read(path: Path, selection: Selection) -> Iterator[Take]:
    """The episodes of a table with one row for each step."""
    selection.refuse_both("a CSV")
    check_size([("the file", (path.stat().st_size,), 1)])
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        header = find_header(list(islice(file, HEADER_WITHIN)))
        file.seek(0)
        numbers = _Numbers(header)
        seen: set[str] = set()
        rows = _rows(islice(file, header.line, None), header)
        for label, group in groupby(rows, key=lambda row: row.label):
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
            if "".join(cells[width:]).strip():
                raise InputError(
                    f"line {line} has more cells than the header; quote any decimal commas"
                )
            cells += [""] * (width - len(cells))
            row = Row(line, cells[episode].strip(), pick(cells))
            if not row.label and any(cell.strip() for cell in row.cells):
                if not (word := _SUMMARY.search(" ".join(cells))):
                    raise InputError(f"line {line} has no episode; fill it in, or remove the row")
                row = row._replace(label=word[0])
            if row.label:
                yield row
    except csv.Error:  # a cell of over 128 kB
        raise _stray_quote(end + 1) from None


def _swallows_rows(cells: list[str], header: Header) -> bool:
    """Whether a cell of several lines holds a row's worth of numbers, which no note would."""
    texts = (cell.replace("\n", header.separator) for cell in cells if "\n" in cell)
    counts = (sum(map(bool, map(_NUMBER.fullmatch, t.split(header.separator)))) for t in texts)
    return max(counts, default=0) >= max(2, len(header.numeric) // 2)


def _stray_quote(line: int) -> InputError:
    return InputError(f'line {line} opens a quote (") that runs on over other rows; remove it')


def _is_remark(row: Row, episodes: set[str]) -> bool:
    """Whether a row that stands alone is a total or a footnote, and not an episode of one step."""
    if row.label in episodes or _NUMBER.fullmatch(row.label) or row.label.lower() in _MISSING:
        return False
    numbered = bool(episodes) and all(map(_NUMBER.fullmatch, islice(episodes, 100)))
    return numbered or bool(_SUMMARY.search(row.label)) or not "".join(row.cells).strip()


class _Numbers:
    """Turns cells into numbers. One decimal mark must hold for the whole file."""

    def __init__(self, header: Header) -> None:
        self.header, self.mark = header, ""
        self.first: dict[str, tuple[Row, int]] = {}  # the first cell with each mark

    def parse(self, rows: list[Row]) -> np.ndarray:
        """[rows, numeric columns], with NaN for what is missing."""
        text = "\n".join(cell.strip().replace("\n", " ") for row in rows for cell in row.cells)
        text, width = text.replace("\N{MINUS SIGN}", "-"), len(rows[0].cells)

        def cell_at(index: int) -> tuple[Row, int]:
            return rows[index // width], index % width

        for mark in filter(text.__contains__, ".,"):
            self.first.setdefault(mark, cell_at(text.count("\n", 0, text.index(mark))))
            self.mark = self.mark or mark * bool(_DECIMAL[mark].search(text))
        cells = text.replace(",", ".").split("\n")
        try:
            values = np.array(cells, float)
        except ValueError:
            values = np.full(len(cells), np.nan)
            for index, cell in enumerate(cells):
                try:
                    values[index] = np.nan if cell.lower() in _MISSING else float(cell)
                except ValueError:
                    raise self._fault(*cell_at(index), "; write a plain number") from None
        return values.reshape(len(rows), width)

    def finish(self) -> None:
        """Refuse a mark that is not the decimal one, or that may not be."""
        # Only where semicolons separate cells is 1.020 likely to be a whole number.
        mark = self.mark or "." * (self.header.separator != ";")
        for other in sorted(set(self.first) - {mark}):
            fix = f"; write plain numbers, all with the decimal mark {mark or '.'!r}"
            if not self.mark:
                fix = ", which may or may not be thousands; write it with another count of decimals"
                fix += ", or without the mark"
            raise self._fault(*self.first[other], fix)

    def _fault(self, row: Row, column: int, fix: str) -> InputError:
        name, cell = self.header.names[self.header.numeric[column]], row.cells[column].strip()
        return InputError(f"line {row.line}, episode {row.label}: {name} is {cell[:40]!r}{fix}")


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
