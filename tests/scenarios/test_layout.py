import numpy as np
import pytest

from dail.core.columns import parse_columns
from dail.core.errors import InputError
from dail.core.specs import Spec
from dail.scenarios.keys import LearnerFile
from dail.scenarios.parsing import parse_layout

SPEC = Spec((8,), 2, np.zeros(2), np.ones(2), 10)


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        ("observation[4:6]", [4, 5]),
        ("observation[7,2,5]", [7, 2, 5]),
        (" Observation[ -2 : ] ", [6, 7]),
        ("observation[3]", [3]),
        ("achieved_goal", [8, 9]),
    ],
)
def test_columns(text, columns):
    assert parse_columns(text, SPEC, "it") == columns


@pytest.mark.parametrize(
    "text",
    [
        "observation[7:9]",
        "observation[8]",
        "observation[3:3]",
        "observation[1,1]",
        "obs",
        "observation[1 2]",
    ],
)
def test_bad_columns(text):
    with pytest.raises(InputError):
        parse_columns(text, SPEC, "it")


def test_a_frame_moves_positions_and_leaves_the_robot_columns():
    file = LearnerFile(
        effector="observation[0:2]",
        objects=["observation[2:4]"],
        gripper="observation[4:6]",
        frame={"yaw_degrees": 90, "offset": [1, 0], "scale": 2},
    )
    layout, state = parse_layout(file, SPEC, "it"), np.arange(1.0, 13)[None]
    np.testing.assert_allclose(layout.objects(state), [[-7, 6]], atol=1e-5)
    np.testing.assert_allclose(layout.goal(state), [[-23, 22]], atol=1e-5)
    np.testing.assert_allclose(layout.robot(state), [[1, 2, 5, 6, 7, 8, -3, 2, 11]], atol=1e-5)


def test_a_goal_offset_is_added_before_the_frame():
    file = LearnerFile(goal_offset=[0, 0.5], frame={"scale": 2})
    state = np.arange(12, dtype="f")[None]
    assert parse_layout(file, SPEC, "it").goal(state).tolist() == [[20, 23]]
