import gymnasium as gym
import pytest
from robots import box

from dail.core.columns import parse_columns
from dail.core.errors import InputError
from dail.envs.spaces import observed

SPACE = gym.spaces.Dict({"arm": box(4), "cube.x": box(1), "cube.y": box(1), "cube.z": box(1)})


@pytest.mark.parametrize(
    ("text", "columns"),
    [("cube", [4, 5, 6]), ("cube.z, Cube.X", [6, 4]), ("arm[3,0], cube.y", [3, 0, 5])],
)
def test_a_point_may_be_spread_over_several_keys(text, columns):
    assert parse_columns(text, observed(SPACE, "it"), "it") == columns


@pytest.mark.parametrize("text", ["cube.x, cube.x", "cube.x,", "cube.x, cube.w"])
def test_each_must_be_there_and_be_named_once(text):
    with pytest.raises(InputError):
        parse_columns(text, observed(SPACE, "it"), "it")
