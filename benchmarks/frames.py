"""Pushing on a learner with a flat, shuffled observation, in a frame that nobody declares.

python benchmarks/frames.py OUT [SEED ...]

Each seed draws its own turn, shift (up to 1 m) and column order.
"""

import sys
from pathlib import Path

import gymnasium as gym
import numpy as np
import pandas as pd

import dail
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
env = "frames:FlatPush-v0"
kwargs = {{ degrees = {degrees}, shift = {shift}, order = {order} }}
effector = "observation{effector}"
objects = ["observation{puck}"]
goal = "observation{goal}"
frame = "auto"
"""


def flat_push(degrees: float, shift: list[float], order: list[int]) -> gym.Env:
    """The two-link pusher in another world. Before shuffling: its 12 columns, then the goal."""
    world = {"world_degrees": degrees, "world_offset": shift, "planar_points": [(6, 7), (8, 9)]}
    return gym.wrappers.TransformObservation(
        Recipe("dail/Altered-v0", {"base": "dail/Push-v0"} | world).make(),
        lambda seen: np.append(seen["observation"], seen["desired_goal"])[order],
        gym.spaces.Box(-np.inf, np.inf, (len(order),), np.float64),
    )


def run(out: Path, seed: int) -> dict:
    """Transfer into the world that `seed` draws. Returns its row of the table."""
    rng = np.random.default_rng(seed)
    degrees, bearing = rng.uniform(-180, 180), rng.uniform(-np.pi, np.pi)
    shift = rng.uniform(0.5, 1) * np.array([np.cos(bearing), np.sin(bearing)])
    order = rng.permutation(14)
    place = np.argsort(order).tolist()
    columns = {"effector": place[6:8], "puck": place[8:10], "goal": place[12:]}
    world = {"degrees": round(degrees), "shift": shift.round(2).tolist(), "order": order.tolist()}
    scenario = out / f"flat-push-{seed}.toml"
    scenario.write_text(SCENARIO.format(expert=DATA / "experts" / "push-3", **world, **columns))
    results = dail.transfer(
        scenario, out / scenario.stem, method="shadow", seed=seed, episodes=200, baselines=False
    )
    rates = {name: row["rate"] for name, row in results["success"].items()}
    return {"seed": seed, "degrees": world["degrees"], "shift": world["shift"]} | rates


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    rows = [run(folder, int(each)) for each in sys.argv[2:] or range(5)]
    print(pd.DataFrame(rows).to_markdown(index=False, floatfmt=".3f"))
else:
    gym.register("FlatPush-v0", flat_push, max_episode_steps=60)
