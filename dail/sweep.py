"""`dail sweep`: scenarios x seeds x settings, on this machine's cores or on a Ray cluster."""

import itertools
import logging
import os
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from tqdm import tqdm

from dail.config import merge
from dail.errors import InputError, RunError
from dail.pipeline.check import check
from dail.pipeline.transfer import is_finished, transfer
from dail.sampler import end_pool, worker_pool
from dail.scenarios import load_scenario

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Job:
    """`arguments` are keyword arguments of `dail.transfer`."""

    scenario: str
    folder: Path
    arguments: dict[str, Any]

    def run(self) -> None:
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


def run_sweep(jobs: Sequence[Job], processes: int | None, ray_address: str | None) -> None:
    """Run what is not finished. One failed run does not stop the others."""
    left = [job for job in jobs if not is_finished(job.scenario, job.folder, **job.arguments)]
    if len(left) < len(jobs):
        log.info("skipping %d finished runs", len(jobs) - len(left))
    if not left:
        return
    if ray_address:
        from dail.cluster import run_on_ray

        outcomes = run_on_ray(left, ray_address)
    else:
        outcomes = _run_here(left, processes or os.cpu_count() or 1)
    failures = [
        f"{job.folder.name}: {error}"
        for job, error in tqdm(outcomes, total=len(left), unit="run", disable=None)
        if error
    ]
    if failures:
        raise RunError(
            f"{len(failures)} of {len(jobs)} runs failed; the same command tries them again. "
            f"{failures[0]}"
        )


def _run_here(jobs: Sequence[Job], processes: int) -> Iterator[tuple[Job, BaseException | None]]:
    """Each run gets a fresh process: only there do its loops match the shared compile cache."""
    waiting = list(jobs)
    running: dict[Future[None], tuple[Job, ProcessPoolExecutor]] = {}
    with tempfile.TemporaryDirectory(prefix="dail-compiled-") as cache:
        try:
            while waiting or running:
                while waiting and len(running) < processes:
                    job, pool = waiting.pop(0), worker_pool(1, partial(_share_compiled, cache))
                    running[pool.submit(job.run)] = job, pool
                for future in wait(running, return_when=FIRST_COMPLETED).done:
                    job, pool = running.pop(future)
                    end_pool(pool)
                    error = future.exception()
                    died = isinstance(error, BrokenProcessPool)
                    yield job, RunError("its process died") if died else error
        finally:
            for _, pool in running.values():
                end_pool(pool)


def _share_compiled(cache: str) -> None:
    os.environ.setdefault("DAIL_COMPILE_CACHE", cache)
