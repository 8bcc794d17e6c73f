"""Scoring in batches until a success rate is known well enough, without biasing that rate.

A rule that stops after a run of luck makes wins over episodes too extreme. The first batch's rate
is unbiased, and so is its mean over all the ways of arriving where the scoring stopped (Girshick,
Mosteller and Savage 1946). That mean is the rate which is reported.
"""

from collections.abc import Callable, Sequence

import numpy as np
from scipy.special import comb

from dail.core.episodes import Episode
from dail.evaluation.scores import wilson_interval

BATCH = 40  # episodes; the fewest with which a perfect row is settled
MARGIN = 0.05  # half the width of a settled 95% interval


def is_settled(wins: int | np.ndarray, episodes: int) -> np.ndarray:
    """Whether scoring stops here."""
    low, high = wilson_interval(wins, episodes)
    return high - low <= 2 * MARGIN


def unbiased_rate(wins: int, batches: Sequence[int]) -> float:
    """For scoring that ended with these `wins` in all, after `batches` of these sizes."""
    ways = comb(batches[0], np.arange(batches[0] + 1))  # to each number of wins
    first_rates = ways * np.linspace(0, 1, len(ways))  # summed over those ways
    for size in batches[1:]:
        goes_on = ~is_settled(np.arange(len(ways)), len(ways) - 1)
        further = comb(size, np.arange(size + 1))
        ways, first_rates = (np.convolve(each * goes_on, further) for each in (ways, first_rates))
    return float(first_rates[wins] / ways[wins])


def until_settled(
    collect: Callable[[int], list[Episode]], most: int
) -> tuple[list[Episode], dict[str, float]]:
    """Up to `most` episodes, and the figures that replace theirs in `score`'s row.

    Args:
        collect: Gives that many further episodes; or fewer, if most start solved.
    """
    episodes: list[Episode] = []
    batches, wins, settled = [], 0, False
    for begun in range(0, most, BATCH):
        batch = collect(min(BATCH, most - begun))
        episodes += batch
        batches += [len(batch)] * bool(batch)
        judged = [each.successes for each in episodes if each.successes is not None]
        wins = sum(bool(each[-1]) for each in judged)
        if settled := bool(judged and is_settled(wins, len(episodes))):
            break
    if not judged:
        return episodes, {}
    rate = unbiased_rate(wins, batches)
    earlier = sum(each.any() and not each[-1] for each in judged) / len(episodes)
    return episodes, {"rate": rate, "any_step_rate": min(rate + earlier, 1.0), "settled": settled}
