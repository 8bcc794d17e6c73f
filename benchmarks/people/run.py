"""`replay` from people's recordings as they are shipped, on another arm under joint control.

python benchmarks/people/run.py --pusht pusht_cchi_v7_replay.zarr --out runs/people

robosuite's recordings come from its old releases, which pip fetches. Push-T's are in Diffusion
Policy's pusht.zip. Finished runs are kept. A seed has one alignment for all of the UR5e's tasks.
"""

import json
import shutil
import subprocess
import sys
import zipfile
from itertools import product
from pathlib import Path

import insertion
import mujoco
import numpy as np
import pandas as pd
import tomlkit
import tyro

import dail
from dail.core.storage import write_bytes
from dail.scenarios.file import load_scenario
from dail.scenarios.recipes import recipe_of

HERE = Path(__file__).resolve().parent
INSIDE = "robosuite/models/assets/demonstrations/"
TASKS = ("stack", "lift", "square", "push-t", "insertion", "insertion-idle", "insertion-failed")
TASKS += ("lift-sawyer", "stack-sawyer")
KNOCK = 0.05  # metres
FIRST_SCENE = 10**6  # of this script's own episodes


def fetch(version: str, out: Path) -> None:
    if not (folder := out / f"robosuite-{version}").exists():
        pip = [sys.executable, "-m", "pip", "download", "--quiet", "--no-deps", "--dest", out]
        subprocess.run([*pip, f"robosuite=={version}"], check=True)
        with zipfile.ZipFile(next(out.glob(f"robosuite-{version}-*.whl"))) as wheel:
            wheel.extractall(out / version, [n for n in wheel.namelist() if n.startswith(INSIDE)])
        (out / version / INSIDE).rename(folder)


def scenario_of(task: str, seed: int, out: Path, pusht: Path | None) -> Path:
    is_scripted = task.startswith("insertion")
    text = (HERE / f"{'insertion' if is_scripted else task}.toml").read_text()
    for version in ("0.3.0", "1.0.1", "1.4.1"):
        if f"robosuite-{version}" in text:
            fetch(version, out)
    tables = tomlkit.parse(text)
    if task == "push-t":
        tables["expert"]["recordings"] = [str(pusht.resolve())]
    if is_scripted:
        task, bad = f"{task}-{seed}", task.partition("-")[2] or None
        insertion.record(out / f"{task}.csv", seed, bad)
        tables["expert"]["recordings"] = [f"{task}.csv"]
    (out / f"{task}.toml").write_text(tomlkit.dumps(tables))
    return out / f"{task}.toml"


def knock(env, rng: np.random.Generator) -> None:
    """Shift the first object, held or not, to a side where there is room for it."""
    model, data = env.unwrapped.model, env.unwrapped.data
    joint = np.flatnonzero(model.jnt_type == mujoco.mjtJoint.mjJNT_FREE)[0]
    place = data.qpos[model.jnt_qposadr[joint] :][:2]
    before = place.copy()
    for angle in rng.uniform(0, 2 * np.pi, 20):
        place[:] = before + KNOCK * np.array([np.cos(angle), np.sin(angle)])
        mujoco.mj_forward(model, data)
        touches = (model.geom_bodyid[data.contact.geom] == model.jnt_bodyid[joint]).any(axis=1)
        if data.contact.dist[touches].min(initial=0) > -0.002:
            return


def attempt(env, policy, seed: int, knock_at: int = -1) -> list[dict]:
    """The `info` of each step, until the first success."""
    observation, infos = env.reset(seed=seed)[0], []
    policy.reset()
    for step in range(env.spec.max_episode_steps):
        if step == knock_at:
            knock(env, np.random.default_rng(seed))
        observation, *_, info = env.step(policy(observation))
        infos.append(info)
        if info.get("success") or info.get("is_success"):
            break
    return infos


def further_figures(task: str, scenario: Path, run: Path, seed: int, episodes: int) -> dict:
    """Push-T's own score; and Lift and Stack with a knock in the task's middle three fifths."""
    if task not in ("push-t", "lift", "stack"):
        return {}
    if not (path := run.with_suffix(".json")).exists():
        loaded = load_scenario(scenario)
        env = recipe_of(loaded.learner, loaded, None, False)[0].make()
        policy = dail.load_policy(run)
        scenes = range(FIRST_SCENE + seed * episodes, FIRST_SCENE + (seed + 1) * episodes)
        if task == "push-t":
            best = [max(info["coverage"] for info in attempt(env, policy, n)) for n in scenes]
            figures = {"push-t, best coverage": np.mean(best)}
        else:
            usual = np.median([len(attempt(env, policy, n)) for n in scenes[:3]])
            steps = np.random.default_rng(seed).integers(0.2 * usual, 0.8 * usual, episodes)
            ends = [attempt(env, policy, *each)[-1] for each in zip(scenes, steps, strict=True)]
            figures = {f"{task}, knocked": np.mean([each["success"] for each in ends])}
        write_bytes(path, json.dumps(figures).encode())
    return json.loads(path.read_text())


def main(
    out: Path,
    pusht: Path | None = None,
    tasks: tuple[str, ...] = TASKS,
    seeds: tuple[int, ...] = (0, 1, 2),
    episodes: int = 30,
) -> None:
    """Without `pusht`, Push-T is left out."""
    out.mkdir(parents=True, exist_ok=True)
    for module in ("insertion.py", "push_t_arm.py"):
        shutil.copy(HERE / module, out)
    rows = []
    for seed, task in product(seeds, [each for each in tasks if pusht or each != "push-t"]):
        scenario, run = scenario_of(task, seed, out, pusht), out / f"{task}-seed{seed}"
        first = out / f"stack-seed{seed}"
        in_suite = load_scenario(scenario).learner.suite
        settings = {"seed": seed, "episodes": episodes, "baselines": False}
        settings |= {"copies": 1} if in_suite else {}  # each takes seconds to make
        alignment = first if in_suite and run != first and first.exists() else None
        results = dail.transfer(scenario, run, method="replay", alignment=alignment, **settings)
        figures = {task: results["success"]["replay"]["rate"]}
        figures |= further_figures(task, scenario, run, seed, episodes)
        print(run.name, figures, results["diagnosis"].get("warnings"), file=sys.stderr)
        rows += [(name, seed, value) for name, value in figures.items()]
    table = pd.DataFrame(rows, columns=["task", "seed", "score"])
    table = table.pivot_table("score", "task", "seed", sort=False).add_prefix("seed ")
    print(table.assign(mean=table.mean(axis=1)).to_markdown(floatfmt=".3f"))


if __name__ == "__main__":
    tyro.cli(main)
