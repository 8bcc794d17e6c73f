"""A sweep's jobs: scenarios x seeds x settings."""

import itertools
import os
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import as_completed
from concurrent.futures.process import BrokenProcessPool
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from dail.core.errors import InputError, RunError
from dail.core.parallel import robot_copies
from dail.core.processes import ProcessPool
from dail.core.settings import merge
from dail.runs.transfer.api import transfer
from dail.runs.transfer.check import check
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


def run_here(
    groups: Sequence[Sequence[Job]], processes: int
) -> Iterator[tuple[Job, BaseException | None]]:
    """Run each group of jobs in one process. Yields its first job as it ends, with any error.

    That process is a fresh one: only there do the loops match the shared compile cache.
    """
    with ProcessPool(processes, reuse=False) as pool:
        running = {pool.submit(partial(_run_in_turn, group)): group[0] for group in groups}
        for future in as_completed(running):
            error = future.exception()
            has_died = isinstance(error, BrokenProcessPool)
            yield running[future], RunError("its process died") if has_died else error


def _run_in_turn(jobs: Sequence[Job]) -> None:
    for job in jobs:
        job.run()
