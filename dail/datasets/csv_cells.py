"""A CSV's cells, parsed by pandas in pieces. Only a fault is traced back to its line."""

import csv
import io
from collections.abc import Iterator
from itertools import islice, pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from dail.core.errors import InputError
from dail.datasets.csv_header import HEADER_WITHIN, find_header, rows_of
from dail.datasets.csv_numbers import Numbers

LONGEST_LINE = 4 * 2**20  # characters
_CELLS_AT_ONCE = 1_000_000
_SAMPLE = 200  # lines


class Rows(NamedTuple):
    """Rows at these `places` below the header: its `numeric` columns, and its `clocks`."""

    places: np.ndarray
    values: np.ndarray
    clocks: np.ndarray


class Cells:
    """The table in the file at `path`."""

    def __init__(self, path: Path) -> None:
        self.path = path
        lines = list(islice(self._lines(), HEADER_WITHIN + _SAMPLE))
        self.header = header = find_header(lines[:HEADER_WITHIN])
        sample = rows_of(lines[header.line :], header.separator)
        self._width = max(map(len, [header.names, *sample]))
        whole = (row for row in sample if len(row) > max(header.numeric))
        self._numbers = Numbers(header.separator, [[r[i] for i in header.numeric] for r in whole])
        self._text: dict[int, str] = {}  # by place: what is wrong with a row's first odd cell

    def runs(self) -> Iterator[tuple[str, Rows]]:
        """Rows in the file's order, with their episode. One episode may come in several runs."""
        for table in self._tables():
            if table.empty:
                return
            column = table[self.header.episode].cat
            names = np.append(column.categories.astype(str).str.strip(), "")
            labels, codes = np.unique(names.astype(str), return_inverse=True)
            codes = codes[column.codes]
            rows = self._rows(table)
            if not (named := codes > 0).all():
                if (lost := ~named & ~np.isnan(rows.values).all(axis=1)).any():
                    line = self.line(rows.places[lost][0])
                    raise InputError(f"line {line} has no episode; fill it in, or remove the row")
                rows = Rows(*(each[named] for each in rows))
                codes = codes[named]
            starts = np.flatnonzero(np.diff(codes, prepend=0, append=0))
            for start, stop in pairwise(starts):
                yield str(labels[codes[start]]), Rows(*(each[start:stop] for each in rows))

    def refuse_text(self, rows: Rows, label: str) -> None:
        """Refuse an episode with a cell that is no number."""
        for place in sorted(self._text.keys() & rows.places.tolist()) if self._text else ():
            raise InputError(f"line {self.line(place)}, episode {label}: {self._text[place]}")

    def line(self, place: float) -> int:
        """The line on which a row starts. Raises for any row up to there that is out of shape."""
        header = self.header
        width = len(header.names)
        reader = csv.reader(
            islice(self._lines(), header.line, None),
            delimiter=header.separator,
            skipinitialspace=True,
        )
        end = header.line
        try:
            for index, cells in enumerate(reader):
                line = end + 1
                end = header.line + reader.line_num
                if end > line and any(cell.count(header.separator) >= width - 1 for cell in cells):
                    raise _stray_quote(line)
                if "".join(cells[width:]).strip() or len(cells) > self._width:
                    raise InputError(
                        f"line {line} has more cells than the header; quote any decimal commas"
                    )
                if index >= place:
                    return line
        except csv.Error:  # a cell of over 128 kB
            raise _stray_quote(end + 1) from None
        raise _stray_quote(end)

    def _lines(self) -> Iterator[str]:
        with self.path.open(encoding="utf-8-sig") as file:
            while text := file.readline(LONGEST_LINE):
                _check_length(len(text))
                yield text

    def _tables(self) -> Iterator[pd.DataFrame]:
        header = self.header
        mark = self._numbers.mark
        # pandas would take 1.020 for a fraction, where it may be a thousand and twenty.
        as_text = mark == header.separator or (not mark and header.separator == ";")
        types = dict.fromkeys(range(self._width) if as_text else (), "object")
        with _ShortLines(self.path.open("rb"), "utf-8-sig") as file:
            for _ in range(header.line):
                file.readline()
            try:
                with pd.read_csv(
                    file,
                    sep=header.separator,
                    decimal="." if as_text else mark or ".",
                    names=range(self._width),
                    index_col=False,
                    dtype=types | {header.episode: "category"},
                    keep_default_na=False,
                    na_values=[""],
                    skip_blank_lines=False,
                    skipinitialspace=True,
                    low_memory=False,
                    chunksize=max(1, _CELLS_AT_ONCE // self._width),
                ) as tables:
                    yield from tables
            except pd.errors.ParserError:
                self.line(np.inf)

    def _rows(self, table: pd.DataFrame) -> Rows:
        header = self.header
        for place, column in table.items():
            is_beyond = place >= len(header.names) and column.notna().any()
            if is_beyond or self._swallows_rows(column):
                self.line(table.index[-1])
        values = np.empty((len(header.numeric), len(table)))
        for index, place in enumerate(header.numeric):
            values[index] = self._numbers_in(table[place], index)
        clocks = np.array([self._clock(table[place]) for place in header.clocks])
        return Rows(table.index.to_numpy(), values.T, clocks.reshape(-1, len(table)).T)

    def _swallows_rows(self, column: pd.Series) -> bool:
        if column.dtype.kind in "biuf":
            return False
        texts = map(str, column.dropna().unique())
        least = len(self.header.names) - 1
        return any("\n" in text and text.count(self.header.separator) >= least for text in texts)

    def _numbers_in(self, column: pd.Series, index: int) -> np.ndarray:
        """Text is noted, and is a fault only once its row turns out to be a step."""
        if column.dtype.kind in "iuf":
            return column.to_numpy()
        values = np.empty(len(column))
        for row, (place, cell) in enumerate(column.fillna("").astype(str).items()):
            try:
                values[row] = self._numbers.parse(cell, index)
            except ValueError as fix:
                values[row] = np.inf
                name = self.header.names[column.name]
                self._text.setdefault(place, f"{name} is {cell.strip()[:40]!r}{fix}")
        return values

    def _clock(self, column: pd.Series) -> np.ndarray:
        """Numbers, or dates as seconds; NaN for anything else."""
        if column.dtype.kind in "iuf":
            return column.to_numpy(float)
        texts = column.astype(str).str.strip().str.replace(",", ".")
        numbers = pd.to_numeric(texts, errors="coerce")
        dates = pd.to_datetime(texts[numbers.isna()], format="ISO8601", errors="coerce", utc=True)
        return numbers.fillna((dates - pd.Timestamp(0, tz="UTC")).dt.total_seconds()).to_numpy()


class _ShortLines(io.TextIOWrapper):
    """pandas would hold a line of any length in memory."""

    _unbroken = 0

    def read(self, size: int | None = -1) -> str:
        text = super().read(size)
        self._unbroken = 0 if "\n" in text else self._unbroken + len(text)
        _check_length(self._unbroken)
        return text


def _check_length(characters: int) -> None:
    if characters >= LONGEST_LINE:
        raise InputError(f"it has a line of over {LONGEST_LINE:,} characters; save one row a line")


def _stray_quote(line: int) -> InputError:
    return InputError(f'line {line} opens a quote (") that runs on over other rows; remove it')
