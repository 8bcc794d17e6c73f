"""dail's reading of Stable-Baselines3 agents, against that library's own deterministic actions.

python benchmarks/zoo.py FOLDER

FOLDER holds agents of RL Baselines3 Zoo: ALGO-ENV-vN.zip, and any ALGO-ENV-vN.vecnormalize.pkl.
It needs the sb3 extra, and `gym` and `shimmy` for Stable-Baselines3 to open files this old.
Unlike dail, that library runs the code in them: use only ones that you trust.
"""

import pickle
import sys
from pathlib import Path

import numpy as np
import sb3_contrib
import stable_baselines3
from sb3_contrib.common.wrappers import TimeFeatureWrapper

import dail
from dail.envs.making import Recipe

# Gymnasium's environments with the observations of Gym's old ones. The others are at v5.
RECIPES = {
    "Pendulum": Recipe("Pendulum-v1"),
    "FetchReach": Recipe("FetchReach-v4"),
    "Ant": Recipe("Ant-v4", {"use_contact_forces": True}),
}
UNUSED = {"learning_rate": 0.0, "lr_schedule": None, "clip_range": 0.0, "buffer_size": 100}


def largest_difference(path: Path) -> float:
    """In any action column, over the first 200 steps of an episode."""
    algo, name, _ = path.stem.split("-")
    kind = getattr(stable_baselines3, algo.upper(), None) or getattr(sb3_contrib, algo.upper())
    recipe, moments = RECIPES.get(name, Recipe(f"{name}-v5")), path.with_suffix(".vecnormalize.pkl")
    ours = dail.load_expert(path, recipe.name, moments if moments.exists() else None, recipe.kwargs)
    bare, wrapped = recipe.make(), recipe.make()
    if name.startswith("Fetch"):  # as the zoo trained it; dail adds that column by itself
        wrapped = TimeFeatureWrapper(wrapped)
    spaces = {"observation_space": wrapped.observation_space, "action_space": wrapped.action_space}
    replaced = UNUSED | spaces | {"replay_buffer_class": None, "replay_buffer_kwargs": {}}
    theirs = kind.load(path, custom_objects=replaced)
    normalise = None
    if moments.exists():
        normalizer = pickle.loads(moments.read_bytes())
        vars(normalizer).setdefault(
            "norm_obs_keys", list(getattr(wrapped.observation_space, "spaces", ()))
        )
        normalizer.observation_space, normalise = (
            wrapped.observation_space,
            normalizer.normalize_obs,
        )

    seen, largest = [env.reset(seed=0)[0] for env in (bare, wrapped)], 0.0
    for _ in range(min(200, ours.spec.horizon)):
        action = theirs.predict(normalise(seen[1]) if normalise else seen[1], deterministic=True)[0]
        largest = max(largest, float(np.abs(ours(seen[0]) - action).max()))
        seen = [env.step(action)[0] for env in (bare, wrapped)]
    return largest


if __name__ == "__main__":
    for agent in sorted(Path(sys.argv[1]).glob("*.zip")):
        print(f"{agent.stem:<22}{largest_difference(agent):.1e}")
