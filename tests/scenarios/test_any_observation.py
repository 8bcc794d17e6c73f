import json

import gymnasium as gym
import minari
import numpy as np
import pytest
from onnx_acting import assert_exports_faithfully

import dail as package
from dail.scenarios.domains import open_domains
from dail.scenarios.file import load_scenario
from examples import EXPERT, FLAT, NESTED, PICKER, TINY, write_scenario

pytestmark = pytest.mark.slow

CLASS = f'[expert]{NESTED}policy = "foreign:NestedPusher"\n'


@pytest.fixture(scope="module")
def to_flat(tmp_path_factory):
    """From a nested observation and a class, to a flat one in millimetres and an unknown frame."""
    folder = tmp_path_factory.mktemp("flat")
    world = 'kwargs = { degrees = 130, shift = [0.7, -0.4], unit = 1000 }\nframe = "auto"'
    scenario = write_scenario(folder, f"{CLASS}[learner]{FLAT}{world}")
    settings = {"method": "direct", "learner_steps": 2000, "episodes": 40, "baselines": False}
    return folder, package.transfer(scenario, folder / "run", **settings), settings


@pytest.fixture(scope="module")
def to_nested(tmp_path_factory):
    """Hardly trained, to a nested observation with no success flag."""
    folder = tmp_path_factory.mktemp("nested")
    scenario = write_scenario(folder, f"{EXPERT}[learner]{NESTED}kwargs.flag = false")
    settings = TINY | {"clone_expert": True, "method": ["shadow", "direct", "gama"]}
    return folder / "run", package.transfer(scenario, folder / "run", baselines=False, **settings)


def test_a_skill_moves_between_observations_of_any_form_in_an_estimated_frame(to_flat):
    results = to_flat[1]
    assert results["success"]["direct"]["rate"] >= 0.9 * results["success"]["expert"]["rate"] > 0.8
    assert results["frame"]["scale"] == 0.001
    assert "frame = { yaw_degrees" in results["notes"][0]


def test_the_loaded_policy_takes_the_environments_own_observation(to_flat):
    policy = package.load_policy(to_flat[0] / "run")
    env, wins = gym.make("Flat-v0", degrees=130, shift=[0.7, -0.4], unit=1000), 0
    for seed in range(10):
        policy.reset()
        observation, _ = env.reset(seed=seed)
        for _ in range(60):
            observation, *_, info = env.step(policy(observation))
        wins += info["is_success"]
    assert wins >= 8
    with pytest.raises(package.InputError, match="of 8 numbers"):
        policy(observation[:-1])


def test_evaluate_repeats_the_row_and_the_run_keeps_its_frame(to_flat, dail):
    folder, results, settings = to_flat
    row = json.loads(dail("evaluate", folder / "run", "--episodes", 40, "--json"))
    assert row == results["success"]["direct"]
    assert package.transfer(folder / "mine.toml", folder / "run", **settings) == results


def test_a_transfers_run_folder_is_an_expert(to_flat, dail, tmp_path):
    world = "kwargs = { degrees = 130, shift = [0.7, -0.4], unit = 1000 }\n"
    text = f"[expert]{FLAT}{world}policy = '{to_flat[0] / 'run'}'\n[learner]{FLAT}{world}"
    assert dail("check", write_scenario(tmp_path, text)).endswith("steps\nok\n")


def test_an_alignment_serves_another_expert_and_frame_with_no_learner_step(to_flat, tmp_path):
    world = "kwargs = { degrees = 130, shift = [0.7, -0.4], unit = 1000 }\n"
    frame = "frame = { yaw_degrees = -130, offset = [0.756, 0.279], scale = 0.001 }"
    scenario = write_scenario(tmp_path, f"{EXPERT}[learner]{FLAT}{world}{frame}")
    results = package.transfer(
        scenario, tmp_path / "run", alignment=to_flat[0] / "run", **to_flat[2]
    )
    assert results["learner_steps"] == 0
    assert results["success"]["direct"]["rate"] >= 0.85


def test_without_a_success_flag_the_return_is_the_score(to_nested, dail, tmp_path):
    run, results = to_nested
    row = results["success"][results["chosen"]]
    assert row["rate"] is None and -50 <= row["mean_return"] == results["mean_return"] <= 0
    assert "return" in dail("report", run, "--out", tmp_path / "report")


def test_the_episode_that_measured_the_time_limit_counts_as_learner_steps(to_nested):
    assert to_nested[1]["learner_steps"] == TINY["data"]["learner_play"]


@pytest.mark.parametrize("method", ["shadow", "direct", "gama"])
def test_onnx_has_an_input_for_each_part(to_nested, tmp_path, method):
    assert_exports_faithfully(to_nested[0], method, gym.make("Nested-v0"), tmp_path)


def test_collect_writes_the_environments_own_form(to_nested, dail, tmp_path):
    dail("collect", to_nested[0], "--episodes", 2, "--out", tmp_path / "nested-v0")
    observations = minari.MinariDataset(tmp_path / "nested-v0" / "data")[0].observations
    assert observations["Arm"]["tool.pos"].shape == (51, 2)
    assert (observations["target"][1] == 2).all()


@pytest.mark.long
def test_a_task_with_no_goal_transfers(tmp_path):
    domain = FLAT.replace('goal = "observation[0:2]"\n', "")
    text = f'[expert]{domain}policy = "numpy:zeros_like"\n[learner]{domain}'
    (tmp_path / "still.py").write_text("act = lambda seen: [0.6, 1 + 20 * seen[6]]")
    scenario = write_scenario(tmp_path, text.replace("numpy:zeros_like", "still:act"))
    results = package.transfer(scenario, tmp_path / "run", clone_expert=True, **TINY)
    assert {"anchored", "gama"} <= set(results["success"])
    assert_exports_faithfully(tmp_path / "run", "shadow", gym.make("Flat-v0"), tmp_path)


def test_a_grippers_units_and_an_offset_are_applied(tmp_path):
    table = '{ position = "observation[0:3]", offset = [0, 0, -0.04] }'
    domain = PICKER.replace('"observation[0:3]"', table)
    scenario = write_scenario(tmp_path, f"[expert]{PICKER}[learner]{domain}frame.scale = 2")
    with open_domains(load_scenario(scenario)) as (_, learner):
        found = learner.layout.effector(learner.starts(1, np.random.default_rng(0)))
    assert found[0] == pytest.approx([0, 0, 2 * (0.15 - 0.04), 0.08])


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('effector = "observation[0:3]"', "", "`dail describe` finds its columns"),
        ("closed = 0, ", "", "closed is missing"),
        ("open = 100", "open = 0", "`open` and `closed` are equal"),
        ('"observation[0:3]"', '{ position = "observation[0:3]", offset = [1] }', "3 numbers"),
        ('"observation[0:3]"', '{ position = "observation[0:3]", format = "xyz" }', "xyzw"),
        ('"observation[0:3]"', '"Observation[9:12]"', "overlaps the goal"),
        ('"observation[0:3]"', '"hand"', "must be one of observation"),
        ("goal =", 'frame = "guess"\ngoal =', 'must be "auto"'),
        ("goal =", 'arm = "panda"\ngoal =', "an arm and no suite"),
    ],
)
def test_a_bad_table_is_refused(refusal, tmp_path, old, new, cause):
    text = f"[expert]{PICKER}[learner]{PICKER.replace(old, new)}"
    assert cause in refusal("check", write_scenario(tmp_path, text))
