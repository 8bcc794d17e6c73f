"""A CSV's cells as numbers. One decimal mark holds for the whole file, and nothing is guessed."""

import contextlib
import re
import unicodedata
from itertools import chain
from typing import NamedTuple

import numpy as np

from dail.core.errors import InputError
from dail.datasets.csv_header import Header

MISSING = {"", "na", "n/a", "#n/a", "<na>", "nan", "null", "none"}
_OTHER = {".": ",", ",": "."}
# A number in which this mark may separate thousands; and a cell in which it cannot.
_GROUPED = {m: rf"[-+]?[1-9]\d{{0,2}}([{m}]\d{{3}})+([{o}]\d*)?" for m, o in _OTHER.items()}
_DECIMAL = {m: re.compile(rf"^(?!{_GROUPED[m]}$).*[{m}]", re.MULTILINE) for m in _OTHER}
# As spreadsheets format numbers: (0.5) and 0.5- are negative, and spaces group digits.
_FORMATS = (
    (")", r"(?m)^\(([\d., ]+)\)$", r"-\1"),
    ("-\n", r"(?m)^([\d., ]+)-$", r"-\1"),
    (" ", r"(?m)^([-+]?\d{1,3}) (?=\d{3}([.,]|$))", r"\1"),
)


class Row(NamedTuple):
    """`cells` are those of the header's `numeric` columns."""

    line: int
    label: str
    cells: tuple[str, ...]


class Numbers:
    """Parses one file's rows. Its first ones, the `sample`, may already show the decimal mark."""

    def __init__(self, header: Header, sample: list[Row]) -> None:
        self.header, self.mark = header, ""
        self.first: dict[str, tuple[Row, int]] = {}  # the first cell with each mark
        self._settle(text := _text(sample))
        self.fractional = self._fractional(text.split("\n"))

    def parse(self, rows: list[Row]) -> np.ndarray:
        """[rows, numeric columns], with NaN for what is missing."""
        if self.mark == ".":
            with contextlib.suppress(ValueError):  # most files hold nothing but plain numbers
                plain = chain.from_iterable([row.cells for row in rows])
                return np.fromiter(map(float, plain), float).reshape(len(rows), -1)
        text, width = _text(rows), len(rows[0].cells)
        self._settle(text)
        if self.mark and _OTHER[self.mark] in text:
            text = self._ungrouped(text.split("\n"), width)
        for mark in filter(text.__contains__, _OTHER):
            row, column = divmod(text.count("\n", 0, text.index(mark)), width)
            self.first.setdefault(mark, (rows[row], column))
        cells = text.replace(",", ".").split("\n")[:-1]
        try:
            values = np.array(cells, float)
        except ValueError:
            values = np.full(len(cells), np.nan)
            for index, cell in enumerate(cells):
                try:
                    values[index] = np.nan if cell.lower() in MISSING else float(cell)
                except ValueError:
                    row, column = divmod(index, width)
                    raise self._fault(rows[row], column, "; write a plain number") from None
        return values.reshape(len(rows), width)

    def finish(self) -> None:
        """Refuse a mark that is not the decimal one, or that may not be."""
        # Only where semicolons separate cells is 1.020 likely to be a whole number.
        mark = self.mark or "." * (self.header.separator != ";")
        for other in sorted(set(self.first) - {mark}):
            fix = ", which may or may not be thousands; remove the mark, or add a decimal place"
            if self.mark:
                fix = f"; write plain numbers, all with the decimal mark {mark!r}"
            raise self._fault(*self.first[other], fix)

    def _settle(self, text: str) -> None:
        marks = (mark for mark in _OTHER if mark in text and _DECIMAL[mark].search(text))
        self.mark = self.mark or next(marks, "")

    def _fractional(self, cells: list[str]) -> set[int]:
        width = len(self.header.numeric)
        return {
            index % width for index, cell in enumerate(cells) if self.mark and self.mark in cell
        }

    def _ungrouped(self, cells: list[str], width: int) -> str:
        """Among fractions, 1,020 may be a slip for 1.020, so there it stays to be refused."""
        other, fractional = _OTHER[self.mark], self.fractional | self._fractional(cells)
        for index, cell in enumerate(cells):
            certain = self.mark in cell or index % width not in fractional
            if other in cell and certain and re.fullmatch(_GROUPED[other], cell):
                cells[index] = cell.replace(other, "")
        return "\n".join(cells)

    def _fault(self, row: Row, column: int, fix: str) -> InputError:
        name, cell = self.header.names[self.header.numeric[column]], row.cells[column].strip()
        return InputError(f"line {row.line}, episode {row.label}: {name} is {cell[:40]!r}{fix}")


def _text(rows: list[Row]) -> str:
    """A line for each cell, so that a pattern can run over all of them at once."""
    text = "\n".join([cell.strip().replace("\n", "/") for row in rows for cell in row.cells] + [""])
    if not text.isascii():  # full-width digits, and spaces that do not break
        text = re.sub(r"[\uff00-\uffef\s]", lambda m: unicodedata.normalize("NFKC", m[0]), text)
        text = text.replace("\N{MINUS SIGN}", "-")
    for sign, pattern, plain in _FORMATS:
        text = re.sub(pattern, plain, text) if sign in text else text
    return text
