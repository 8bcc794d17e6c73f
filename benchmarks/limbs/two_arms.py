"""robosuite's tasks for two arms, from its two Pandas to other pairs under joint control.

Each is transferred from a script with `direct`, and from ten recordings of it with `replay`.
Needs the robosuite extra. Finished runs are kept.
"""

import subprocess
import sys
from itertools import product
from pathlib import Path

import pandas as pd
import tomlkit
import tyro

import dail


def recorded_scenario(task: str, run: Path, seed: int) -> Path:
    """For ten successes of the expert of `run`, in scenes that are not the evaluation's."""
    recordings = run.with_name(f"{task}-recordings{seed}-v0")
    if not recordings.exists():
        options = ["--method", "expert", "--episodes", "10", "--successes", "--copies", "1"]
        command = [sys.executable, "-m", "dail", "collect", run, *options, "--out", recordings]
        subprocess.run([*command, "--seed", str(1000 + seed)], check=True)
    tables = {
        "task": task,
        "expert": {"suite": "robosuite", "recordings": [recordings.name]},
        "learner": {"suite": "robosuite", "arm": "UR5e"},
    }
    file = run.with_name(f"{task}-recorded{seed}.toml")
    file.write_text(tomlkit.dumps(tables))
    return file


def main(
    out: Path,
    tasks: tuple[str, ...] = ("two-arm-lift", "handover"),
    arms: tuple[str, ...] = ("UR5e", "Panda+UR5e"),
    seeds: tuple[int, ...] = (0, 1, 2),
    episodes: int = 30,
) -> None:
    rows = []
    for seed, task, arm in product(seeds, tasks, arms):
        first, run = (out / f"{task}-{each}-{seed}" for each in (arms[0], arm))
        settings = {"arm": arm, "seed": seed, "episodes": episodes, "baselines": False, "copies": 1}
        scripted = dail.transfer(f"robosuite-{task}", run, same_expert=first, **settings)
        scenario = recorded_scenario(task, first, seed)
        recorded = dail.transfer(
            scenario, f"{run}-recorded", method="replay", alignment=run, **settings
        )
        scores = scripted["success"] | recorded["success"]
        for method, row in scores.items():
            pair = "two Pandas, at home" if method == "expert" else arm
            rows.append((task, pair, method, seed, row["rate"], row["arms_touch"]))
        print(*rows[-3:], sep="\n", file=sys.stderr)
    table = pd.DataFrame(rows, columns=["task", "arms", "method", "seed", "success", "touches"])
    groups = table.drop_duplicates().groupby(["task", "arms", "method"], sort=False)
    summary = groups.agg(
        mean=("success", "mean"), worst=("success", "min"), touches=("touches", "sum")
    )
    print(summary.reset_index().to_markdown(index=False, floatfmt=".2f"))


if __name__ == "__main__":
    tyro.cli(main, description=__doc__)
