from concurrent.futures import ThreadPoolExecutor, wait

import gymnasium as gym
import numpy as np
import pytest

from dail.config import TrainSettings
from dail.controllers.behaviours import Uniform
from dail.core.episodes import Episode
from dail.envs.making import Recipe
from dail.envs.rewards import GoalReward
from dail.envs.spaces import describe
from dail.runs.training import check_trainable
from dail.sampling.sampler import Sampler

FUNCTIONS = {
    "batched": lambda a, b, info: -np.abs(a - b).sum(axis=-1),
    "one row only": lambda a, b, info: -float(np.linalg.norm(a - b)),
    "indexes rows by mistake": lambda a, b, info: -abs(a[0] - b[0]),
    "not symmetric": lambda a, b, info: float(a[1] > b[1]),
    "reads info": lambda a, b, info: -float(np.linalg.norm(a - b)) - info["effort"],
    "reads info if there": lambda a, b, info: -info.get("effort", 0),
}


@pytest.mark.parametrize("function", FUNCTIONS.values(), ids=FUNCTIONS)
def test_each_row_gets_its_own_reward_behind_wrappers(function):
    env, rng = gym.Wrapper(Recipe("robots:Point-v0").make()), np.random.default_rng(0)
    env.unwrapped.compute_reward = function
    actions, effort = np.zeros((9, 2)), rng.random(9)
    example = Episode(rng.random((10, 6)), actions, actions, infos={"effort": effort})
    achieved, desired = rng.random((2, 9, 2))
    rewards = GoalReward(env, "Point", describe(env, "Point"), example)(
        achieved, desired, {"effort": effort}
    )
    rows = zip(achieved, desired, effort, strict=True)
    np.testing.assert_allclose(rewards, [function(a, b, {"effort": e}) for a, b, e in rows], 1e-6)


def takes_only_batches(achieved, desired, info):
    return -np.linalg.norm(achieved - desired, axis=1)


def wrong_for_some_rows_of_a_batch(achieved, desired, info):
    distance = -np.linalg.norm(achieved - desired, axis=-1)
    return distance if achieved.ndim == 1 else np.where(achieved[:, 0] > 1, 0, distance)


@pytest.mark.parametrize("function", [takes_only_batches, wrong_for_some_rows_of_a_batch])
def test_rewards_are_right_whatever_the_batched_form_does(function):
    env, rng = Recipe("robots:Point-v0").make(), np.random.default_rng(0)
    env.unwrapped.compute_reward = function
    example = Episode(rng.random((10, 6)), np.zeros((9, 2)), np.zeros((9, 2)))
    achieved, desired = 1.02 * rng.random((2, 1000, 2))
    rewards = GoalReward(env, "Point", describe(env, "Point"), example)(achieved, desired, {})
    np.testing.assert_allclose(rewards, -np.linalg.norm(achieved - desired, axis=1), 1e-6)


def test_nested_goals_reach_the_reward_as_the_environment_has_them():
    env = Recipe("FrankaKitchen-v1", {"tasks_to_complete": ["microwave", "kettle"]}).make()
    spec = describe(env, "it")
    states = np.stack([spec.to_state(env.reset(seed=0)[0])] * 3)
    reward = GoalReward(env, "it", spec, Episode(states, *np.zeros((2, 2, 9))))
    desired = states[:, spec.desired]
    achieved = desired + 5 * np.array([[0] * 8, [0] * 7 + [1], [1] * 8])
    assert reward(achieved, desired, {}).tolist() == [2, 1, 0]


def test_relabelling_completes_no_task_in_a_kitchen_that_is_being_stepped():
    with Sampler.of(Recipe("FrankaKitchen-v1"), copies=1) as sampler:
        example, reward = check_trainable(sampler, TrainSettings())
        goals = example.states[:, sampler.spec.desired]
        assert reward(goals, goals, {}).tolist() == [7] * len(goals)
        assert sampler.robot.env.unwrapped.step_task_completions == []


def test_a_users_reward_is_never_called_during_a_step():
    with Sampler.of(Recipe("robots:Point-v0"), copies=1) as sampler:
        example, reward = check_trainable(sampler, TrainSettings())
        env, goals = sampler.robot.env.unwrapped, example.states[:, sampler.spec.desired]
        step, asked = env.step, []
        with ThreadPoolExecutor(1) as thread:

            def slow_step(action):
                asked.append(thread.submit(reward, goals, goals, {}))
                assert not wait(asked, timeout=0.2).done
                return step(action)

            env.step = slow_step
            sampler.episodes(Uniform(2), 1, np.random.default_rng(0), horizon=1)
        assert len(asked[0].result()) == len(goals)
