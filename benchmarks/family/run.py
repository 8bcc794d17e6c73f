"""Meta-World's scripts on arms that reach dail as plain environments, with no joint named."""

from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from pathlib import Path

import mujoco
import numpy as np
import pandas as pd
import tomlkit
import tyro
from family_env import ArmEnv, benchmark
from members import member
from metaworld.env_dict import MT10_V3
from metaworld.policies import ENV_POLICY_MAP

import dail

TASKS = (*(each.removesuffix("-v3") for each in MT10_V3), "assembly", "hammer", "bin-picking")
FIRST = "pick-place"  # the task in whose scene an arm is aligned
SCENES = 10
_NEAR, _UPRIGHT = 0.01, 0.1  # metres and radians


@cache
def script_paths(task: str, seed: int) -> list[np.ndarray]:
    """The hand's path in each scene at home, until the script succeeds or its time is over."""
    drawn = benchmark(task, seed)
    env, script = drawn.train_classes[f"{task}-v3"](), ENV_POLICY_MAP[f"{task}-v3"]()
    paths = []
    for scene in drawn.train_tasks[:SCENES]:
        env.set_task(scene)
        states, is_over = [env.reset()[0]], False
        while not is_over:
            state, _, _, is_over, info = env.step(script.get_action(states[-1].copy()).clip(-1, 1))
            states.append(state)
            is_over |= bool(info["success"])
        paths.append(np.array(states)[::-4, :3][::-1])
    return paths


def reachable(arm: int, task: str, seed: int) -> list[int]:
    """The scenes in which the arm's true kinematics can take an upright hand along that path."""
    env = ArmEnv(arm, task, seed)
    env.reset(seed=0)

    def reaches(place: np.ndarray) -> bool:
        for _ in range(40):
            mujoco.mj_kinematics(env.model, env.data)
            mujoco.mj_comPos(env.model, env.data)
            way = place - env.data.body("hand").xpos
            if np.linalg.norm(way) < _NEAR and np.linalg.norm(env.tilt()) < _UPRIGHT:
                return True
            env.data.qpos[env.dofs] += env.joint_step(way.clip(-0.02, 0.02))
        return False

    found = []
    for index, path in enumerate(script_paths(task, seed)):
        env.data.qpos[env.dofs] = env.rest
        found += [index] * all(map(reaches, path))
    return found


def scenario(arm: int, task: str, seed: int, scenes: list[int]) -> dict:
    """What a user would write: the hand, its fingers, the objects and the goal."""
    own = member(arm)
    before = list(own.sizes.values())[: own.blocks.index("scene")]
    key, first = ("observation", sum(before)) if own.is_flat else ("scene", 0)

    def columns(start: int, size: int = 3) -> str:
        return f"{key}[{first + start}:{first + start + size}]"

    learner = {
        "env": "family_env:Arm-v0",
        "kwargs": {"arm": arm, "task": task, "seed": seed, "scenes": scenes}
        | {"max_episode_steps": 500 // own.repeat},
        "effector": {"position": columns(0), "offset": [0, 0, -0.045]},
        "gripper": {"columns": columns(3, 1), "closed": 0.3, "open": 1.0, "width": 0.07},
        "objects": [columns(4), columns(11)],
        "goal": columns(36),
        "success": "any_step",
    }
    if own.control == "radians":  # dail limits such an arm, and its owner knows the table's height
        learner["limits"] = {"floor": 0.0}
        if own.is_flat:  # limits then need to be told where the joints are
            start = sum(list(own.sizes.values())[: own.blocks.index("q")])
            learner["joints"] = f"observation[{start}:{start + own.sizes['q']}]"
    return {"version": 1, "task": task, "expert": {"suite": "metaworld"}, "learner": learner}


def measure(out: Path, seed: int, episodes: int, arms: tuple[int, ...], task: str) -> list[dict]:
    rows = []
    for arm in arms:
        run, first = (out / f"arm{arm}-{each}-seed{seed}" for each in (task, FIRST))
        scenes = reachable(arm, task, seed)
        file = run.with_suffix(".toml")
        file.write_text(tomlkit.dumps(scenario(arm, task, seed, scenes or [*range(SCENES)])))
        results = dail.transfer(
            file,
            run,
            seed=seed,
            method=["direct"],
            episodes=episodes,
            only_baselines=["ik"],
            alignment=None if task == FIRST else first,
            same_expert=None if arm == arms[0] else out / f"arm{arms[0]}-{task}-seed{seed}",
        )
        rows.append(
            {"arm": arm, "task": task, "scenes": len(scenes)}
            | {name: results["success"][name]["rate"] for name in ("direct", "ik")}
            | {"steps": results["learner_steps"], "seconds": results["seconds"]}
        )
    return rows


def main(
    out: Path,
    arms: tuple[int, ...] = tuple(range(10)),
    tasks: tuple[str, ...] = TASKS,
    seed: int = 0,
    episodes: int = 10,
) -> None:
    out.mkdir(parents=True, exist_ok=True)
    job = partial(measure, out, seed, episodes)
    others = [each for each in tasks if each != FIRST]
    with ProcessPoolExecutor() as pool:
        found = list(pool.map(job, [(arm,) for arm in arms], [FIRST] * len(arms)))
        found += pool.map(job, [arms] * len(others), others)
    rows = pd.DataFrame([row for each in found for row in each])
    counted = rows[rows["scenes"] > 0]
    print(counted.pivot_table("direct", "task", "arm").to_markdown(floatfmt=".1f"), end="\n\n")
    ways = {"task": "count", "scenes": "sum", "direct": "mean", "ik": "mean", "steps": "max"}
    table = counted.groupby("arm").agg(ways)
    for name in ("sag", "delay", "repeat", "control", "name"):
        table.insert(0, name, [getattr(member(arm), name) for arm in table.index])
    table.insert(1, "joints", [len(member(arm).body.links) for arm in table.index])
    print(table.to_markdown(floatfmt=".2f"), end="\n\n")
    print(f"mean: direct {table['direct'].mean():.3f}, ik {table['ik'].mean():.3f}")
    print(f"a further skill: at most {rows[rows['task'] != FIRST]['seconds'].max():.1f} s")


if __name__ == "__main__":
    tyro.cli(main, description=__doc__)
