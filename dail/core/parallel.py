"""How much may run at once: processes on this machine, and copies of a run's robot."""

import math
import os
from pathlib import Path

from dail.core import runs
from dail.core.errors import InputError

USUAL_COPIES = 8
_CGROUP = Path("/sys/fs/cgroup")
_QUOTAS = (("cpu.max",), ("cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"))  # cgroup v2, and v1


def usable_cores(cgroup: Path = _CGROUP) -> int:
    """The cores that this process may run on, within any CPU quota of its container."""
    affinity = getattr(os, "sched_getaffinity", None)
    cores = len(affinity(0)) if affinity else os.cpu_count() or 1
    for names in _QUOTAS:
        if (cgroup / names[0]).is_file():
            quota, period = " ".join((cgroup / name).read_text() for name in names).split()
            if quota.isdigit():
                cores = min(cores, math.ceil(int(quota) / int(period)))
    return cores


def robot_copies(asked: int | None, workers: int, *folders: Path | None) -> int:
    """The copies of an environment to step: as `asked`, or as the first run in `folders` did.

    A run with one copy in one process may have been on a real robot, so more `workers` are refused.
    """
    if asked:
        return asked
    for folder in filter(None, folders):
        if copies := runs.stored(folder, "copies"):
            if copies == runs.stored(folder, "workers") == 1 and workers > 1:
                raise InputError(
                    f"{folder} was made with --copies 1, as for a real robot, and --workers "
                    f"{workers} would open it {workers} times; leave --workers out, or if it is a "
                    "simulation, give --copies too"
                )
            return copies
    return USUAL_COPIES
