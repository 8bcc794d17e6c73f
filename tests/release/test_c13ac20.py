"""What users stored in format version 1 opens, acts the same, resumes and migrates."""

import json
import shutil
from pathlib import Path

import gymnasium as gym
import numpy as np
import onnx
import pandas as pd
import pytest
from onnx_acting import assert_exports_faithfully

import dail as package
from dail.core.sources import digest
from dail.core.storage import load_arrays, stored_version
from dail.envs.making import Recipe
from dail.runs.transfer.reuse import alignment_sources
from dail.runs.upgrading import upgrade
from dail.sampling.sharing import TRIAL_STEPS

RELEASE = Path(__file__).parent / "c13ac20"
COMMANDS = json.loads((RELEASE / "commands.json").read_text())
RECORDED = dict(np.load(RELEASE / "actions.npz"))
POLICIES = sorted({name.rpartition("/")[0] for name in RECORDED})
TRANSFERS = [name for name, command in COMMANDS.items() if command[0] == "transfer"]


@pytest.fixture
def project(tmp_path, monkeypatch):
    shutil.copytree(RELEASE, tmp_path / "project")
    monkeypatch.chdir(tmp_path / "project")


def results_of(run):
    return json.loads(Path(run, "results.json").read_text())


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("[!.]*") if path.is_file()}


def assert_acts_as_released(home, name, steps=None):
    run, method = name.split("/")
    policy = package.load_policy(Path(home, run), method)
    actions = [
        policy(policy.spec.to_env_observation(each)) for each in RECORDED[f"{name}/state"][:steps]
    ]
    np.testing.assert_allclose(actions, RECORDED[f"{name}/action"][:steps], atol=1e-4)


@pytest.mark.parametrize("name", POLICIES)
def test_a_policy_acts_the_same(name):
    assert_acts_as_released(RELEASE, name)


@pytest.mark.parametrize("run", TRANSFERS)
def test_a_finished_run_is_printed_and_left_alone(project, dail, run):
    before = contents(run)
    assert " *" in dail(*COMMANDS[run], "--out", run)
    assert contents(run) == before


@pytest.mark.slow
@pytest.mark.parametrize("run", TRANSFERS)
def test_an_unfinished_transfer_makes_the_same_policies_from_its_stages(project, dail, run):
    Path(run, "results.json").unlink()
    for path in Path(run, "policies").iterdir():
        if path.stem != "expert":
            path.unlink()
    dail(*COMMANDS[run], "--out", run)
    for name, steps in results_of(RELEASE / run)["steps_by_method"].items():
        assert results_of(run)["steps_by_method"][name] in (steps, steps + TRIAL_STEPS)
    for name in POLICIES:
        if name in (f"{run}/direct", f"{run}/replay"):  # with today's pacing and today's cuts
            policy = package.load_policy(run, Path(name).name)
            assert policy.spec.action_dim == len(RECORDED[f"{name}/action"][0])
        elif name.startswith(f"{run}/"):
            # Only the first steps: on fixed states, a memory magnifies another CPU's rounding.
            assert_acts_as_released(".", name, steps=5)


@pytest.mark.slow
def test_migrating_changes_no_action_and_no_result_and_is_needed_once(project, dail):
    assert "upgraded" in dail("migrate", ".")
    files = [*Path().glob("*/*.json"), *Path().glob("*/*/*.safetensors")]
    assert {stored_version(each) for each in files} == {2}
    for name in POLICIES:
        assert_acts_as_released(".", name)
    before = contents(".")
    for run in TRANSFERS:
        assert results_of(run) == results_of(RELEASE / run) | {"version": 2}
        dail(*COMMANDS[run], "--out", run)
    assert "up to date" in dail("migrate", ".")
    assert contents(".") == before


def test_a_migration_that_was_cut_short_leaves_a_run_that_opens(project, dail, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("dail.runs.upgrading.write_json", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            dail("migrate", "wrist")
    assert_acts_as_released(".", "wrist/direct")
    assert "upgraded 2 files" in dail("migrate", "wrist")


def test_what_cannot_be_migrated_is_refused_and_left_alone(project, refusal):
    path = Path("wrist/policies/shadow.safetensors")
    path.write_bytes(path.read_bytes()[:-4] + b"oops")
    before = contents("wrist")
    assert "shadow.safetensors is damaged" in refusal("migrate", "wrist")
    assert contents("wrist") == before
    assert "neither a run folder nor a dataset" in refusal("migrate", "wrist.toml")
    assert "there is nothing at" in refusal("migrate", "absent")


def test_a_run_still_knows_the_alignment_that_it_borrowed_once_that_is_migrated(project):
    released = Path("wrist/learner/tracking.safetensors").read_bytes()
    upgrade(Path("wrist"))
    assert alignment_sources(Path("wrist")) == {"the alignment": digest(released)}


def test_another_onnx_expert_is_not_taken_for_the_stored_one(project, dail, refusal):
    model = onnx.load("expert.onnx")
    for node in model.graph.node:
        if node.op_type == "Tanh":
            node.op_type = "Sigmoid"
    onnx.save(model, "expert.onnx")
    assert "the expert's policy changed" in refusal(*COMMANDS["onnx"], "--out", "onnx")


def test_a_policy_with_an_onnx_expert_exports(tmp_path):
    env = gym.wrappers.TimeLimit(Recipe("robots:Scara-v0").make(), 5)
    assert_exports_faithfully(RELEASE / "onnx", None, env, tmp_path)


@pytest.mark.parametrize(("run", "steps"), [("killed-ddpg", 8000), ("killed-ppo", 16000)])
@pytest.mark.slow
def test_a_killed_training_carries_on(project, dail, run, steps):
    before = load_arrays(Path(run, "checkpoints", "last.safetensors"))[1]
    dail(*COMMANDS[run], "--out", run)
    assert 0 < before["steps"] < results_of(run)["steps"] == steps
    first_row = pd.read_csv(Path(run, "curves.csv")).iloc[0]
    assert first_row["seconds"] == before["curve"][0]["seconds"]  # not started again


@pytest.mark.parametrize("name", ["arm-v0", "arm-lerobot", "arm.hdf5"])
def test_a_dataset_is_read_and_needs_no_migration(project, dail, name):
    assert json.loads(dail("inspect", name, "--json"))["steps"] == 120
    assert "up to date" in dail("migrate", name)
