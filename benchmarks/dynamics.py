"""`grounded` on Gymnasium's walkers, with agents of RL Baselines3 Zoo.

python benchmarks/dynamics.py ZOO --changes doubled mixed light --out runs/dynamics
python benchmarks/dynamics.py ZOO --changes heavy --steps 100000 --control --out runs/dynamics

ZOO holds ALGO-ROBOT-v3.zip for each robot. A cell is the return as a share of the expert's at
home: the mean over seeds, and the worst seed. Finished runs are kept.
"""

import sys
from itertools import product
from pathlib import Path

import pandas as pd
import tomlkit
import tyro

import dail

CHANGES = {
    "doubled": {"gears": 2},
    "mixed": {"gears": [2, -1.3, 1.5]},
    "light": {"mass": 0.5},
    "heavy": {"mass": 1.5},
    "armature": {"armature": 3},
    "slippery": {"friction": 0.5},
}


def write_scenario(robot: str, change: str, zoo: Path, out: Path) -> Path:
    (agent,) = zoo.resolve().glob(f"*-{robot}-v3.zip")
    altered = {"base": f"{robot}-v5", **CHANGES[change]}
    tables = {
        "expert": {"env": f"{robot}-v5", "policy": str(agent)},
        "learner": {"env": "dail/AlteredBody-v0", "kwargs": altered},
    }
    (path := out / f"{robot}-{change}.toml").write_text(tomlkit.dumps(tables))
    return path


def main(
    zoo: tyro.conf.Positional[Path],
    changes: list[str],
    out: Path,
    robots: tuple[str, ...] = ("HalfCheetah", "Hopper", "Walker2d"),
    seeds: tuple[int, ...] = (0, 1, 2, 3, 4),
    steps: int = 30_000,
    episodes: int = 16,
    control: bool = False,
) -> None:
    """With `control`, fine-tuning also runs with a constant reward."""
    out.mkdir(parents=True, exist_ok=True)
    rows = []
    for seed, robot, reward in product(seeds, robots, ["discriminator"] + ["constant"] * control):
        name = "grounded" if reward == "discriminator" else "constant reward"
        for change in changes:
            folder = out / f"{robot}-{change}-{reward}-seed{seed}"
            earlier = [each.parent for each in out.glob(f"{robot}-*-seed{seed}/results.json")]
            results = dail.transfer(
                write_scenario(robot, change, zoo, out),
                folder,
                same_expert=min(earlier, default=None),
                seed=seed,
                episodes=episodes,
                learner_steps=steps,
                only_baselines=["unaligned"],
                grounded={"finetune": {"reward": reward}},
            )
            scores = results["success"]
            cost = results["learner_steps"], results["seconds"]
            for row, method in (("unaligned", "unaligned"), (name, "grounded")):
                rows.append((robot, change, row, scores[method]["of_expert"], *cost))
            print(folder.name, rows[-1][3:], file=sys.stderr)
    table = pd.DataFrame(rows, columns=["robot", "change", "row", "share", "steps", "seconds"])
    cells = table.pivot_table(
        "share", ["robot", "change"], "row", lambda x: f"{x.mean():.2f} ({x.min():.2f})", sort=False
    )
    most = table.groupby(["robot", "change"])[["steps", "seconds"]].max().add_prefix("most ")
    print(cells.join(most).reset_index().to_markdown(index=False))


if __name__ == "__main__":
    tyro.cli(main)
