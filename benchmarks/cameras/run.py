"""Success from one colour camera, beside that from the true poses in the same scenes.

The case `stack` needs the robosuite extra. The policy is loaded and called as a user would.
"""

import json
import logging
from pathlib import Path

import gymnasium as gym
import pandas as pd
import tyro
from scenes import bench_of, write_scenario

import dail
from dail.envs.making import Recipe
from dail.robots.careful import CONTACT
from dail.runs.playback.subject import Subject

CASES = (
    *("so101-script", "so101-trained", "ur5e-script", "ur5e-trained"),
    *("ur5e-push", "ur5e-stack"),
)
HELD = 38  # steps: a second and a half


def robot_of(run: Path) -> gym.Env:
    """Its observations are the driver's own."""
    stored = Subject.of(run).recipe
    return Recipe(stored.name, stored.kwargs, stored.folder).make()


def play(run: Path, episodes: int) -> dict:
    """Drawing is slow, so an episode ends once success has lasted. Its last step counts."""
    policy = dail.load_policy(run)
    env = robot_of(run)
    outcomes, touches = [], 0
    for _ in range(episodes):
        observation, _ = env.reset()
        policy.reset()
        is_over = touched = False
        lasted = 0
        while not is_over and lasted < HELD:
            observation, _, _, is_over, info = env.step(list(policy(observation).values()))
            lasted = (lasted + 1) * info["is_success"]
            touched |= info[CONTACT]
        outcomes.append("done" if info["is_success"] else policy.fault or "failed")
        touches += touched
    env.close()
    return {
        "success": outcomes.count("done") / episodes,
        "touches": int(touches),
        "outcomes": outcomes,
    }


def transferred(case: str, source: str, seed: int, out: Path) -> Path:
    arm, expert = case.split("-")
    run = out / f"{case}-{source}-{seed}"
    if not (run / "results.json").exists():
        bench = bench_of(expert, seed, **({"cameras": []} if source == "true" else {}))
        file = write_scenario(run.with_suffix(".toml"), arm, expert, seed, bench)
        dail.transfer(file, run, seed=seed, episodes=10)
    return run


def measure(case: str, source: str, seed: int, episodes: int, out: Path) -> dict:
    run = transferred(case, source, seed, out)
    return {"case": case, "objects": source, "seed": seed} | play(run, episodes)


def main(
    out: Path,
    cases: tuple[str, ...] = CASES,
    sources: tuple[str, ...] = ("true", "camera"),
    seeds: tuple[int, ...] = (0, 1, 2),
    episodes: int = 30,
) -> None:
    out.mkdir(parents=True, exist_ok=True)
    logging.getLogger("dail").setLevel(logging.ERROR)
    rows = []
    for case in cases:
        for seed in seeds:
            for source in sources:
                file = out / f"{case}-{source}-{seed}.json"
                if not file.exists():
                    file.write_text(json.dumps(measure(case, source, seed, episodes, out)))
                rows.append(json.loads(file.read_text()))
    table = pd.DataFrame(rows).pivot(index=["case", "objects"], columns="seed", values="success")
    print(
        table.assign(mean=table.mean(axis=1)).reset_index().to_markdown(index=False, floatfmt=".2f")
    )


if __name__ == "__main__":
    tyro.cli(main, description=__doc__)
