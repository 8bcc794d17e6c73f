"""How much error in its hand's position does an expert put up with at home?"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from dail.controllers.behaviours import Acting, Decide
from dail.controllers.interface import Controller
from dail.core.episodes import Episode
from dail.sampling.sampler import Sampler

_SIZES = np.geomspace(0.02, 0.6, 10)  # of the spread of its hand, one for each episode
_PATIENCE = 1.5  # times its longest example


@dataclass(frozen=True)
class Misplaced:
    """The `policy`, on states to which this [state_dim] `error` is added."""

    policy: Controller
    error: np.ndarray

    def start(self, count: int, rng: np.random.Generator) -> Decide:
        """Begin `count` episodes."""
        decide = Acting(self.policy).start(count, rng)
        return lambda states: decide(states + self.error)


def tolerance(
    sampler: Sampler,
    policy: Controller,
    examples: Sequence[Episode],
    moves: np.ndarray,
    spread: float,
    rng: np.random.Generator,
) -> float | None:
    """The error at which it begins to fail, in its unit of length; None if it reports no success.

    Its hand is not where it thinks, by another distance and in a random direction in each episode.
    If it succeeds in k of them, the answer lies just beyond the k smallest distances.

    Args:
        moves: [position_dim, state_dim], what a step of its hand adds to a state.
        spread: How widely its hand ranges.
    """
    horizon = None
    if sampler.any_step:
        lengths = [len(each) for each in examples]  # one that failed has run to the time limit
        horizon = int(_PATIENCE * min(max(lengths), 2 * np.median(lengths)))
    ways = rng.standard_normal((len(_SIZES), len(moves)))
    ways *= spread * _SIZES[:, None] / np.linalg.norm(ways, axis=1, keepdims=True)
    wins = 0
    for error in (ways @ moves).astype(np.float32):
        [episode] = sampler.episodes(
            Misplaced(policy, error), 1, rng, horizon, until_success=sampler.any_step
        )
        if episode.successes is None:
            return None
        wins += bool(episode.successes[-1])
    return float(spread * _SIZES[0] * (_SIZES[1] / _SIZES[0]) ** (wins - 0.5))
