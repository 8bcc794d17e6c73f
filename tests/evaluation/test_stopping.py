from collections import Counter
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.stats import binom, binomtest

from dail.evaluation.scores import wilson_interval
from dail.evaluation.stopping import BATCH, is_settled, unbiased_rate, until_settled


def endings(rate):
    """The chance of each (wins, batches) at which scoring up to 200 episodes ends."""
    going, ended = {0: 1.0}, {}
    chances = binom.pmf(range(BATCH + 1), BATCH, rate)
    for batches in range(1, 6):
        reached = Counter()
        for wins, chance in going.items():
            reached.update({wins + more: chance * each for more, each in enumerate(chances)})
        going = {
            w: c for w, c in reached.items() if batches < 5 and not is_settled(w, 40 * batches)
        }
        ended |= {(wins, batches): c for wins, c in reached.items() if wins not in going}
    return ended


@pytest.mark.parametrize("rate", [0.02, 0.5, 0.85, 0.93, 0.98])
def test_the_mean_over_all_endings_is_the_true_rate(rate):
    ended = {key: chance for key, chance in endings(rate).items() if chance > 1e-12}
    mean = sum(c * unbiased_rate(wins, [BATCH] * batches) for (wins, batches), c in ended.items())
    assert mean == pytest.approx(rate, abs=1e-9)
    bounds = {key: wilson_interval(key[0], BATCH * key[1]) for key in ended}
    assert sum(ended[key] for key, (low, high) in bounds.items() if low <= rate <= high) > 0.92


def test_wins_over_episodes_would_be_too_high():
    assert sum(c * wins / (40 * batches) for (wins, batches), c in endings(0.95).items()) > 0.953


@pytest.mark.parametrize("wins", [0, 7, 40])
def test_the_interval_is_scipys(wins):
    assert wilson_interval(wins, 40) == pytest.approx(
        binomtest(wins, 40).proportion_ci(0.95, "wilson")
    )


@pytest.mark.parametrize(
    ("pattern", "count", "rate"),
    [([True], 40, 1), ([False], 40, 0), ([True, False], 200, 0.5), ([None], 200, None)],
)
def test_it_stops_only_on_a_clear_rate(pattern, count, rate):
    episodes = [SimpleNamespace(successes=e if e is None else np.array([e])) for e in pattern]
    found, row = until_settled(lambda more: (episodes * more)[:more], 200)
    assert (len(found), row.get("rate")) == (count, pytest.approx(rate))
