"""CSV, one row per step, as spreadsheets and loggers save it.

Each episode's rows stand together. The columns are `episode`, `observation_0…` and
`action_0…`, and optionally `achieved_goal_0…`, `desired_goal_0…` and `reward`; others are ignored.
A last row with no action is the episode's final state. The file is UTF-8.

- a BOM, CRLF, commas, semicolons or tabs, any header case, `observation[3]`, title rows, empty
  rows: read like a clean file.
- units, as in `observation_3 (m)` or in a row under the header: converted: positions to the
  effector's unit (m, cm, mm, in), and angles in `deg` to radians. A gripper's unit is the
  scenario's to give.
- a column `step`, `frame`, `time` or `timestamp` (numbers or ISO dates): the rows' order. Up to
  four dropped rows are filled in, a longer gap in which nothing moved is a pause, and any other is
  refused.
- decimal commas, `(0.5)` or `0.5-` for a negative number: read.
- `1,020`: 1020 in a column of whole numbers, if other cells show that the decimal mark is a point;
  otherwise refused.
- a single row such as `Total`: left out, with a warning.
- a missing value, a row of NaN, a quote that swallows other rows: refused, with the line.
"""

import logging
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

import numpy as np

from dail.core.errors import InputError
from dail.datasets.clock import in_order, usual_period, without_gaps
from dail.datasets.csv_cells import Cells, Rows
from dail.datasets.csv_header import Header
from dail.datasets.csv_numbers import MISSING, NUMBER
from dail.datasets.takes import Selection, Take, check_size

log = logging.getLogger(__name__)

_FIELDS = {"observation": "observations", "achieved_goal": "achieved", "desired_goal": "desired"}
_SECONDS = {"": 1.0, "s": 1.0, "sec": 1.0, "ms": 1e-3, "us": 1e-6, "ns": 1e-9}


def read(path: Path, selection: Selection) -> Iterator[Take]:
    """The episodes of a table with one row for each step."""
    selection.refuse_both("a CSV")
    check_size([("the file", (path.stat().st_size,), 1)])
    try:
        yield from _takes(Cells(path))
    except UnicodeDecodeError:
        raise InputError("it is not UTF-8 text; save it as CSV UTF-8") from None


def _takes(cells: Cells) -> Iterator[Take]:
    seen: set[str] = set()
    for label, group in groupby(cells.runs(), key=lambda run: run[0]):
        rows = Rows(*map(np.concatenate, zip(*(each for _, each in group), strict=True)))
        if label in seen:
            raise InputError(
                f"episode {label} starts again on line {cells.line(rows.places[0])}; "
                "keep each episode's rows together, under a number of its own"
            )
        is_name = not (NUMBER.fullmatch(label) or label.lower() in MISSING)
        if seen and len(rows.places) == 1 and is_name:
            line = cells.line(rows.places[0])
            log.warning("warning: line %d of %s, %r, is no step", line, cells.path, label)
            continue
        seen.add(label)
        cells.refuse_text(rows, label)
        yield _take(label, rows, cells)


def _take(label: str, rows: Rows, cells: Cells) -> Take:
    header = cells.header
    clocks = [each for each in rows.clocks.T if np.isfinite(each).all() and np.ptp(each)]
    if clocks:
        clock = max(clocks, key=lambda each: len(np.unique(each))) if clocks[1:] else clocks[0]
        order = in_order(clock, label)
        rows = Rows(*(each[order] for each in rows))
    values = rows.values
    parts = {group: values[:, span] for group, span in header.spans.items()}
    # A last row with an observation and no action is the episode's final state.
    steps = len(values) - int(np.isnan(parts["action"][-1]).all())
    for key in {"action", "reward"} & set(parts):
        parts[key][steps:] = 0
    if not np.isfinite(values).all():
        row, column = np.argwhere(~np.isfinite(values))[0]
        raise InputError(
            f"line {cells.line(rows.places[row])}, episode {label}: "
            f"{header.names[header.numeric[column]]} is NaN, infinite or missing; mend or remove "
            "that episode"
        )
    take = Take(
        label,
        parts["observation"],
        parts["action"][:steps],
        parts["reward"][:steps] if "reward" in parts else None,
        parts.get("achieved_goal"),
        parts.get("desired_goal"),
        units={field: header.group_units.get(group, ()) for group, field in _FIELDS.items()},
        period=_period(rows, header),
    )
    return without_gaps(take, clock[order]) if clocks else take


def _period(rows: Rows, header: Header) -> float | None:
    """In seconds. With no unit given, a second or more is taken for another unit."""
    if header.time is None or not (period := usual_period(rows.clocks[:, -1])):
        return None
    period *= _SECONDS.get(header.units[header.time], np.inf)
    return period if period < 1 else None
