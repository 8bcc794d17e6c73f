import multiprocessing

import numpy as np
import pytest

from dail.controllers.behaviours import Play, Uniform
from dail.core.episodes import count_steps
from dail.core.errors import RunError
from dail.envs.making import Recipe, is_simulation
from dail.sampling.sampler import Sampler


def rng():
    return np.random.default_rng(0)


def test_reused_arrays_are_copied_and_key_order_does_not_matter():
    (episode,) = Sampler.of(Recipe("robots:Point-v0")).episodes(Play(2), 1, rng())
    np.testing.assert_allclose(
        np.diff(episode.states[:, :2], axis=0), 0.2 * episode.actions, atol=1e-6
    )
    np.testing.assert_array_equal(episode.states[:, :2], episode.states[:, 2:4])
    assert not np.diff(episode.states[:, 4:], axis=0).any()
    assert (len(episode), episode.terminated) == (20, False)


def test_no_transition_spans_two_episodes():
    sampler = Sampler.of(Recipe("robots:Point-v0", {"terminates": True, "key": "success"}))
    episodes = sampler.episodes(Play(2), 100, rng())
    assert 0 < sum(episode.terminated for episode in episodes) < 100
    for episode in episodes:
        assert episode.terminated == episode.successes[-1] == episode.successes.any()
        assert np.abs(np.diff(episode.states[:, :2], axis=0)).max() <= 0.2001


@pytest.mark.parametrize("steps", [1, 499, 1234])
def test_a_step_budget_is_met_exactly(steps):
    episodes = Sampler.of(Recipe("CartPole-v1")).steps(Uniform(1, 2), steps, rng())
    assert count_steps(episodes) == steps


def test_workers_collect_what_one_process_does_and_then_end():
    results = []
    for workers in (1, 2):
        with Sampler.of(Recipe("robots:Point-v0"), workers=workers) as sampler:
            results.append([each.states for each in sampler.episodes(Play(2), 21, rng())])
    np.testing.assert_array_equal(*results)
    assert not multiprocessing.active_children()


def test_a_dead_worker_is_an_error():
    with (
        Sampler.of(Recipe("robots:Point-v0", {"dies": True}), workers=2) as sampler,
        pytest.raises(RunError, match="died"),
    ):
        sampler.episodes(Play(2), 4, rng())
    assert not multiprocessing.active_children()


@pytest.mark.parametrize(
    ("name", "kwargs", "known"),
    [
        ("FetchReach-v4", {}, True),
        ("dail/AlteredBody-v0", {"base": "Hopper-v5"}, True),
        ("robots:Point-v0", {}, False),
        ("dail/Altered-v0", {"base": "robots:Point-v0"}, False),
    ],
)
def test_a_users_own_environment_is_never_opened_by_a_helper(name, kwargs, known):
    recipe = Recipe(name, kwargs)
    assert is_simulation(recipe, recipe.make()) == known
