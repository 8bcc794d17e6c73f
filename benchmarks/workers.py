"""Steps per second collected by one sampler and by two, in turns; medians of the rounds."""

import time
from pathlib import Path

import numpy as np
import tyro

from dail.controllers.behaviours import Acting
from dail.core.locations import DATA
from dail.runs.playback.subject import Subject
from dail.sampling.sampler import Sampler


def main(run: Path = DATA / "experts" / "fetch-pick", steps: int = 800, rounds: int = 40) -> None:
    """`steps` is what training asks for at once."""
    subject = Subject.of(run)
    behaviour = Acting(subject.controller, noise=0.2)

    def rate(sampler: Sampler, seed: int) -> float:
        started = time.perf_counter()
        sampler.steps(behaviour, steps, np.random.default_rng(seed))
        return steps / (time.perf_counter() - started)

    with subject.sampler(1) as single, subject.sampler(2) as double:
        rates = [(rate(single, seed), rate(double, seed)) for seed in range(rounds + 1)]
    one, two = np.median(rates[1:], axis=0)  # the first round makes the environments
    print(f"one: {one:.0f} steps/s, two: {two:.0f}, ratio {two / one:.2f}")


if __name__ == "__main__":
    tyro.cli(main, description=__doc__)
