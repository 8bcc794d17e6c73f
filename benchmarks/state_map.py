"""The L2 error of the state map against a known true map, beside a CCA baseline."""

from itertools import cycle, islice
from pathlib import Path

import numpy as np
import pandas as pd
import tyro
from scipy.spatial import KDTree
from sklearn.cross_decomposition import CCA

import dail
from dail.controllers.behaviours import Acting
from dail.core.episodes import Episode, load_motion, transitions
from dail.envs.making import Recipe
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


def fit_cca(expert: list[Episode], learner: list[Episode], theirs: int, ours: int) -> CCA:
    """From the learner's first `ours` columns to the expert's first `theirs`.

    CCA needs pairs, so each learner episode is laid step by step beside an expert's: the one with
    the nearest goal, or, where the states hold none, any.
    """
    partners = list(islice(cycle(expert), len(learner)))
    if learner[0].states.shape[1] > ours:
        goals = KDTree([episode.states[0, -2:] for episode in expert])
        partners = [expert[goals.query(episode.states[0, -2:])[1]] for episode in learner]
    pairs = [
        np.hstack([one.states[:steps, :ours], other.states[:steps, :theirs]])
        for one, other in zip(learner, partners, strict=True)
        for steps in [min(len(one), len(other))]
    ]
    return CCA(min(ours, theirs)).fit(*np.hsplit(np.concatenate(pairs), [ours]))


def map_error(mapped: np.ndarray, truth: np.ndarray) -> dict[str, float]:
    """The mean L2 error, and its share of the true states' mean distance from their mean."""
    error = float(np.linalg.norm(mapped - truth, axis=1).mean())
    spread = float(np.linalg.norm(truth - truth.mean(axis=0), axis=1).mean())
    return {"error": error, "share": error / spread}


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
            maps = {
                m: dail.load_policy(folder, m).controller.inner.state_map
                for m in ("gama", "anchored")
            }
            proxy = [
                load_motion(folder / d / "episodes-proxy.safetensors")
                for d in ("expert", "learner")
            ]
            for name, state_map in (maps | {"CCA": fit_cca(*proxy, SIZE, SIZE).predict}).items():
                rows.append({"pair": path.stem, "map": name} | map_error(state_map(seen), truth))
    table = pd.DataFrame(rows)
    summary = table.groupby(["pair", "map"]).agg(
        l2_error=("error", "mean"), of_spread=("share", "mean"), worst_seed=("share", "max")
    )
    print(summary.reset_index().to_markdown(index=False, floatfmt=".3f"))


if __name__ == "__main__":
    tyro.cli(main, description=__doc__)
