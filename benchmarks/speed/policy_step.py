"""How long a loaded policy takes for one step, between the steps of its own environment.

python benchmarks/speed/policy_step.py runs/pick runs/demo
"""

import os
import time
from contextlib import closing
from pathlib import Path

os.environ["OPENBLAS_NUM_THREADS"] = "1"  # as the dail command does

import numpy as np
import pandas as pd
import tyro

import dail
from dail.core.runs import read_run
from dail.runs.playback.subject import Subject


def milliseconds(run: Path, steps: int) -> tuple[str, list[float]]:
    """The run's chosen method, and the time of each step."""
    subject, policy = Subject.of(run), dail.load_policy(run)
    times: list[float] = []
    with closing(subject.recipe.make()) as env:
        while len(times) < steps:
            observation, _ = env.reset(seed=len(times))
            policy.reset()
            for _ in range(min(subject.spec.horizon, steps - len(times))):
                started = time.perf_counter()
                action = policy(observation)
                times.append(1000 * (time.perf_counter() - started))
                observation, _, *ends, _ = env.step(action)
                if any(ends):
                    break
    return subject.method, times


def main(runs: tyro.conf.Positional[tuple[Path, ...]], steps: int = 2000) -> None:
    rows = []
    for run in runs:
        method, times = milliseconds(run, steps)
        scenario = read_run(run)["identity"]["scenario"]
        rows.append((f"`{scenario}`", f"`{method}`", *np.percentile(times, [50, 99])))
    table = pd.DataFrame(rows, columns=["scenario", "method", "median ms", "99th percentile"])
    print(table.to_markdown(index=False, floatfmt=".2f"))


if __name__ == "__main__":
    tyro.cli(main, description=__doc__)
