"""A handover from two points to two unequal arms, of which nothing is told but their columns."""

import json

import gymnasium as gym
import numpy as np
import pairs
import pytest
from onnx_acting import assert_exports_faithfully

import dail
from dail.cli import main

ORDER = [9, 2, 13, 0, 7, 11, 4, 1, 12, 5, 8, 3, 10, 6]
EXPERT = f'[expert]\nenv = "pairs:Points-v0"\npolicy = "pairs:hand_over"{pairs.KEYS}'
LEARNER = f'[learner]\nenv = "pairs:Arms-v0"{pairs.KEYS}'
SHUFFLED = f"{LEARNER}kwargs = {{ order = {ORDER} }}\n"


def transfer(folder, text, **settings):
    folder.mkdir(exist_ok=True)
    (folder / "scenario.toml").write_text(text)
    settings = {"episodes": 8, "baselines": False, "method": "direct"} | settings
    return dail.transfer(folder / "scenario.toml", folder / "run", **settings)


@pytest.fixture(scope="module")
def scripted(tmp_path_factory):
    folder = tmp_path_factory.mktemp("scripted")
    pairs.Points.nearest = np.inf
    results = transfer(folder, EXPERT + SHUFFLED, method=["direct", "replay"])
    return folder / "run", results, pairs.Points.nearest


@pytest.mark.parametrize("method", ["direct", "replay"])
def test_the_block_is_handed_over(scripted, method):
    row = scripted[1]["success"][method]
    assert (row["rate"], row["arms_touch"]) == (1, 0)


def test_replay_starts_again_after_a_drop(scripted):
    env, policy = pairs.Arms(ORDER), dail.load_policy(scripted[0], "replay")
    seen, drops = env.reset(seed=0)[0], 0
    for _ in range(400):
        seen, *_, info = env.step(policy(seen))
        if not drops and env.block[2] > 0.06:
            env.gaps[0], drops = pairs.WIDTH - 1e-3, 1  # the fingers slip off it
        if info["success"]:
            break
    assert (drops, info["success"]) == (1, True)


def test_a_taker_does_not_follow_a_block_that_has_slid_through_the_givers_fingers(scripted):
    env, policy = pairs.Arms(ORDER), dail.load_policy(scripted[0], "replay")
    seen, slides = env.reset(seed=0)[0], 0
    for _ in range(400):
        seen, *_, info = env.step(policy(seen))
        assert not info["arms_touch"]
        if not slides and env.block[2] > 0.06:
            env.block, slides = env.block - [0.035, 0, 0], 1
        if info["success"]:
            break
    assert (slides, info["success"]) == (1, True)


def test_play_finds_each_arms_motors_and_keeps_the_hands_apart(scripted):
    diagnosis = scripted[1]["diagnosis"]
    assert diagnosis["motors"] == [sorted(ORDER[:7]), sorted(ORDER[7:])]
    assert [each["joints"] for each in diagnosis["effectors"]] == [6, 6]
    assert diagnosis["warnings"] == []
    assert scripted[2] > pairs.TOUCH


@pytest.mark.slow
@pytest.mark.long
def test_recordings_use_the_same_alignment_and_their_policy_exports(scripted, tmp_path):
    shown = tmp_path / "shown-v0"
    options = ["--env", "pairs:Knocked-v0", "--episodes", "8", "--out", str(shown)]
    assert not main(["collect", "pairs:hand_over", *options])
    text = f'[expert]\nrecordings = ["shown-v0"]{pairs.KEYS}{SHUFFLED}'
    results = transfer(tmp_path, text, method="replay", alignment=scripted[0])
    assert (results["success"]["replay"]["rate"], results["learner_steps"]) == (1, 0)
    found = results["diagnosis"]["methods"]["replay"]
    assert found["anchors"][-1] == "the goal"
    assert set(found["left_out"].values()) == {"it knocks or drops the object before its grasp"}

    env = gym.make("Arms-v0", order=ORDER, max_episode_steps=100, disable_env_checker=True)
    assert_exports_faithfully(tmp_path / "run", "replay", env, tmp_path)


def test_an_alignment_is_refused_for_arms_that_are_wired_otherwise(scripted, tmp_path):
    with pytest.raises(dail.InputError, match="for another robot"):
        transfer(tmp_path, EXPERT + LEARNER, alignment=scripted[0])


@pytest.mark.slow
def test_arms_that_take_targets_keep_within_their_limits(tmp_path):
    pairs.Arms.fastest, pairs.Points.nearest = 0, np.inf
    keys = 'kwargs = { targets = true }\njoints = ["q0", "q1"]\n'
    keys += "limits = { floor = 0, joint_speed = 1 }"
    results = transfer(tmp_path, EXPERT + LEARNER + keys, copies=1, episodes=4)
    assert results["success"]["direct"]["rate"] == 1
    assert pairs.Arms.fastest < 1.05 / 20
    assert pairs.Points.nearest > pairs.TOUCH


@pytest.mark.slow
@pytest.mark.long
def test_every_method_takes_two_effectors(tmp_path):
    text = EXPERT + EXPERT.replace("[expert]", "[learner]").replace(
        'policy = "pairs:hand_over"', ""
    )
    brief = {"maps": {"updates": 200}, "tracker": {"updates": 200}, "model": {"updates": 1000}}
    methods = ["shadow", "direct", "anchored", "gama"]
    results = transfer(
        tmp_path, text, method=methods, cover_workspace=False, data={"proxy": 1000}, **brief
    )
    assert set(methods) < set(results["success"])
    assert min(results["success"][each]["rate"] for each in ("direct", "shadow")) > 0.7
    assert json.dumps(results["diagnosis"]["motors"]) == "[[0, 1, 2, 3], [4, 5, 6, 7]]"


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('["gaps[0]", "gaps[1]"]', '"gaps[0]"', "one gripper for each effector"),
        ('["left", "right"]', '["left", "left"]', "a column for two effectors"),
        ('["left", "right"]', '["left", "right[0:2]"]', "as many columns"),
        ('["left", "right"]', "[]", "between 1 and 24"),
        ('"gaps[1]"]', '"none"]', "only the expert has a `gripper`"),
        ('env = "pairs:Arms-v0"', 'env = "pairs:Arms-v0"\nmodel = "arm.urdf"', "describes one arm"),
    ],
)
def test_mistakes_in_the_lists(tmp_path, old, new, cause):
    with pytest.raises(dail.InputError, match=cause):
        transfer(tmp_path, EXPERT + LEARNER.replace(old, new))
