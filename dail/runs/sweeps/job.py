"""A sweep's jobs: scenarios x seeds x settings."""

import itertools
import os
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import as_completed
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from dail.core import runs
from dail.core.errors import InputError, RunError
from dail.core.parallel import robot_copies
from dail.core.processes import ProcessPool
from dail.core.settings import merge
from dail.core.user_code import failure
from dail.runs.transfer.api import transfer
from dail.runs.transfer.check import check
from dail.scenarios.file import load_scenario


@dataclass(frozen=True, eq=False)
class Job:
    """`arguments` are keyword arguments of `dail.transfer`."""

    scenario: str
    folder: Path
    arguments: dict[str, Any]

    def copies(self) -> int:
        """The copies of each environment that it will step."""
        source = self.arguments.get("alignment")
        return robot_copies(self.arguments.get("copies"), 1, self.folder, source and Path(source))

    def is_finished(self) -> bool:
        """Whether its folder holds a table."""
        return (self.folder / runs.RESULTS).is_file()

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


class SomeFailed(RunError):
    """Jobs that failed, each with its error, and the `table` of those that did not."""

    def __init__(self, failures: Mapping[Job, BaseException], finished: str, table: str) -> None:
        causes = "; ".join(f"{job.folder.name}: {error}" for job, error in failures.items())
        super().__init__(
            f"{len(failures)} failed, and the same command tries them again. {causes}. "
            f"Finished: {finished or 'none'}"
        )
        self.table = table


def run_here(
    groups: Sequence[Sequence[Job]], processes: int
) -> Iterator[tuple[Job, BaseException | None]]:
    """Run each group of jobs in one process. Yields each job with any error, as its group ends.

    That process is a fresh one: only there do the loops match the shared compile cache.
    """
    with ProcessPool(processes, reuse=False) as pool:
        running = {pool.submit(partial(_run_in_turn, group)): group for group in groups}
        for future in as_completed(running):
            jobs = running[future]
            if future.exception():
                died = RunError("its process died")
                yield from ((job, None if job.is_finished() else died) for job in jobs)
            else:
                yield from zip(jobs, future.result(), strict=True)


def _run_in_turn(jobs: Sequence[Job]) -> list[RunError | None]:
    errors: list[RunError | None] = []
    for job in jobs:
        try:
            job.run()
            errors.append(None)
        except Exception as error:  # the next job may not share it
            is_ours = isinstance(error, InputError | RunError)
            errors.append(RunError(str(error) if is_ours else failure(error)))
    return errors
