import gymnasium as gym
import numpy as np

from dail.envs.making import Recipe


def test_a_seed_gives_fetchs_scene():
    fetch, panda = (
        Recipe(name).make() for name in ("FetchPickAndPlace-v4", "dail/PandaPickAndPlace-v0")
    )
    for seed in range(4):
        theirs, ours = fetch.reset(seed=seed)[0], panda.reset(seed=seed)[0]
        for key in ("achieved_goal", "desired_goal"):
            np.testing.assert_allclose(ours[key], theirs[key], atol=2e-3)


def test_friction_holds_the_cube_and_opening_drops_it():
    env = gym.make("dail/PandaPickAndPlace-v0").unwrapped
    hand = env.reset(seed=0)[0]["observation"][21:24]
    env.data.qpos[7:12] = [0.025, 0.025, *hand]
    assert env.model.neq == 0
    assert env.model.body("cube").mass == 2
    for _ in range(10):
        seen = env.step(np.append(np.zeros(7), -1))[0]["observation"]
    assert abs(seen[26] - seen[23]) < 0.01
    for _ in range(10):
        seen = env.step(np.append(np.zeros(7), 1))[0]["observation"]
    assert seen[26] < 0.43
    assert abs(seen[7:9].sum() - 0.08) < 0.004


def test_torques_stay_within_the_real_limits():
    env = gym.make("dail/PandaPush-v0").unwrapped
    env.reset(seed=0)
    for sign in (1, -1) * 5:
        env.step(np.full(8, sign))
        assert (np.abs(env.data.qfrc_actuator[:9]) <= [87] * 4 + [12] * 3 + [70] * 2).all()


def test_copies_do_not_share_a_model():
    first, second = (gym.make("dail/PandaPush-v0").unwrapped for _ in range(2))
    first.model.body("cube").mass = 5
    assert second.model.body("cube").mass == 2
