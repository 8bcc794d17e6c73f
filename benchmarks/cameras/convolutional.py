"""A convolutional expert for Fetch's reaching, which finds its goal in an image, on a UR5e.

It is trained here, by cloning a proportional controller. Without a screen, set MUJOCO_GL=egl.
"""

import logging
import shutil
import sys
from pathlib import Path

import gymnasium as gym
import numpy as np
import pandas as pd
import tomlkit
import tyro
from scenes import ARMS

import dail

HERE = Path(__file__).parent
SCENES, STEPS, EPOCHS = 1200, 3, 30


def train(folder: Path) -> None:
    from seeing_fetch import WEIGHTS, network

    env = gym.make("SeeingFetchReach-v0")
    rng = np.random.default_rng(0)
    rows = []
    for scene in range(SCENES):
        seen, _ = env.reset(seed=10**6 + scene)
        for _ in range(STEPS):
            way = seen["desired_goal"] - seen["achieved_goal"]
            rows.append((seen["pixels"], seen["achieved_goal"], 10 * way))
            action = np.append(15 * way + rng.normal(0, 0.3, 3), 0)
            for _ in range(2):
                seen = env.step(action.clip(-1, 1))[0]
    images, hands, ways = map(np.array, zip(*rows, strict=True))
    model = network()
    model.fit([images, hands], ways, batch_size=32, epochs=EPOCHS, verbose=0)
    model.save_weights(folder / WEIGHTS)


def main(out: Path, seeds: tuple[int, ...] = (0, 1, 2), episodes: int = 30) -> None:
    out.mkdir(parents=True, exist_ok=True)
    logging.getLogger("dail").setLevel(logging.ERROR)
    shutil.copy(HERE / "seeing_fetch.py", out)
    sys.path.insert(0, str(out))
    if not list(out.glob("*.h5")):
        train(out)
    arm = ARMS["ur5e"]
    scenario = {
        "expert": {"env": "seeing_fetch:SeeingFetchReach-v0", "policy": "seeing_fetch:reach"},
        "learner": {
            "mjcf": arm["model"],
            "hand": arm["hand"],
            "effector": "base_mount",
            "frame": "auto",
        },
    }
    (out / "reach.toml").write_text(tomlkit.dumps(scenario))
    rows = []
    for seed in seeds:
        found = dail.transfer(
            out / "reach.toml", out / f"reach-{seed}", seed=seed, episodes=episodes, baselines=False
        )
        rates = {name: found["success"][name]["rate"] for name in ("expert", found["chosen"])}
        rows.append({"seed": seed} | rates)
    print(pd.DataFrame(rows).set_index("seed").to_markdown(floatfmt=".2f"))


if __name__ == "__main__":
    tyro.cli(main, description=__doc__)
