"""A task that cannot be done without turning the wrist."""

import gymnasium as gym
import pytest
from onnx_acting import assert_exports_faithfully
from rotation_formats import written
from wrists import EXPERT, table

import dail as package
from dail.core.errors import InputError
from dail.geometry.rotations import FORMATS
from dail.sampling.sharing import TRIAL_STEPS
from examples import TINY, write_scenario

pytestmark = pytest.mark.slow

QUICK = {"episodes": 20, "baselines": False, "method": "direct"}
TRAINED = {
    "model": {"updates": 1500},
    "tracker": {"updates": 600},
    "data": {"learner_play": 4000, "expert_play": 2000, "expert_task": 4000},
    "cover_workspace": False,
}


def arm(folder, format="xyzw", more="", **changes):
    learner = f'[learner]{table("ArmKey", format, **changes)}joints = "joints"\n{more}'
    return write_scenario(folder, EXPERT + learner)


IN_CI = ["xyzw", "angle_degrees"]
OTHERS = [pytest.param(each, marks=pytest.mark.long) for each in FORMATS if each not in IN_CI]


@pytest.mark.parametrize("format", IN_CI + OTHERS)
def test_an_arm_turns_its_wrist_in_every_format(format, tmp_path, monkeypatch):
    monkeypatch.setattr("wrists.written", written)
    results = package.transfer(arm(tmp_path, format), tmp_path / "run", **QUICK)
    assert results["success"]["direct"]["rate"] == 1
    assert results["learner_steps"] <= 2001 + TRIAL_STEPS and results["diagnosis"]["cause"] is None


def test_without_rotations_it_fails_and_says_why(tmp_path):
    results = package.transfer(arm(tmp_path), tmp_path / "run", rotations=False, **QUICK)
    assert results["success"]["direct"]["rate"] == 0
    assert results["diagnosis"]["cause"] == "rotation"


@pytest.mark.parametrize("effector", [", turn_degrees = -180", ", symmetric = true"])
def test_a_hand_with_other_axes(effector, tmp_path):
    scenario = arm(tmp_path, effector=effector, kwargs=", own_turn = 180")
    assert package.transfer(scenario, tmp_path / "run", **QUICK)["success"]["direct"]["rate"] == 1


def test_check_names_the_turn_between_the_hands_axes(dail, tmp_path):
    assert "turn_degrees = [0, 0, -90]" in dail("check", arm(tmp_path, kwargs=", own_turn = 90"))


def test_rotations_decide_a_frame_that_positions_leave_open(tmp_path):
    scenario = arm(tmp_path, more='frame = "auto"', kwargs=", world_turn = 130")
    results = package.transfer(scenario, tmp_path / "run", data={"frame_starts": 200}, **QUICK)
    assert results["frame"]["yaw_degrees"] == pytest.approx(-130, abs=8)
    assert results["success"]["direct"]["rate"] == 1


def test_an_identified_arm_serves_again_and_another_is_refused(tmp_path):
    package.transfer(arm(tmp_path), tmp_path / "first", **QUICK)
    again = QUICK | {"alignment": tmp_path / "first", "copies": 1}
    results = package.transfer(arm(tmp_path), tmp_path / "second", **again)
    assert (results["learner_steps"], results["success"]["direct"]["rate"]) == (0, 1)
    with pytest.raises(InputError, match="for another robot"):
        package.transfer(arm(tmp_path, kwargs=", world_turn = 90"), tmp_path / "third", **again)


@pytest.mark.parametrize(
    ("before", "after", "advice"),
    [
        ('"hand_turn", format = "xyzw"', '"hand_turn", format = "matrix"', "has 9 columns"),
        ('"hand_turn", format = "xyzw"', '"joints[0]", format = "degrees"', "valid: wxyz"),
        (', rotation = "hand_turn", format = "xyzw"', ", symmetric = true", "need its `rotation`"),
        ('kwargs = { format = "xyzw"', 'kwargs = { format = "matrix"', "has 4 columns"),
    ],
)
def test_a_wrong_rotation_is_refused(before, after, advice, refusal, tmp_path):
    scenario = arm(tmp_path)
    scenario.write_text(scenario.read_text().replace(before, after))
    assert advice in refusal("transfer", scenario, "--out", tmp_path / "run")


def test_columns_that_are_no_quaternion_are_refused(refusal, tmp_path):
    scenario = arm(tmp_path, "matrix")
    old, new = '"hand_turn", format = "matrix"', '"hand_turn[0,1,4,8]", format = "wxyz"'
    scenario.write_text(scenario.read_text().replace(old, new))
    assert "no rotation in wxyz" in refusal("transfer", scenario, "--out", tmp_path / "run")


@pytest.mark.long
def test_a_trained_tracker_turns_too_under_both_methods(tmp_path):
    """With no `joints`, there is no chain to identify."""
    scenario = write_scenario(tmp_path, f"{EXPERT}[learner]{table('ArmKey', 'wxyz')}")
    results = package.transfer(scenario, tmp_path / "run", episodes=20, baselines=False, **TRAINED)
    assert min(results["success"][name]["rate"] for name in ("shadow", "direct")) >= 0.9
    assert "anchored" not in results["success"]


@pytest.mark.long
def test_a_wrist_exports(tmp_path):
    settings = TINY | {"method": ["direct", "shadow"], "clone_expert": True, "baselines": False}
    package.transfer(arm(tmp_path), tmp_path / "run", **settings)
    for method in settings["method"]:
        env = gym.make("ArmKey-v0", format="xyzw")
        assert_exports_faithfully(tmp_path / "run", method, env, tmp_path / method)
