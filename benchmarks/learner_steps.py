"""Success against learner steps, for an arm, a suite and a walker.

python benchmarks/learner_steps.py --out runs/steps --plot docs/steps.png

It needs the metaworld extra. Finished runs are kept.
"""

from collections.abc import Sequence
from itertools import product
from pathlib import Path
from typing import NamedTuple

import pandas as pd
import tyro
from matplotlib.figure import Figure
from metaworld.env_dict import MT10_V3

import dail

# The scenario's own task comes first, and aligns for the others.
MT10 = sorted((each.removesuffix("-v3") for each in MT10_V3), key=lambda e: e != "pick-place")


class Case(NamedTuple):
    title: str
    scenario: str
    method: str
    caps: tuple[int, ...]
    seeds: int
    episodes: int
    tasks: Sequence[str | None] = (None,)


CASES = {
    "arm": Case("Panda, picking", "panda-pick", "shadow", (400, 1000, 4000), 2, 50),
    "suite": Case("Panda, MT10", "metaworld-panda", "direct", (1000, 3000, 8000), 1, 5, MT10),
    "walker": Case("Ant, UMaze", "ant-umaze", "direct", (10_000, 22_000, 45_000), 1, 20),
}
Name = tyro.extras.literal_type_from_choices(CASES)


def measure(case: Case, out: Path) -> pd.DataFrame:
    """A row for each cap: the means over seeds and tasks."""
    tasks = case.tasks

    def folder(seed: int, cap: int, task: str | None) -> Path:
        return out / f"{case.scenario}-{task or 'own'}-{cap}-seed{seed}"

    rows = []
    for seed, cap, task in product(range(case.seeds), case.caps, tasks):
        results = dail.transfer(
            case.scenario,
            folder(seed, cap, task),
            method=case.method,
            task=task,
            alignment=None if task == tasks[0] else folder(seed, cap, tasks[0]),
            same_expert=None if cap == case.caps[0] else folder(seed, case.caps[0], task),
            seed=seed,
            episodes=case.episodes,
            learner_steps=cap,
            baselines=False,
        )
        rates = [results["success"][row]["rate"] for row in ("expert", case.method)]
        rows.append((cap, results["learner_steps"], *rates))
    table = pd.DataFrame(rows, columns=["cap", "steps", "expert", "dail"])
    return table.groupby("cap").agg({"steps": "max", "expert": "mean", "dail": "mean"})


def main(out: Path, only: tuple[Name, ...] = tuple(CASES), plot: Path | None = None) -> None:
    figure = Figure(figsize=(3.2 * len(only), 2.8), layout="constrained")
    for name, axes in zip(only, figure.subplots(1, len(only), squeeze=False)[0], strict=True):
        case, table = CASES[name], measure(CASES[name], out)
        print(f"{case.title}\n\n{table.round(3).to_markdown()}\n", flush=True)
        axes.axhline(table.expert.mean(), color="grey", linestyle="--", label="expert at home")
        axes.plot(table.steps, table.dail, marker="o", label=case.method)
        axes.set(title=case.title, xlabel="learner steps", ylabel="success", ylim=(-0.03, 1.03))
        axes.set_xlim(left=0)
        axes.legend(loc="lower right")
    if plot:
        figure.savefig(plot, dpi=100)


if __name__ == "__main__":
    tyro.cli(main, description=__doc__)
