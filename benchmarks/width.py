"""Time and peak memory against the width of the observation.

python benchmarks/width.py OUT [COLUMNS ...]

The planar pusher's observation is padded: a third of the new columns are white noise, a third
wander slowly, and a third are functions of the arm's pose, as a camera's features would be.
"""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

import gymnasium as gym
import numpy as np

from dail.core.locations import DATA
from dail.envs.making import Recipe

SCENARIO = """
[expert]
env = "dail/Push-v0"
kwargs = {{ links = 3 }}
effector = "observation[9:11]"
objects = ["observation[11:13]"]
policy = '{expert}'

[learner]
env = "width:WidePush-v0"
kwargs = {{ columns = {columns} }}
effector = "observation[6:8]"
objects = ["observation[8:10]"]
"""


class WidePush(gym.ObservationWrapper):
    """The two-link pusher, with `columns` observation columns in all."""

    metadata: dict = {}

    def __init__(self, columns: int) -> None:
        super().__init__(Recipe("dail/Push-v0").make())
        own = self.env.observation_space
        self.extra = columns - own["observation"].shape[0]
        self.mixing = np.random.default_rng(0).standard_normal((self.extra // 3, 4))
        self.slow, self.rng = np.zeros(self.extra // 3), np.random.default_rng(1)
        wide = gym.spaces.Box(-np.inf, np.inf, (columns,), np.float64)
        self.observation_space = gym.spaces.Dict({**own, "observation": wide})

    def observation(self, seen: dict) -> dict:
        self.slow = 0.98 * self.slow + 0.2 * self.rng.standard_normal(len(self.slow))
        noise = self.rng.standard_normal(self.extra - 2 * len(self.slow))
        features = np.tanh(self.mixing @ seen["observation"][:4])
        return seen | {"observation": np.hstack([seen["observation"], noise, self.slow, features])}


def measure(*arguments: object) -> str:
    """Seconds and peak memory of a command, as two cells of a table."""
    paths = os.pathsep.join(filter(None, [str(Path(__file__).parent), os.getenv("PYTHONPATH")]))
    started, command = time.monotonic(), [sys.executable, "-m", "dail", *map(str, arguments)]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    process = subprocess.Popen(command, env=os.environ | {"PYTHONPATH": paths}, **quiet)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"failed: {' '.join(command)}")
    return f"{time.monotonic() - started:.0f} s | {usage.ru_maxrss / 2**20:.2f} GB"


def run(out: Path, columns: int) -> None:
    """Print a table, with a row for each command."""
    scenario, folder = out / f"wide-{columns}.toml", out / f"transfer-{columns}"
    scenario.write_text(SCENARIO.format(expert=DATA / "experts" / "push-3", columns=columns))
    env = "width:WidePush-v0", "--kwargs", f"columns={columns}"
    commands = [
        ("check", scenario),
        ("describe", *env),
        ("transfer", scenario, "--method", "shadow", "--no-baselines", "--out", folder),
        ("collect", folder, "--episodes", 50, "--out", out / f"episodes-{columns}"),
        ("train", *env, "--steps", 4000, "--episodes", 10, "--out", out / f"train-{columns}"),
    ]
    print("| command | columns | seconds | peak GB |\n|---|---|---|---|")
    for command in commands:
        print(f"| {command[0]} | {columns} | {measure(*command)} |", flush=True)
    rate = json.loads((folder / "results.json").read_text())["success"]["shadow"]["rate"]
    print(f"shadow's success with {columns} columns: {rate:.3f}", flush=True)


if __name__ == "__main__":
    Path(sys.argv[1]).mkdir(parents=True)
    for each in map(int, sys.argv[2:] or (600, 6000)):
        run(Path(sys.argv[1]), each)
else:
    gym.register("WidePush-v0", WidePush, max_episode_steps=60)
