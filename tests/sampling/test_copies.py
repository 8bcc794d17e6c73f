"""Whatever copies share, a score is that of one robot and one expert."""

import json

import numpy as np
import pytest

from dail.controllers.behaviours import Uniform
from dail.envs.making import Recipe
from dail.sampling.sampler import Sampler
from dail.sampling.sharing import try_copies


def rate(dail, expert, env, *more):
    return json.loads(dail("evaluate", expert, "--env", env, "--episodes", 16, "--json", *more))[
        "rate"
    ]


@pytest.mark.parametrize(
    ("expert", "env"), [("robots:reach", "rigs:Shared-v0"), ("rigs:Forgetful", "robots:Point-v0")]
)
def test_what_is_shared_is_stepped_as_one(dail, expert, env):
    assert rate(dail, expert, env) == 1


def test_workers_cannot_share_a_robot(refusal):
    assert "one robot" in refusal(
        "evaluate", "robots:reach", "--env", "rigs:Shared-v0", "--workers", 2
    )


def test_separate_copies_stay_side_by_side():
    with Sampler.of(Recipe("robots:Point-v0")) as sampler:
        assert try_copies(sampler) == "separate"


def test_a_task_that_starts_solved_is_scored_on_holding(dail):
    assert rate(dail, "robots:reach", "robots:Point-v0", "--kwargs", "solved_share=1.0") == 1


def test_succeed_is_a_success_key_and_pictures_are_not_kept():
    with Sampler.of(Recipe("rigs:Odd-v0")) as sampler:
        (episode,) = sampler.episodes(Uniform(2), 1, np.random.default_rng(0))
    assert list(episode.infos) == ["succeed"]
    assert episode.successes.shape == (30,)
