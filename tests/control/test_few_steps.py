"""The learner takes the steps that it needs, and no more."""

import gymnasium as gym
import numpy as np
import pytest
import robots
from onnx_acting import assert_exports_faithfully

import dail as package
from examples import TINY, write_scenario

pytestmark = pytest.mark.slow


def test_rehearsal_stops_early_and_a_broken_run_repeats_no_step(tmp_path):
    data = {key: value for key, value in TINY["data"].items() if key != "learner_play"}
    settings = TINY | {"data": data, "tracker": {"updates": 400}, "model": {"updates": 600}}
    settings |= {"method": "shadow", "episodes": 2, "baselines": False, "cover_workspace": False}
    scenario, run = write_scenario(tmp_path), tmp_path / "run"
    results = package.transfer(scenario, run, **settings)
    *earlier, last = results["diagnosis"]["tracking_by_round"]
    assert results["learner_steps"] < 5000 and last > 0.9 * min(earlier)  # 6,000 are allowed

    for name in ("episodes-rehearsal", "episodes-trial", "tracking", "tracker"):
        (run / "learner" / f"{name}.safetensors").unlink()
    (run / "results.json").unlink()
    before = robots.STEPS["Scara"]
    assert package.transfer(scenario, run, **settings)["diagnosis"] == results["diagnosis"]
    assert robots.STEPS["Scara"] - before == 1 + 2 * 60  # the probe, and the evaluation


@pytest.mark.long
def test_the_panda_is_identified_from_its_steady_columns_and_picks(tmp_path):
    data = {"expert_task": 3000, "expert_play": 1500, "proxy": 200}
    settings = {"method": "shadow", "episodes": 16, "data": data, "clone": {"updates": 100}}
    results = package.transfer(
        "panda-pick", tmp_path, only_baselines=["ik", "proxy_bc"], **settings
    )
    assert results["diagnosis"]["tracker"] == "chain" and results["learner_steps"] == 2001
    assert min(results["success"][row]["rate"] for row in ("shadow", "ik")) >= 0.8
    env = gym.make("dail/PandaPickAndPlace-v0", max_episode_steps=30)
    assert_exports_faithfully(tmp_path, "shadow", env, tmp_path)

    shadow = package.load_policy(tmp_path).controller
    state = np.concatenate([*env.reset(seed=0)[0].values()], dtype="f")[None]
    assert shadow.act(state, shadow.memory(1))[1]["pace"] > 0
    state[:, -3:] = state[:, -6:-3]  # the cube is at its goal
    assert shadow.act(state, shadow.memory(1))[1]["pace"] == 0
