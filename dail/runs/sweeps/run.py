"""`dail sweep`: scenarios x seeds x settings, on this machine's cores or on a Ray cluster."""

import logging
from collections.abc import Sequence

from tqdm import tqdm

from dail.core.parallel import usable_cores
from dail.evaluation.report import summary_text
from dail.runs.sweeps.job import Job, SomeFailed, run_here
from dail.runs.transfer.api import is_finished
from dail.runs.transfer.copies import settle_copies
from dail.scenarios.domains import open_domains
from dail.scenarios.file import load_scenario

log = logging.getLogger(__name__)


def run_sweep(jobs: Sequence[Job], processes: int | None, ray_address: str | None) -> None:
    """Run what is not finished. One failed run does not stop the others."""
    left = _unfinished(jobs)
    if len(left) < len(jobs):
        log.info("skipping %d finished runs", len(jobs) - len(left))
    if not left:
        return
    if not (processes or ray_address) and _may_share_a_robot(left):
        processes = 1  # they may all drive one real robot
    if ray_address:
        from dail.runs.sweeps.ray import run_on_ray

        outcomes = run_on_ray(left, ray_address)
    else:
        outcomes = run_here([[job] for job in left], processes or usable_cores())
    ended = tqdm(outcomes, total=len(left), unit="run", disable=None)
    if failures := {job: error for job, error in ended if error}:
        done = [job.folder for job in jobs if job not in failures]
        finished = f"{len(done)} of {len(jobs)} runs"
        raise SomeFailed(failures, finished, summary_text(done) if done else "")


def _unfinished(jobs: Sequence[Job]) -> list[Job]:
    """Refuses what a run would. That may move the robot, so one new seed stands for the others."""
    left: list[Job] = []
    tried = []
    for job in jobs:
        kind = job.scenario, job.arguments | {"seed": None}
        is_like_one = kind in tried and not job.folder.exists()
        if is_like_one or not is_finished(job.scenario, job.folder, **job.arguments):
            left.append(job)
        tried.append(kind)
    return left


def _may_share_a_robot(jobs: Sequence[Job]) -> bool:
    if any(job.copies() == 1 for job in jobs):
        return True
    for name in {job.scenario for job in jobs}:
        with open_domains(load_scenario(name), copies=2) as domains:
            if "shared" in settle_copies(domains, None, {}).values():
                return True
    return False
