import numpy as np
import pytest

import dail
from dail.controllers.behaviours import Acting, Play
from dail.core.locations import DATA
from dail.envs.making import Recipe
from dail.evaluation.diagnosis import diagnose
from dail.evaluation.motion import contact_distance
from dail.sampling.sampler import Sampler
from dail.scenarios.keys import DomainFile
from dail.scenarios.parsing import parse_layout


def observe(behaviour, effector="observation[6:8]", **kwargs):
    sampler = Sampler.of(Recipe("dail/Push-v0", kwargs))
    file = DomainFile(effector=effector, objects=["observation[8:10]"])
    return parse_layout(file, sampler.spec, ""), sampler.episodes(
        behaviour, 100, np.random.default_rng(0)
    )


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({}, None),
        ({"gear": 0.3, "max_episode_steps": 200}, None),
        ({"control_period": 0.1, "max_episode_steps": 24}, None),
        ({"length": 0.18}, "too short"),
        ({"gear": [1, 0]}, "action 1 moves nothing"),
        ({"gear": 0.05}, "slow"),
        ({"effector": "observation[4:6]"}, "`effector` seems to name the wrong columns"),
        ({"effector": "observation[0:2]"}, "`effector` seems to name the wrong columns"),
        ({"effector": "observation[8:10]"}, "hardly ever move"),
    ],
)
def test_a_warning_names_the_cause(changes, cause):
    expert = observe(Acting(dail.load_policy(DATA / "experts" / "push-2").controller))
    lag = 0.035 if changes.get("gear") == [1, 0] else 0.005  # an arm with one joint cannot follow
    found = diagnose(
        *expert, *observe(Play(2), **changes), {"tracking_error": lag, "model_error": 0.1}
    )
    assert cause in " ".join(found["warnings"]) if cause else not found["warnings"]


@pytest.mark.parametrize(("touches", "cause"), [(1, "objects move when"), (0, "as velocities do")])
def test_velocities_are_told_from_positions_of_a_like_range(touches, cause):
    expert = observe(Acting(dail.load_policy(DATA / "experts" / "push-2").controller))
    layout, episodes = observe(Play(2), effector="observation[4:6]")
    for episode in episodes:  # as after rehearsal, which keeps them near the expert's positions
        episode.states[:, 4:6] *= 0.6
        episode.states[:, [8, 9, 12, 13]] *= touches  # the puck, and the achieved goal
    found = diagnose(*expert, layout, episodes, {"tracking_error": 0.001, "model_error": 0.01})
    assert cause in found["warnings"][0]


def test_contact_is_where_an_object_is_pushed_not_where_it_flies():
    layout, episodes = observe(Acting(dail.load_policy(DATA / "experts" / "push-2").controller))
    episodes[0].states[30:, 8] += 0.5 * np.arange(31)
    assert contact_distance(layout, episodes) == pytest.approx(0.02 + 0.03, abs=0.01)  # the radii
