"""Steps per second collected by one sampler and by two."""

import time
from pathlib import Path

import numpy as np
import tyro

from dail.locations import DATA
from dail.pipeline.stored import Subject
from dail.policies.behaviours import Acting


def main(run: Path = DATA / "experts" / "fetch-pick", steps: int = 8000) -> None:
    subject, rates = Subject.of(run), []
    behaviour = Acting(subject.controller, noise=0.2)
    for workers in (1, 2):
        with subject.sampler(workers) as sampler:
            sampler.steps(behaviour, 1600, np.random.default_rng(0))  # makes the environments
            started = time.perf_counter()
            for cycle in range(steps // 800):  # as training asks for them
                sampler.steps(behaviour, 800, np.random.default_rng(cycle))
            rates.append(steps // 800 * 800 / (time.perf_counter() - started))
    print(f"one: {rates[0]:.0f} steps/s, two: {rates[1]:.0f}, ratio {rates[1] / rates[0]:.2f}")


if __name__ == "__main__":
    tyro.cli(main, description=__doc__)
