"""These need the metaworld extra."""

import json
import tomllib

import gymnasium as gym
import numpy as np
import pytest

import dail as package
from dail.envs.making import Recipe
from dail.scenarios.file import load_scenario
from examples import TINY

pytest.importorskip("metaworld")
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def test_the_experts_environment_is_meta_worlds_own():
    shipped = gym.make("Meta-World/MT1", env_name="push-v3", seed=0)
    episodes = []
    for env in (shipped, Recipe("dail/MetaWorld-v0", {"task": "push"}).make()):
        env.unwrapped.np_random = np.random.default_rng(3)
        env.reset()
        episodes.append([env.step(np.array([0.3, 1, -1, 1], "f"))[:2] for _ in range(30)])
    np.testing.assert_equal(*episodes)


@pytest.mark.parametrize("arm", ["sawyer", "panda"])
def test_an_arm_stays_put_without_the_weld_and_follows_its_joint_velocities(arm):
    env = Recipe("dail/MetaWorld-v0", {"task": "push", "arm": arm}).make()
    for _ in range(2):  # a reset brings the weld back for a moment
        first, _ = env.reset()
        np.testing.assert_allclose(first["observation"][:3], [0, 0.6, 0.2], atol=0.01)
        still = [env.step(np.zeros(8))[0] for _ in range(40)][-1]
        np.testing.assert_allclose(still["joints"], first["joints"], atol=0.01)
        turned = [env.step(0.5 * np.eye(8)[0])[0] for _ in range(20)][-1]
        assert turned["joints"][0] - still["joints"][0] == pytest.approx(1 * 20 * 0.0125, rel=0.1)


def test_a_task_is_one_word_and_the_files_own_keys_win(refusal):
    scenario = load_scenario("metaworld-pick-fetch", "Door-Open-v3")
    assert scenario.expert.policy == "metaworld.policies:SawyerDoorOpenV3Policy"
    assert scenario.expert.objects == ("observation[4:7]",)
    assert "did you mean 'door-open'" in refusal(
        "transfer", "metaworld-sawyer", "--task", "dor-open"
    )


def test_describe_finds_its_columns(dail):
    text = dail(
        "describe", "metaworld:Meta-World/MT1", "--kwargs", 'env_name="pick-place-v3"', "seed=0"
    )
    draft = tomllib.loads(text)
    found = draft["effector"], draft["gripper"]["columns"], *draft["objects"], draft["goal"]
    assert found == tuple(f"observation[{each}]" for each in ("0:3", "3", "4:7", "36:39"))
    assert draft["gripper"]["closed"] == pytest.approx(0.3, abs=0.02)


def test_one_alignment_serves_other_tasks(dail, tmp_path):
    arguments = "--tasks", "drawer-open", "window-close", "--seeds", 1, "--episodes", 4, "--jobs", 1
    assert "all: 2" in dail("suite", "metaworld-panda", *arguments, "--out", tmp_path)
    for task, steps in (("pick-place", 1801), ("drawer-open", 0), ("window-close", 0)):
        results = json.loads((tmp_path / f"metaworld-panda-{task}-seed0/results.json").read_text())
        assert results["learner_steps"] == steps
        assert min(results["success"][row]["rate"] for row in ("direct", "ik")) >= 0.75


def test_a_scripts_virtual_expert_no_longer_wanders(tmp_path):
    data = TINY["data"] | {"expert_play": 2000, "expert_task": 2000, "frame_starts": 20}
    settings = TINY | {"data": data, "method": "shadow", "baselines": False, "episodes": 1}
    results = package.transfer("metaworld-reach-fetch", tmp_path, **settings, copies=1)
    drifts = results["diagnosis"]["methods"]["shadow"]
    assert drifts["episode_drift"] < 0.03 < drifts["network_drift"]
