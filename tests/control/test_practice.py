import numpy as np
import pytest

from dail.control.learned.practice import least_known
from dail.rl.residual.trainer import look_ahead

LEFT, RIGHT = (np.linspace([x, 0], [x, 1], 9) for x in (-1, 1))
BOTH = np.vstack([LEFT, RIGHT])


@pytest.mark.parametrize(
    ("visited", "misses", "expected"),
    [
        (LEFT, np.zeros(18), RIGHT),
        (RIGHT, np.zeros(18), LEFT),
        (BOTH, np.repeat([0.1, 0.0], 9), LEFT),
        (BOTH, np.repeat([0.0, 0.1], 9), RIGHT),
    ],
)
def test_rehearsal_goes_where_the_robot_has_not_been_or_its_model_misses(visited, misses, expected):
    (found,) = least_known([LEFT, RIGHT], visited, BOTH, misses)
    assert found is expected


def test_a_return_of_several_steps_ends_with_its_episode():
    returns, last, fading = look_ahead(
        np.array([1.0, 2, 4, 8, 16]), np.array([3, 2, 1, 0, 0]), 3, 0.5
    )
    assert returns.tolist() == [3, 6, 8, 8, 16]
    assert last.tolist() == [2, 3, 3, 3, 4] and fading.tolist() == [0.25, 0.25, 0.5, 1, 1]
