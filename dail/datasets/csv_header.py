"""Finding a CSV's header row, and what its columns are."""

import csv
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from dail.core.errors import InputError
from dail.datasets.takes import MAX_COLUMNS, check_size

HEADER_WITHIN = 50  # lines
_GROUPS = ("observation", "action", "achieved_goal", "desired_goal")
_INDEX = re.compile(r"(?<=[a-z])[_. ]*[\[(](\d+)[\])]")  # observation[3]
_UNIT = re.compile(r"\s*[\[(].*[\])]$")  # observation_3 (m)


@dataclass(frozen=True)
class Header:
    """`line` counts from 1. `groups` has each group's columns, in the order of their numbers."""

    line: int
    separator: str
    names: list[str]
    groups: dict[str, list[int]]

    @property
    def numeric(self) -> list[int]:
        """The places of all groups, one group after another."""
        return [place for places in self.groups.values() for place in places]


def find_header(lines: Sequence[str]) -> Header:
    """The header among a file's first `lines`, below any title."""
    found = []
    for number, text in enumerate(lines, 1):
        for separator in ",;\t|":
            cells = next(csv.reader([text], delimiter=separator, skipinitialspace=True), [])
            names = list(map(_name, cells))
            if "episode" in names and len(names) > 1:
                found.append((number, separator, names))
    if not found:
        raise InputError(
            "no header row with the columns episode, observation_0 and action_0 was found; add "
            "one, separate cells with commas, semicolons or tabs, and save the file as UTF-8"
        )
    best = max(found, key=lambda each: any(name.startswith(_GROUPS) for name in each[2]))
    return Header(*best, _groups(best[2]))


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
