"""Steps per second collected by one sampler and by two, in turns; medians of the rounds."""

import time
from pathlib import Path

import numpy as np
import tyro

from dail.locations import DATA
from dail.pipeline.stored import Subject
from dail.policies.behaviours import Acting
from dail.sampler import Sampler


def main(run: Path = DATA / "experts" / "fetch-pick", steps: int = 4000, rounds: int = 7) -> None:
    subject, cycles = Subject.of(run), steps // 800  # as training asks for them
    behaviour = Acting(subject.controller, noise=0.2)

    def rate(sampler: Sampler) -> float:
        started = time.perf_counter()
        for cycle in range(cycles):
            sampler.steps(behaviour, 800, np.random.default_rng(cycle))
        return cycles * 800 / (time.perf_counter() - started)

    with subject.sampler(1) as single, subject.sampler(2) as double:
        rates = [(rate(single), rate(double)) for _ in range(rounds + 1)]
    one, two = np.median(rates[1:], axis=0)  # the first round makes the environments
    print(f"one: {one:.0f} steps/s, two: {two:.0f}, ratio {two / one:.2f}")


if __name__ == "__main__":
    tyro.cli(main, description=__doc__)
