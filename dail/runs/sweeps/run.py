"""`dail sweep`: scenarios x seeds x settings, on this machine's cores or on a Ray cluster."""

import logging
from collections.abc import Sequence

from tqdm import tqdm

from dail.core.errors import RunError
from dail.core.parallel import usable_cores
from dail.runs.sweeps.job import Job, run_here
from dail.runs.transfer.api import is_finished

log = logging.getLogger(__name__)


def run_sweep(jobs: Sequence[Job], processes: int | None, ray_address: str | None) -> None:
    """Run what is not finished. One failed run does not stop the others."""
    left = [job for job in jobs if not is_finished(job.scenario, job.folder, **job.arguments)]
    if len(left) < len(jobs):
        log.info("skipping %d finished runs", len(jobs) - len(left))
    if not left:
        return
    if any(job.copies() == 1 for job in left) and not (processes or ray_address):
        processes = 1  # they may all drive one real robot
    if ray_address:
        from dail.runs.sweeps.ray import run_on_ray

        outcomes = run_on_ray(left, ray_address)
    else:
        outcomes = run_here([[job] for job in left], processes or usable_cores())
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
