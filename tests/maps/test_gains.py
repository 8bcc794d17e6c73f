import numpy as np
import pytest

from dail.core.episodes import Episode
from dail.maps.grounded.graph import linear_gains


def play(effects, seed):
    rng = np.random.default_rng(seed)
    actions = rng.uniform(-1, 1, (500, 2))
    changes = actions @ effects + rng.normal(0, 0.2, (500, 3))
    return [Episode(np.vstack([np.zeros(3), changes.cumsum(axis=0)]), actions, actions)]


@pytest.mark.parametrize(
    ("effects", "gains"),
    [
        ([[1, 1, 0.3], [1, 0.7, -0.3]], [[0, -1.3], [2, 0]]),  # alike motors, swapped
        ([[1, 0, 0], [0, 1, 1]], [[1, 1], [-1, 1]]),  # each drives both
    ],
)
def test_first_gains_are_found_from_play(effects, gains):
    effects, gains = np.array(effects), np.array(gains)
    found = linear_gains(play(effects, 0), play(gains @ effects, 1))
    np.testing.assert_allclose(found, gains, atol=0.12)
    assert ((found == 0) == (gains == 0)).all()
