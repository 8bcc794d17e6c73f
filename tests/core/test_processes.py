import multiprocessing
import os
import pickle
import subprocess
import sys
import time
from concurrent.futures.process import BrokenProcessPool
from functools import partial
from itertools import count, islice

import numpy as np
import pytest

from dail.controllers.behaviours import Play
from dail.core.processes import PerProcess, ProcessPool
from dail.envs.making import Recipe
from dail.sampling.sampler import Sampler


@pytest.fixture
def helpers():
    """One helper, which has taken a job already."""
    with ProcessPool(1) as helpers:
        helpers.start(None)
        while helpers.share([partial(time.sleep, 0.2), os.getpid])[1] == os.getpid():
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
    make = partial(Recipe("robots:Point-v0").robot, 2)
    with Sampler(make) as alone, Sampler(make, spare=helpers) as helped:
        results = [
            [e.states for e in s.episodes(Play(2), 201, np.random.default_rng(0))]
            for s in (alone, helped)
        ]
    np.testing.assert_array_equal(*results)


def test_a_helper_takes_a_share_of_jobs_and_of_the_jobs_that_they_offer(helpers):
    assert len(set(helpers.share([slow_pid] * 20))) == 2
    assert len(set(helpers.share([lambda: helpers.share([slow_pid] * 20)])[0])) == 2


@pytest.mark.parametrize("how", [os._exit, len], ids=["dies", "raises"])
def test_what_a_helper_fails_at_is_redone(helpers, how):
    jobs = [partial(fail_in_a_helper, how, index) for index in range(6)]
    assert helpers.share(jobs) == helpers.share(jobs) == list(range(6))


def test_an_error_here_ends_the_helpers_at_once(helpers):
    with pytest.raises(ZeroDivisionError):
        helpers.share([lambda: slow_pid() / 0, partial(time.sleep, 600)])
    assert not multiprocessing.active_children()


def test_a_value_is_made_once_in_each_process():
    sent = pickle.dumps(PerProcess(lambda: None, list))
    assert pickle.loads(sent).value == [] and pickle.loads(sent) is pickle.loads(sent)


WITH_A_PROGRESS_BAR = """
from functools import partial
from dail.core.processes import ProcessPool
with ProcessPool(1) as pool:
    pool.submit(partial(exec, "import tqdm; tqdm.tqdm(disable=True)", {})).result()
"""


def test_any_worker_with_a_progress_bar_leaks_no_semaphore():
    command = [sys.executable, "-c", WITH_A_PROGRESS_BAR]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "leaked" not in done.stderr


def test_endless_jobs_come_back_in_order():
    with ProcessPool(2) as pool:
        squares = pool.map(partial(pow, number, 2) for number in count())
        assert list(islice(squares, 6)) == [0, 1, 4, 9, 16, 25]
    assert not multiprocessing.active_children()


def test_a_process_that_dies_fails_its_own_job_alone_and_none_is_used_twice():
    with ProcessPool(1, reuse=False) as pool:
        first, dying, last = map(pool.submit, (os.getpid, partial(os._exit, 1), os.getpid))
        assert isinstance(dying.exception(), BrokenProcessPool)
        assert len({os.getpid(), first.result(), last.result()}) == 3


def test_short_work_starts_no_process():
    with ProcessPool(2) as pool:
        assert pool.share([os.getpid] * 5) == [os.getpid()] * 5
        assert not multiprocessing.active_children()
