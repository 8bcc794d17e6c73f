"""Finding a CSV's header row, and what its columns are."""

import csv
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate, pairwise

from dail.core.errors import InputError
from dail.datasets.csv_numbers import NUMBER
from dail.datasets.takes import MAX_COLUMNS, check_size

HEADER_WITHIN = 50  # lines
_GROUPS = ("observation", "action", "achieved_goal", "desired_goal")
_INDEX = re.compile(r"(?<=[a-z])[_. ]*[\[(](\d+)[\])]")  # observation[3]
_UNIT = re.compile(r"\s*[\[(](.*)[\])]$")  # observation_3 (m)
_STEPS = ("step", "timestep", "time_step", "frame", "frame_index")
_TIMES = ("time", "timestamp", "t")


@dataclass(frozen=True)
class Header:
    """A table's columns. `groups` has each group's places, in the order of their numbers.

    `line` is that of the header's last row, from 1. `units` are in lower case, or empty.
    """

    line: int
    separator: str
    names: list[str]
    units: list[str]
    groups: dict[str, list[int]]

    @cached_property
    def numeric(self) -> list[int]:
        """The places of all groups, one group after another."""
        return [place for places in self.groups.values() for place in places]

    @cached_property
    def spans(self) -> dict[str, slice]:
        """Where each group lies among the `numeric` columns."""
        ends = pairwise(accumulate(map(len, self.groups.values()), initial=0))
        return {group: slice(*span) for group, span in zip(self.groups, ends, strict=True)}

    @cached_property
    def group_units(self) -> dict[str, tuple[str, ...]]:
        """The units of each group's columns."""
        return {key: tuple(self.units[i] for i in places) for key, places in self.groups.items()}

    @property
    def episode(self) -> int:
        """The place of the episode's column."""
        return self.names.index("episode")

    @cached_property
    def time(self) -> int | None:
        """The place of any column of times."""
        return next((self.names.index(name) for name in _TIMES if name in self.names), None)

    @property
    def clocks(self) -> list[int]:
        """The places of any columns that count steps, and then that of `time`."""
        steps = [self.names.index(name) for name in _STEPS if name in self.names]
        return steps + ([] if self.time is None else [self.time])


def rows_of(lines: Sequence[str], separator: str) -> list[list[str]]:
    """The cells of some `lines`; none if they cannot be told apart with this `separator`."""
    try:
        return list(csv.reader(lines, delimiter=separator, skipinitialspace=True))
    except csv.Error:  # a cell of over 128 kB
        return []


def find_header(lines: Sequence[str]) -> Header:
    """The header among a file's first `lines`, below any title, with any row of units."""
    found = []
    for number, text in enumerate(lines, 1):
        for separator in ",;\t|" if "episode" in text.lower() else "":
            cells = next(iter(rows_of([text], separator)), [])
            names = list(map(_name, cells))
            if "episode" in names and len(names) > 1:
                found.append((number, separator, names, list(map(_unit, cells))))
    if not found:
        raise InputError(
            "no header row with the columns episode, observation_0 and action_0 was found; add "
            "one, separate cells with commas, semicolons or tabs, and save the file as UTF-8"
        )
    best = max(found, key=lambda each: any(name.startswith(_GROUPS) for name in each[2]))
    header = Header(*best, _groups(best[2]))
    below = next(iter(rows_of(lines[header.line :], header.separator)), [])
    below += [""] * (len(header.names) - len(below))
    is_step = any(NUMBER.fullmatch(below[place]) for place in (header.episode, *header.numeric))
    if is_step or "\n" in "".join(below):
        return header
    units = [
        own or cell.strip("[]() ").lower() for own, cell in zip(header.units, below, strict=False)
    ]
    return replace(header, line=header.line + 1, units=units)


def _unit(cell: str) -> str:
    match = _UNIT.search(_INDEX.sub("", cell.strip().lower()))
    return match[1].strip() if match else ""


def _name(cell: str) -> str:
    bare = _UNIT.sub("", _INDEX.sub(r"_\1", cell.strip().lower()))
    return re.sub(r"[\s_-]+", "_", bare)


def _groups(names: list[str]) -> dict[str, list[int]]:
    check_size([("the header", (1, min(len(names), MAX_COLUMNS + 1)), 1)])
    read = re.compile(rf"episode|reward|({'|'.join(_GROUPS)})[_.]?(\d+)")
    matches = {place: match for place, name in enumerate(names) if (match := read.fullmatch(name))}
    keys = (f"{match[1]}_{int(match[2])}" if match[1] else match[0] for match in matches.values())
    name, count = Counter(keys).most_common(1)[0]
    if count > 1:
        raise InputError(f"the column {name} appears twice; remove one")
    groups = {"reward": [names.index("reward")]} if "reward" in names else {}
    for group in _GROUPS:
        places = {int(match[2]): place for place, match in matches.items() if match[1] == group}
        gap = next(number for number in range(len(places) + 1) if number not in places)
        if near := next(filter(re.compile(rf"{group}[_.]?{gap}\D").match, names), None):
            raise InputError(f"the column {near} is not read; call it {group}_{gap}, or remove it")
        if gap < len(places) or (not places and group in _GROUPS[:2]):
            raise InputError(
                f"the column {group}_{gap} is missing; number them from 0, with no gaps"
            )
        if places:
            groups[group] = [places[number] for number in range(len(places))]
    return groups
