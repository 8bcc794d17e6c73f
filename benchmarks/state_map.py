"""The L2 error of the state map against a known true map, beside a CCA baseline."""

from pathlib import Path

import numpy as np
import pandas as pd
import tyro
from scipy.spatial import KDTree
from sklearn.cross_decomposition import CCA

import dail
from dail.core.episodes import load_motion, transitions
from dail.envs.making import Recipe
from dail.policies.behaviours import Acting
from dail.sampling.sampler import Sampler
from dail.scenarios.file import load_scenario

SCENARIOS = sorted((Path(__file__).parent / "state_map").glob("*.toml"))
SIZE = 6  # cos, sin and velocity of two joints


def true_map(observations: np.ndarray, kwargs: dict) -> np.ndarray:
    if "order" in kwargs:
        return observations[:, np.argsort(kwargs["order"])] / kwargs["scales"]
    mapped = observations.copy()
    angle = np.arctan2(mapped[:, 2], mapped[:, 0]) + np.radians(kwargs["base_degrees"])
    mapped[:, 0], mapped[:, 2] = np.cos(angle), np.sin(angle)
    return mapped


def fit_cca(folder: Path) -> CCA:
    """CCA needs pairs: each learner episode gets the expert's with the nearest goal, by step."""
    expert, learner = (
        load_motion(folder / domain / "episodes-proxy.safetensors")
        for domain in ("expert", "learner")
    )
    goals = KDTree([episode.states[0, -2:] for episode in expert])
    partners = [expert[goals.query(episode.states[0, -2:])[1]] for episode in learner]
    pairs = [
        np.hstack([ours.states[:steps, :SIZE], theirs.states[:steps, :SIZE]])
        for ours, theirs in zip(learner, partners, strict=True)
        for steps in [min(len(ours), len(theirs))]
    ]
    return CCA(SIZE).fit(*np.hsplit(np.concatenate(pairs), 2))


def main(out: Path = Path("runs/state-map"), seeds: int = 3, first_seed: int = 0) -> None:
    rows = []
    for path in SCENARIOS:
        learner = load_scenario(path).learner
        for seed in range(first_seed, first_seed + seeds):
            folder = out / f"{path.stem}-seed{seed}"
            dail.transfer(path, folder, method=["gama", "anchored"], seed=seed, baselines=False)
            # Fresh states, from the moving part of the learner's own reaching.
            with Sampler.of(Recipe(learner.env, learner.kwargs)) as sampler:
                reaching = Acting(dail.load_policy(folder, "anchored").controller, noise=0.1)
                episodes = sampler.episodes(reaching, 200, np.random.default_rng(seed), 25)
            seen = transitions(episodes).state[:, :SIZE]
            truth = true_map(seen, learner.kwargs)
            spread = np.linalg.norm(truth - truth.mean(axis=0), axis=1).mean()
            maps = {
                m: dail.load_policy(folder, m).controller.state_map for m in ("gama", "anchored")
            }
            for name, state_map in (maps | {"CCA": fit_cca(folder).predict}).items():
                error = np.linalg.norm(state_map(seen) - truth, axis=1).mean()
                rows.append([path.stem, name, error, error / spread])
    table = pd.DataFrame(rows, columns=["pair", "map", "error", "share"])
    summary = table.groupby(["pair", "map"]).agg(
        l2_error=("error", "mean"), of_spread=("share", "mean"), worst_seed=("share", "max")
    )
    print(summary.reset_index().to_markdown(index=False, floatfmt=".3f"))


if __name__ == "__main__":
    tyro.cli(main, description=__doc__)
