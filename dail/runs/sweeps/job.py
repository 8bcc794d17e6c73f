"""A sweep's jobs: scenarios x seeds x settings."""

import itertools
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from dail.core.errors import InputError
from dail.core.parallel import robot_copies
from dail.core.settings import merge
from dail.runs.transfer.check import check
from dail.runs.transfer.run import transfer
from dail.scenarios.file import load_scenario


@dataclass(frozen=True)
class Job:
    """`arguments` are keyword arguments of `dail.transfer`."""

    scenario: str
    folder: Path
    arguments: dict[str, Any]

    def copies(self) -> int:
        """The copies of each environment that it will step."""
        source = self.arguments.get("alignment")
        return robot_copies(self.arguments.get("copies"), 1, self.folder, source and Path(source))

    def run(self) -> None:
        """Carry out the transfer in this process."""
        transfer(self.scenario, self.folder, **self.arguments)


def plan_jobs(
    scenarios: Sequence[str],
    seeds: Sequence[int],
    grid: Mapping[str, Any],
    fixed: Mapping[str, Any],
    out: Path,
) -> list[Job]:
    """A job for each combination. `grid` is nested like the settings, with lists to choose from."""
    if not scenarios:
        raise InputError("name at least one scenario; `dail scenarios` lists the built-in ones")
    paths: dict[str, Path] = {}
    for name in scenarios:
        scenario = load_scenario(name)
        if paths.setdefault(scenario.name, scenario.path) != scenario.path:
            raise InputError(f"two scenarios are called {scenario.name}; rename one file")
        check(scenario)
    variants = []
    for choice in itertools.product(*_choices(grid, ())):
        settings = dict(fixed)
        for path, value in choice:
            for key in reversed(path):
                value = {key: value}
            settings = merge(settings, value)
        label = "".join(f"-{'.'.join(path)}={value}" for path, value in choice)
        variants.append((label.replace(os.sep, "_").replace(" ", ""), settings))
    return [
        Job(str(path), out / f"{name}{label}-seed{seed}", settings | {"seed": seed})
        for seed in seeds
        for name, path in paths.items()
        for label, settings in variants
    ]


def _choices(grid: Mapping[str, Any], above: tuple[str, ...]) -> Iterator[list[tuple]]:
    for key, values in grid.items():
        if isinstance(values, Mapping):
            yield from _choices(values, (*above, key))
        elif values == []:
            raise InputError(f"--vary {key} has no values; list at least one")
        else:
            yield [((*above, key), v) for v in (values if isinstance(values, list) else [values])]
