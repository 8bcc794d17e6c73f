import json

import gymnasium as gym
import numpy as np
import pytest
import robots
from onnx_acting import assert_exports_faithfully

import dail as package
from dail.core.storage import load_arrays
from examples import EXPERT, LEARNER, TINY, flags, write_scenario

pytestmark = pytest.mark.slow


def stored(folder, pattern="*"):
    return {
        path.relative_to(folder): path.read_bytes()
        for group in ("expert", "learner", "policies")
        for path in (folder / group).glob(pattern)
    }


@pytest.fixture(scope="module")
def own_robot(tmp_path_factory):
    """A real transfer to a robot that the scenario describes in three lines."""
    folder, before = tmp_path_factory.mktemp("own"), robots.STEPS["Scara"]
    settings = {"method": "shadow", "learner_steps": 2000, "episodes": 50, "baselines": False}
    results = package.transfer(write_scenario(folder), out=folder / "run", **settings)
    return folder, results, robots.STEPS["Scara"] - before


@pytest.fixture(scope="module")
def everything(tmp_path_factory):
    """Every method and stage, hardly trained."""
    folder = tmp_path_factory.mktemp("everything")
    settings = TINY | {"finetune_steps": 400, "clone_expert": True}
    return (
        folder,
        package.transfer(write_scenario(folder), out=folder / "run", **settings),
        settings,
    )


def test_a_users_robot_transfers_from_three_lines(own_robot):
    folder, results, steps = own_robot
    rates = {name: row["rate"] for name, row in results["success"].items()}
    assert rates["shadow"] >= 0.9 * rates["expert"] >= 0.85
    assert results["learner_steps"] == steps - 50 * 60 == 2000
    assert results["diagnosis"]["warnings"] == []
    assert results == json.loads((folder / "run" / "results.json").read_text())


def test_the_loaded_policy_acts_in_the_robots_own_units(own_robot):
    policy, env, wins = package.load_policy(own_robot[0] / "run"), gym.make("Scara-v0"), 0
    for seed in range(10):
        policy.reset()
        observation, _ = env.reset(seed=seed)
        for _ in range(60):
            observation, *_, info = env.step(policy(observation))
        wins += info["is_success"]
    assert wins >= 8
    assert policy(observation | {"desired_goal": np.full(2, np.nan)}).tolist() == [
        0.5,
        1,
    ]  # at rest
    assert "NaN" in policy.fault


def test_evaluate_repeats_the_stored_row(own_robot, dail):
    row = json.loads(dail("evaluate", own_robot[0] / "run", "--episodes", 50, "--json"))
    assert row == own_robot[1]["success"]["shadow"]


def test_a_python_expert_cannot_be_exported(own_robot, refusal, tmp_path):
    assert "--clone-expert" in refusal("export", own_robot[0] / "run", "--out", tmp_path / "p.onnx")


def test_an_alignment_is_reused_with_no_learner_steps(own_robot, tmp_path):
    folder, before = own_robot[0], robots.STEPS["Scara"]
    results = package.transfer(
        folder / "mine.toml",
        out=tmp_path,
        alignment=folder / "run",
        seed=1,
        episodes=20,
        baselines=False,
    )
    assert robots.STEPS["Scara"] - before == 2 * 20 * 60  # to evaluate shadow and direct
    assert results["learner_steps"] == 0
    assert results["success"]["shadow"]["rate"] >= 0.85
    assert [note.split()[0] for note in results["notes"]] == ["anchored", "gama"]


def test_another_robots_alignment_is_refused(own_robot, refusal, tmp_path):
    line = refusal("transfer", "push-all", "--alignment", own_robot[0] / "run", "--out", tmp_path)
    assert "is for other robots" in line


def test_every_row_is_there(everything):
    results = everything[1]
    methods = ["shadow", "direct", "anchored", "gama", "finetuned"]
    assert list(results["success"]) == [
        "expert",
        *methods,
        "random",
        "unaligned",
        "proxy_bc",
        "straight",
    ]
    assert results["steps_by_method"] == dict(
        zip(methods, [600, 600, 1100, 1100, 1500], strict=True)
    )
    assert 0 <= results["diagnosis"]["methods"]["gama"]["learner_accuracy"] <= 1


def test_garbage_rewards_and_successes_give_the_same_weights(everything, tmp_path):
    folder, results, settings = everything
    scenario = write_scenario(tmp_path, EXPERT + LEARNER + "kwargs = { garbage = true }")
    garbage = package.transfer(scenario, out=tmp_path / "run", **settings)
    assert garbage["success"]["random"] != results["success"]["random"]
    assert garbage["chosen"] == results["chosen"]
    assert stored(tmp_path / "run") == stored(folder / "run")


def test_stages_are_carried_on_and_do_not_depend_on_each_other(everything, tmp_path, dail):
    folder = everything[0]
    command = ["transfer", folder / "mine.toml", *flags(TINY), "--clone-expert", "--out", tmp_path]
    dail(*command, "--method", "shadow", "--no-baselines")
    first, steps = stored(tmp_path), robots.STEPS["Scara"]
    dail(*command, "--method", "shadow", "--no-baselines")
    assert robots.STEPS["Scara"] == steps
    table = dail(*command, "--method", "gama", "--no-baselines")
    assert "shadow *" in table and "gama" in table
    assert first.items() <= stored(tmp_path).items() <= stored(folder / "run").items()


def test_stored_learner_episodes_hold_only_motion(everything):
    arrays, _ = load_arrays(everything[0] / "run" / "learner" / "episodes-play.safetensors")
    assert set(arrays) == {"states", "actions", "raw_actions", "lengths"}


@pytest.mark.parametrize("method", ["shadow", "anchored", "gama", "straight"])
def test_onnx_acts_like_numpy(everything, tmp_path, method):
    assert_exports_faithfully(everything[0] / "run", method, gym.make("Scara-v0"), tmp_path)


def test_another_run_in_the_folder_is_refused(everything, refusal):
    line = refusal("transfer", "push-all", "--out", everything[0] / "run")
    assert "holds another run (its scenario is 'mine', not 'push-all')" in line


@pytest.mark.long
def test_retrain_ignores_the_policy_and_proxy_policies_can_be_trained_by_ddpg(tmp_path):
    domain = 'env = "robots:Point-v0"\n'
    text = f'[learner]\n{domain}[expert]\n{domain}policy = "nowhere:act"\ntrain.steps = 4000'
    settings = TINY | {"data": TINY["data"] | {"proxy_training": 2400}, "episodes": 20}
    settings |= {"method": "gama", "retrain": True, "proxy_policy": "ddpg", "baselines": False}
    results = package.transfer(write_scenario(tmp_path, text), out=tmp_path / "run", **settings)
    assert results["success"]["expert"]["rate"] >= 0.9
    assert results["learner_steps"] > 600 + 500 + 1600  # play, proxy episodes, and DDPG's


@pytest.mark.long
def test_results_do_not_depend_on_the_workers(tmp_path):
    settings = TINY | {"method": "shadow", "episodes": 10, "copies": 3, "baselines": False}
    runs = [
        package.transfer(write_scenario(tmp_path), tmp_path / str(n), workers=n, **settings)
        for n in (1, 2)
    ]
    assert runs[0]["success"] == runs[1]["success"]
    assert runs[0]["diagnosis"] == runs[1]["diagnosis"]
    policies = [(tmp_path / n / "policies" / "shadow.safetensors").read_bytes() for n in "12"]
    assert policies[0] == policies[1]
