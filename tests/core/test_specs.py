import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from dail.core.specs import Spec

SPEC = Spec((1,), 0, np.array([0.0, -3]), np.array([1.0, 5]), 10)


def test_zero_is_the_middle_of_the_box_in_the_environments_dtype():
    action = SPEC.to_env_actions(np.zeros((1, 2), np.float32))[0]
    assert (action.tolist(), action.dtype) == ([0.5, 1], np.float64)


@given(st.lists(st.floats(-3, 3, width=32), min_size=2, max_size=2))
def test_actions_come_back_clipped(values):
    actions = np.array([values], np.float32)
    back = SPEC.from_env_actions(SPEC.to_env_actions(actions))
    np.testing.assert_allclose(back, actions.clip(-1, 1), atol=1e-6)


def test_discrete_actions_keep_their_start():
    spec = Spec((1,), 0, np.array(-1), np.array(1), 10, choices=3)
    assert spec.to_env_actions(np.float32([[0], [2]])).tolist() == [-1, 1]
