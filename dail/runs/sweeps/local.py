"""Running a sweep's jobs on this machine's cores."""

from collections.abc import Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool

from dail.core.errors import RunError
from dail.runs.sweeps.job import Job
from dail.sampling.workers import end_pool, worker_pool


def run_here(jobs: Sequence[Job], processes: int) -> Iterator[tuple[Job, BaseException | None]]:
    """Each run gets a fresh process: only there do its loops match the shared compile cache."""
    waiting = list(jobs)
    running: dict[Future[None], tuple[Job, ProcessPoolExecutor]] = {}
    try:
        while waiting or running:
            while waiting and len(running) < processes:
                job, pool = waiting.pop(0), worker_pool(1)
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
