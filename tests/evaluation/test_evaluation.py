import numpy as np
import pytest

from dail.controllers.behaviours import Uniform
from dail.core.episodes import Episode
from dail.envs.making import Recipe
from dail.evaluation.scores import evaluate, score
from dail.sampling.sampler import Sampler


class Still:
    def start(self, count, rng):
        return lambda states: (np.zeros((count, 2), "f"),) * 2


def episode(*flags):
    actions = np.zeros((len(flags), 1))
    return Episode(
        np.zeros((len(flags) + 1, 1)), actions, actions, np.ones(len(flags)), np.array(flags)
    )


def test_last_step_and_any_step_rates_with_a_wilson_interval():
    row = score([episode(0, 0, 1)] * 8 + [episode(0, 1, 0), episode(0, 0, 0)])
    # Wilson's formula for 8 of 10, by hand.
    expected = {"rate": 0.8, "low": 0.4902, "high": 0.9433, "any_step_rate": 0.9}
    assert row == pytest.approx(expected | {"episodes": 10, "mean_return": 3}, abs=1e-4)


@pytest.mark.parametrize(("solved_share", "rate"), [(0.5, 0), (1.0, 1)])
def test_episodes_that_start_solved_count_only_if_all_do(solved_share, rate):
    sampler = Sampler.of(Recipe("robots:Point-v0", {"solved_share": solved_share}))
    row = evaluate(sampler, Still(), 40, np.random.default_rng(0))
    assert (row["rate"], row["episodes"]) == (rate, 40)


def test_a_plain_environment_has_a_return_and_no_rate():
    row = evaluate(Sampler.of(Recipe("CartPole-v1")), Uniform(1, 2), 50, np.random.default_rng(0))
    assert row["rate"] is None
    assert 15 < row["mean_return"] < 30
