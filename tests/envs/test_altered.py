import numpy as np

from dail.envs.making import Recipe


def make(**changes):
    env = Recipe("dail/Altered-v0", {"base": "robots:Gantry-v0", **changes}).make()
    env.reset(seed=0)
    return env


def test_delay_turn_and_scale():
    env = make(delay=2, control_degrees=90, control_scale=4)
    velocities = [env.step(np.float32([4, 0]))[0]["observation"][2:4] for _ in range(3)]
    np.testing.assert_allclose(velocities, [[0, 0], [0, 0], [0, 0.02]], atol=1e-7)


def test_observations_are_moved_then_scaled_then_shuffled():
    plain = make().reset(seed=0)[0]["observation"]
    changes = {"world_degrees": 90, "world_offset": [1, 0], "planar_points": [[4, 5]], "scales": 2}
    seen = make(**changes, order=[5, 4, 3, 2, 1, 0]).reset(seed=0)[0]["observation"]
    np.testing.assert_allclose(seen[[0, 1, 5]], 2 * np.array([plain[4], 1 - plain[5], plain[0]]))
