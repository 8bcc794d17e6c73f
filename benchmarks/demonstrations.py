"""`replay` from a few shaky demonstrations, on new scenes and another arm.

python benchmarks/demonstrations.py robosuite-lift --tasks lift stack square --out runs/shown
python benchmarks/demonstrations.py metaworld-sawyer --tasks pick-place --counts 1 3 10 50 \\
    --method replay shadow --plot demonstrations.png --out runs/shown

A suite's script stands in for a person: see `Shaky`. Its successful episodes are recorded with
sensor noise, and the transfer is given nothing else of it. A seed has one alignment for all tasks.
"""

import sys
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
import tomlkit
import tyro

import dail
from dail.controllers.behaviours import Decide
from dail.controllers.interface import Controller
from dail.core.seeding import stream
from dail.core.storage import new_folder
from dail.datasets import minari
from dail.experts.loading import named_policy
from dail.scenarios.domains import open_domains
from dail.scenarios.file import load_scenario

TREMOR = 0.08  # of a full action; it lasts about three steps
PAUSE_CHANCE, PAUSE_STEPS = 0.03, (4, 16)
SENSOR_NOISE = 0.0005  # metres, on the hand and the objects
LINGER = 10  # successful steps before the recording stops


@dataclass(frozen=True)
class Shaky:
    """A script whose hand trembles, and now and then stops. The last action is the gripper's."""

    script: Controller

    def start(self, count: int, rng: np.random.Generator) -> Decide:
        memory, tremor, pause = self.script.memory(count), 0.0, np.zeros((count, 1))
        last = None

        def decide(states: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            nonlocal memory, tremor, pause, last
            action, memory = self.script.act(states, memory)
            begins = rng.integers(*PAUSE_STEPS, (count, 1)) * (
                rng.random((count, 1)) < PAUSE_CHANCE
            )
            pause = np.where(pause > 0, pause - 1, begins)
            tremor = 0.7 * tremor + 0.7 * TREMOR * rng.standard_normal(action[:, :-1].shape)
            grip = action[:, -1:] if last is None else np.where(pause > 0, last, action[:, -1:])
            action, last = np.hstack([action[:, :-1] * (pause == 0) + tremor, grip]), grip
            return (action.clip(-1, 1).astype("f"),) * 2

        return decide


def record(name: str, task: str, count: int, seed: int, out: Path) -> None:
    scenario, rng, kept = load_scenario(name, task), stream(seed, "demonstrations"), []
    with open_domains(scenario, copies=1) as (expert, _):
        person, layout = Shaky(named_policy(scenario, expert)), expert.layout
        places = [*layout.hand.position, *(c for each in layout.object_columns for c in each)]
        while len(kept) < count:
            (episode,) = expert.live.episodes(person, 1, rng, until_success=LINGER)
            states = episode.states.copy()
            noise = rng.normal(0, SENSOR_NOISE, states[:, places].shape)
            states[:, places] += noise * (states[:, places] != 0)  # padding stays
            kept += [replace(episode, states=states)] * bool(episode.successes[-1])
        with new_folder(out) as scratch:
            minari.write(scratch, out.name, expert.live.robot.env, expert.spec, kept)


def main(
    scenario: tyro.conf.Positional[str],
    tasks: list[str],
    out: Path,
    counts: tuple[int, ...] = (10,),
    seeds: tuple[int, ...] = (0, 1, 2),
    method: tuple[str, ...] = ("replay",),
    episodes: int = 50,
    plot: Path | None = None,
) -> None:
    live, rows = load_scenario(scenario), []
    for seed in seeds:
        first = None
        for task, count in (
            (task, count) for task in tasks for count in sorted(counts, key=lambda n: n != 10)
        ):
            name = f"{live.expert.suite}-{task}-{count}-seed{seed}"
            if not (out / f"{name}-v0").exists():
                record(scenario, task, count, seed, out / f"{name}-v0")
            tables = {
                "task": task,
                "expert": {"suite": live.expert.suite, "recordings": [f"{name}-v0"]},
                "learner": {"suite": live.learner.suite, "arm": live.learner.arm},
            }
            (out / f"{name}.toml").write_text(tomlkit.dumps(tables))
            settings = {"seed": seed, "episodes": episodes, "copies": 1, "baselines": False}
            results = dail.transfer(
                out / f"{name}.toml", out / name, method=method, alignment=first, **settings
            )
            first = first or out / name
            rates = {each: results["success"].get(each, {}).get("rate") for each in method}
            print(name, rates, results["diagnosis"]["methods"]["replay"], file=sys.stderr)
            rows += [(task, count, seed, each, rate) for each, rate in rates.items()]
    table = pd.DataFrame(rows, columns=["task", "demonstrations", "seed", "method", "success"])
    summary = table.pivot_table(
        "success", ["method", "demonstrations", "task"], "seed", margins=True
    )
    print(summary.reset_index().to_markdown(index=False, floatfmt=".3f"))
    if plot:
        means = table.pivot_table("success", "demonstrations", "method")
        means = means.rename(columns={"shadow": "shadow, from a clone"})
        axes = means.plot(
            marker="o", logx=True, ylim=(-0.02, 1.02), ylabel="success", figsize=(5, 3.2)
        )
        axes.legend(loc="center left")
        axes.set_xticks(counts, map(str, counts))
        axes.figure.savefig(plot, dpi=100, bbox_inches="tight")


if __name__ == "__main__":
    tyro.cli(main)
