import multiprocessing
import os
import pickle
import subprocess
import sys
import time
from contextlib import closing
from functools import partial

import numpy as np
import pytest

from dail.controllers.behaviours import Play, Uniform
from dail.core.episodes import count_steps
from dail.core.errors import RunError
from dail.envs.making import Recipe, is_simulation
from dail.robots.robot import open_batch
from dail.sampling.helpers import Helpers, PerProcess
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


@pytest.fixture
def helpers():
    """One helper, which has taken a job already."""
    with closing(Helpers(1)) as helpers:
        helpers.start(None)
        while helpers.run([partial(time.sleep, 0.2), os.getpid])[1] == os.getpid():
            pass
        yield helpers
    assert not multiprocessing.active_children()


def slow_pid():
    time.sleep(0.05)
    return os.getpid()


def fail_in_a_helper(how, value):
    if multiprocessing.parent_process():
        how(1)
    time.sleep(0.05)
    return value


def test_helpers_collect_what_one_process_does(helpers):
    make = partial(open_batch, Recipe("robots:Point-v0"), 2)
    with Sampler(make) as alone, Sampler(make, helpers=helpers) as helped:
        results = [[e.states for e in s.episodes(Play(2), 201, rng())] for s in (alone, helped)]
    np.testing.assert_array_equal(*results)


def test_a_helper_takes_a_share_of_jobs_and_of_the_jobs_that_they_offer(helpers):
    assert len(set(helpers.run([slow_pid] * 20))) == 2
    assert len(set(helpers.run([lambda: helpers.run([slow_pid] * 20)])[0])) == 2


@pytest.mark.parametrize("how", [os._exit, len], ids=["dies", "raises"])
def test_what_a_helper_fails_at_is_redone(helpers, how):
    jobs = [partial(fail_in_a_helper, how, index) for index in range(6)]
    assert helpers.run(jobs) == helpers.run(jobs) == list(range(6))


def test_an_error_here_ends_the_helpers_at_once(helpers):
    with pytest.raises(ZeroDivisionError):
        helpers.run([lambda: slow_pid() / 0, partial(time.sleep, 600)])
    assert not multiprocessing.active_children()


def test_a_value_is_made_once_in_each_process():
    sent = pickle.dumps(PerProcess(lambda: None, list))
    assert pickle.loads(sent).value == [] and pickle.loads(sent) is pickle.loads(sent)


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


WITH_A_PROGRESS_BAR = """
from dail.sampling.workers import end_pool, worker_pool
pool = worker_pool(1)
pool.submit(exec, "import tqdm; tqdm.tqdm(disable=True)", {}).result()
end_pool(pool)
"""


def test_any_worker_with_a_progress_bar_leaks_no_semaphore():
    command = [sys.executable, "-c", WITH_A_PROGRESS_BAR]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "leaked" not in done.stderr
