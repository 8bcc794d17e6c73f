import gymnasium as gym
import numpy as np
import pytest
from onnx_acting import assert_exports_faithfully

import dail
from examples import TINY

pytestmark = pytest.mark.slow


def test_a_pixel_learner_locates_itself_and_acts_on_the_image_and_the_goal_alone(tmp_path):
    settings = TINY | {
        "method": "shadow",
        "baselines": False,
        "pixels": {"steps": 1500, "updates": 500},
    }
    results = dail.transfer("reach-pixels", out=tmp_path / "run", **settings)
    assert results["learner_steps"] == 1500 + 507  # a second round would pass 600
    assert results["diagnosis"]["locating_error"] < 0.05  # guessing the middle: 0.19

    env, policy = gym.make("dail/ReachPixels-v0"), dail.load_policy(tmp_path / "run")
    observation = env.reset(seed=0)[0]
    action = policy(observation)
    policy.reset()
    np.testing.assert_array_equal(policy(observation | {"achieved_goal": np.full(2, 9.0)}), action)
    assert_exports_faithfully(tmp_path / "run", None, env, tmp_path)
