"""These need panda-gym."""

import subprocess
import sys
import tomllib

import pytest

pytest.importorskip("panda_gym")


def test_describe_finds_its_columns_and_pybullets_chatter_stays_off_standard_output():
    command = [sys.executable, "-m", "dail", "describe", "panda_gym:PandaPickAndPlace-v3"]
    draft = tomllib.loads(subprocess.run(command, capture_output=True, text=True).stdout)
    found = draft["effector"], draft["gripper"], *draft["objects"], draft["goal"]
    assert found == ("observation[0:3]", "observation[6]", "observation[7:10]", "desired_goal")


def test_its_frame_is_estimated(dail):
    line = next(each for each in dail("check", "panda-gym-pick").splitlines() if "frame =" in each)
    frame = tomllib.loads(line[line.index("frame =") :])["frame"]
    assert frame["offset"] == pytest.approx([1.342, 0.749, 0.405], abs=0.03)
    assert (frame["yaw_degrees"], frame["scale"]) == (0, 1)
