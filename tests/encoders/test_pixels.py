import gymnasium as gym
import numpy as np
import pytest
from onnx_acting import assert_exports_faithfully

import dail

pytestmark = pytest.mark.slow


def test_a_pixel_learner_locates_itself_and_acts_on_the_image_and_the_goal_alone(tmp_path):
    settings = {
        "pixels": {"steps": 1500, "updates": 1000},
        "data": {"learner_play": 2000, "expert_task": 2000},
        "model": {"updates": 1000},
        "tracker": {"updates": 500},
    }
    results = dail.transfer(
        "reach-pixels", tmp_path / "run", method="shadow", baselines=False, episodes=20, **settings
    )
    assert 1500 < results["learner_steps"] <= 1500 + 2000
    assert results["diagnosis"]["locating_error"] < 0.025  # guessing the middle: 0.19
    assert results["success"]["shadow"]["rate"] >= 0.4  # 0.7 on this budget; random actions have 0

    env, policy = gym.make("dail/ReachPixels-v0"), dail.load_policy(tmp_path / "run")
    observation = env.reset(seed=0)[0]
    action = policy(observation)
    policy.reset()
    np.testing.assert_array_equal(policy(observation | {"achieved_goal": np.full(2, 9.0)}), action)
    assert_exports_faithfully(tmp_path / "run", None, env, tmp_path)
