"""A point's way through three mazes, walked by the Ant from one alignment for each seed.

python benchmarks/mazes.py --out runs/mazes

A cell is the mean over seeds, and the worst seed. Finished runs are kept.
"""

import sys
from pathlib import Path

import pandas as pd
import tyro

import dail


def main(
    out: Path,
    scenarios: tuple[str, ...] = ("ant-umaze", "ant-medium", "ant-large"),
    seeds: tuple[int, ...] = (0, 1, 2, 3, 4),
    episodes: int = 30,
) -> None:
    """The gait is learned in the first of the `scenarios`."""
    rows = []
    for seed in seeds:
        first = None
        for name in scenarios:
            folder, settings = out / f"{name}-seed{seed}", {"seed": seed, "episodes": episodes}
            results = dail.transfer(name, folder, alignment=first, baselines=False, **settings)
            first, rates = first or folder, results["success"]
            row = rates["expert"]["rate"], rates["direct"]["rate"]
            rows.append((name, *row, results["learner_steps"], results["seconds"]))
            print(seed, rows[-1], results["diagnosis"]["warnings"], file=sys.stderr)
    table = pd.DataFrame(rows, columns=["scenario", "expert", "direct", "steps", "seconds"])
    cells = table.groupby("scenario", sort=False).agg(
        expert=("expert", lambda rates: f"{rates.mean():.3f}"),
        direct=("direct", lambda rates: f"{rates.mean():.3f} ({rates.min():.3f})"),
        steps=("steps", "max"),
        seconds=("seconds", "max"),
    )
    print(cells.to_markdown(disable_numparse=True))


if __name__ == "__main__":
    tyro.cli(main)
