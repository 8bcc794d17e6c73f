import numpy as np

from dail.envs.builtin.mjcf_surfaces import outermost


def test_the_outermost_points_are_a_boxs_corners():
    corners = np.stack(np.meshgrid(*[[-1.0, 1.0]] * 3), axis=-1).reshape(8, 3)
    points = np.vstack([corners, np.random.default_rng(0).uniform(-0.9, 0.9, (500, 3))])
    assert set(outermost(points, 300).tolist()) == set(range(8))
