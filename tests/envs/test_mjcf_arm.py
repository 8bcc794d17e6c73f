"""Menagerie's UR5e and Robotiq 2F-85, as the ogbench package ships them."""

import importlib.util
import json
from pathlib import Path

import numpy as np
import pytest

from dail.core.runs import is_first_release
from dail.scenarios.domains import open_domains
from dail.scenarios.file import load_scenario
from examples import write_scenario

pytestmark = pytest.mark.skipif(not importlib.util.find_spec("ogbench"), reason="needs ogbench")
PICK = (Path(__file__).parents[2] / "docs" / "tutorial" / "ur5e.toml").read_text()
BARE = (
    '[expert]\nenv = "FetchReach-v4"\n[learner]\neffector = "attachment_site"\n'
    'mjcf = "ogbench:manipspace/descriptions/universal_robots_ur5e/ur5e.xml"\n'
)


def learner_env(folder, text, **options):
    with open_domains(load_scenario(write_scenario(folder, text)), **options) as (_, learner):
        return learner.recipe.make()


@pytest.mark.parametrize("effector", ["pinch", "base_mount"])
@pytest.mark.slow
def test_the_gripper_lifts_the_cube(tmp_path, effector):
    env = learner_env(tmp_path, PICK.replace("base_mount", effector))
    seen = env.reset(seed=0)[0]["observation"]
    assert seen[-1] == pytest.approx(0.085, abs=1e-3)  # the maker's figure
    cube = seen[3:6].copy()
    for height, gap, steps in ((0.08, 0.085, 20), (0, 0.085, 15), (0, 0, 10), (0.2, 0, 25)):
        for _ in range(steps):
            step = np.clip(0.4 * (cube + [0, 0, height] - seen[:3]), -0.03, 0.03)
            action = env.unwrapped.inverse_kinematics(step, gap - seen[-1])
            seen = env.step(action)[0]["observation"]
    assert seen[5] > 0.18 and seen[-1] == pytest.approx(0.05, abs=2e-3)
    assert np.abs(seen[-4:-1]).max() < 0.05  # the hand still points down


def test_a_bare_arm_holds_still_and_turns_at_its_speed_limit(tmp_path):
    env = learner_env(tmp_path, BARE)
    start = env.reset(seed=0)[0]["observation"]
    assert np.abs(start[3:9] - np.pi / 2 * np.array([-1, -1, 1, -1, -1, 0])).max() <= 0.2
    for _ in range(25):
        seen = env.step(np.zeros(6))[0]["observation"]
    np.testing.assert_allclose(seen[:3], start[:3], atol=1e-4)
    for _ in range(10):
        before, seen = seen, env.step(np.eye(6)[0])[0]["observation"]
    assert (seen[3] - before[3]) / 0.04 == pytest.approx(2.0, rel=0.05)


def test_a_run_of_the_first_release_keeps_its_absolute_targets(tmp_path):
    env = learner_env(tmp_path, BARE, first_release=True)
    assert env.action_space.high[0] == pytest.approx(6.2831)
    for run, expected in (({}, True), ({"sources": {}}, False)):
        (tmp_path / "run.json").write_text(json.dumps({"version": 1, "identity": {}} | run))
        assert is_first_release(tmp_path) == expected


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (PICK + "kwargs = { scene_distance = 2 }", "change scene_distance"),
        (PICK + 'kwargs = { mount = "flange" }', "attachment_site"),
        (PICK.replace("ogbench:", "not_installed:"), "install it"),
        (PICK.replace("hand =", "# ").replace("base_mount", "attachment_site"), "no two fingers"),
    ],
    ids=range(4),
)
def test_mistakes(refusal, tmp_path, text, cause):
    assert cause in refusal("check", write_scenario(tmp_path, text.replace("policy =", "# ")))
