"""These need the robosuite extra."""

import json
import pkgutil

import numpy as np
import pytest
from manual import follow

import dail as package
from dail.envs.making import Recipe
from dail.scenarios.file import load_scenario

pytest.importorskip("robosuite")


def test_a_seed_gives_the_same_episode_whatever_came_before():
    env = Recipe("dail/Robosuite-v0", {"task": "Stack"}).make()
    before, episodes = np.random.get_state()[1].copy(), []  # noqa: NPY002
    for seed in (1, 2, 1):
        env.reset(seed=seed)
        episodes.append([env.step(np.full(7, 0.5))[0]["object-state"] for _ in range(4)])
    np.testing.assert_array_equal(episodes[0], episodes[2])
    assert not np.allclose(episodes[0], episodes[1])
    np.testing.assert_array_equal(np.random.get_state()[1], before)  # noqa: NPY002


@pytest.mark.parametrize("task", ["lift", "square", "door", "two-arm-lift"])
def test_a_script_succeeds_at_home(task):
    scenario = load_scenario(f"robosuite-{task}")
    env = Recipe(scenario.expert.env, scenario.expert.kwargs).make(max_episode_steps=200)
    script = pkgutil.resolve_name(scenario.expert.policy)
    seen, over, info = env.reset(seed=0)[0], False, {}
    while not (over or info.get("success")):
        seen, _, _, over, info = env.step(script(seen))
    assert info["success"]


def test_stacking_moves_to_another_arm_and_gripper(tmp_path):
    settings = {"episodes": 2, "copies": 1, "learner_steps": 1200, "only_baselines": ["ik"]}
    results = package.transfer("robosuite-stack", tmp_path, arm="iiwa", **settings)
    assert results["scenario"] == "robosuite-stack-iiwa"
    assert {name: row["rate"] for name, row in results["success"].items()} == dict.fromkeys(
        ["expert", "direct", "ik"], 1
    )


def test_the_page_on_demonstrations_runs(dail, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    fewer = {"--episodes 500": "--episodes 1", "replay --episodes 10": "replay --episodes 2"}
    follow("demonstrations.md", dail, fewer)
    assert json.loads((tmp_path / "stack-ur5e/meta/info.json").read_text())["total_episodes"] == 1
