"""A CSV's cells as numbers. One decimal mark holds for the whole file, and nothing is guessed."""

import re
from collections.abc import Sequence

MISSING = {"", "na", "n/a", "#n/a", "<na>", "nan", "null", "none"}
NUMBER = re.compile(r"\s*[-+(]?\d[\d.,]*(e[-+]?\d+)?[-)]?\s*", re.IGNORECASE)
_OTHER = {".": ",", ",": "."}
# By its decimal mark, a number whose thousands are marked too.
_GROUPED = {
    mark: re.compile(rf"[-+]?[1-9]\d{{0,2}}([{other} ]\d{{3}})+([{mark}]\d*)?")
    for mark, other in _OTHER.items()
}
_NEGATIVE = re.compile(r"^\(([\d., ]+)\)$|^([\d., ]+)-$")  # as accountants write them
_FULL_WIDTH = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}
_PLAIN = _FULL_WIDTH | {0x2212: ord("-"), 0xA0: ord(" "), 0x202F: ord(" ")}


class Numbers:
    """Parses the cells of a file with this `separator`, whose first rows are the `sample`."""

    def __init__(self, separator: str, sample: Sequence[Sequence[str]]) -> None:
        self._separator = separator
        self.mark = next(filter(None, (_mark_in(_plain(c)) for row in sample for c in row)), "")
        self._fractional = {
            i for row in sample for i, cell in enumerate(row) if self.mark and self.mark in cell
        }

    def parse(self, cell: str, column: int) -> float:
        """The number, or NaN if it is missing. A `ValueError` says what to write instead."""
        text = _plain(cell)
        if text.lower() in MISSING:
            return float("nan")
        self.mark = self.mark or _mark_in(text)
        if not self.mark and ("," in text or "." in text):
            if "," in text or self._separator == ";":  # only there is 1.020 likely to be whole
                raise ValueError(
                    ", which may or may not be thousands; remove the mark, or add a decimal place"
                )
            self.mark = "."
        mark = self.mark or "."
        # Among fractions, 1,020 may be a slip for 1.020.
        if _GROUPED[mark].fullmatch(text) and (
            mark in text or " " in text or column not in self._fractional
        ):
            text = text.replace(_OTHER[mark], "").replace(" ", "")
        if _OTHER[mark] in text:
            raise ValueError(f"; write plain numbers, all with the decimal mark {mark!r}")
        try:
            return float(text.replace(",", "."))
        except ValueError:
            raise ValueError("; write a plain number") from None


def _plain(cell: str) -> str:
    return _NEGATIVE.sub(r"-\1\2", cell.translate(_PLAIN).strip())


def _mark_in(text: str) -> str:
    """The decimal mark that this number alone shows, or nothing."""
    marks = (
        mark
        for mark, other in _OTHER.items()
        if mark in text and not _GROUPED[other].fullmatch(text)
    )
    return next(marks, "")
