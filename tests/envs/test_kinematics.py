from pathlib import Path

import numpy as np
import pytest

from dail.envs.kinematics import damped_least_squares
from dail.envs.making import Recipe

GANTRY = {
    "path": str(Path(__file__).parents[2] / "docs/tutorial/gantry.xml"),
    "effector": "fingertip",
}


def test_with_little_damping_it_is_the_pseudoinverse():
    jacobian, motion = np.random.default_rng(0).normal(size=(3, 7)), np.array([1.0, -2, 0.5])
    found = damped_least_squares(jacobian, motion, 1e-6)
    np.testing.assert_allclose(found, np.linalg.pinv(jacobian) @ motion, atol=1e-6)


@pytest.mark.parametrize(
    ("name", "kwargs", "key", "columns"),
    [
        ("dail/Reach-v0", {"links": 3, "gear": [-1.5, 1, 2]}, "achieved_goal", slice(2)),
        ("dail/Reach-v0", {"servos": True, "base_degrees": 70}, "achieved_goal", slice(2)),
        ("dail/PandaPickAndPlace-v0", {}, "observation", slice(21, 24)),
        ("dail/Mjcf-v0", GANTRY | {"dimensions": 2}, "observation", slice(2)),
    ],
)
def test_an_arm_goes_where_its_inverse_kinematics_send_it(name, kwargs, key, columns):
    env = Recipe(name, kwargs).make()
    observation, _ = env.reset(seed=1)
    start = observation[key][columns]
    target = start + 0.04 * (observation["desired_goal"] - start) / np.linalg.norm(
        observation["desired_goal"] - start
    )
    for _ in range(15):
        step = 0.4 * (target - observation[key][columns])
        observation, *_ = env.step(env.unwrapped.inverse_kinematics(step, 0.0))
    np.testing.assert_allclose(observation[key][columns], target, atol=0.003)
