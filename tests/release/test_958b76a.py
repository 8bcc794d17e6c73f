"""What users stored with the first release opens, acts the same and resumes."""

import json
import shutil
from pathlib import Path

import minari
import numpy as np
import pandas as pd
import pytest
from onnx_acting import assert_exports_faithfully

import dail as package
from dail.checkpoint import read_variables
from dail.core.locations import DATA
from dail.core.storage import load_arrays
from dail.envs.making import Recipe
from dail.maps.compgraph import build_compgraph
from dail.nn.placeholders import shapes_of
from dail.sampling.sharing import TRIAL_STEPS
from dail.scenarios.domains import open_domains
from dail.scenarios.file import load_scenario

RELEASE = Path(__file__).parent / "958b76a"
INTERFACE = json.loads((RELEASE / "interface.json").read_text())
ACTIONS = dict(np.load(RELEASE / "actions.npz"))
POLICIES = sorted({name.rpartition("/")[0] for name in ACTIONS})
TRANSFERS = ["every-method", "gripper", "pixels", "recorded"]


@pytest.fixture
def project(tmp_path, monkeypatch):
    shutil.copytree(RELEASE, tmp_path / "project")
    monkeypatch.chdir(tmp_path / "project")


def results_of(run):
    return json.loads(Path(run, "results.json").read_text())


def assert_acts_as_released(folder, name):
    policy = package.load_policy(folder, name.partition("/")[2])
    for step, action in enumerate(ACTIONS[f"{name}/action"]):
        keys = ("observation", "achieved_goal", "desired_goal")
        observation = {key: ACTIONS[f"{name}/{key}"][step] for key in keys}
        np.testing.assert_allclose(policy(observation), action, atol=1e-4)


@pytest.mark.parametrize("name", POLICIES)
def test_a_policy_acts_the_same(name):
    run = name.partition("/")[0]
    assert_acts_as_released((RELEASE if run in TRANSFERS else DATA / "experts") / run, name)


@pytest.mark.parametrize("run", TRANSFERS)
def test_a_finished_run_is_printed_and_left_alone(project, dail, run):
    assert "shadow *" in dail(*INTERFACE["commands"][run], "--out", run)
    assert results_of(run) == results_of(RELEASE / run)
    assert json.loads(dail("evaluate", run, "--episodes", 1, "--json"))["episodes"] == 1


@pytest.mark.parametrize("run", TRANSFERS)
def test_an_unfinished_transfer_makes_the_same_policies_from_its_save_groups(project, dail, run):
    Path(run, "results.json").unlink()
    for path in Path(run, "policies").iterdir():
        if path.stem != "expert":
            path.unlink()
    dail(*INTERFACE["commands"][run], "--out", run)
    for name in POLICIES:
        if name.startswith(f"{run}/"):
            assert_acts_as_released(run, name)
    for name, steps in results_of(RELEASE / run)["steps_by_method"].items():
        assert results_of(run)["steps_by_method"][name] in (steps, steps + TRIAL_STEPS)


@pytest.mark.slow
def test_a_transfer_killed_halfway_learns_the_rest_from_its_episodes(project, dail):
    lost = ["results.json", "learner/tracking.safetensors", "expert/models.safetensors"]
    for name in lost:
        Path("gripper", name).unlink()
    dail(*INTERFACE["commands"]["gripper"], "--out", "gripper")
    assert results_of("gripper")["learner_steps"] <= 320 + TRIAL_STEPS
    assert results_of("gripper")["diagnosis"]["joints"] == 7
    found, released = (load_arrays(each / "gripper" / lost[2])[0] for each in (Path(), RELEASE))
    gaps = np.concatenate([np.abs(found[key] - released[key]) for key in released], axis=None)
    # Another CPU rounds otherwise, and another seed gives 0.1. The release also fitted the
    # expert's models on their held-out episode, where there were fewer than ten.
    assert np.percentile(gaps, 90) < 0.05


def test_an_alignment_is_reused(project, dail):
    dail(*INTERFACE["commands"]["gripper"], "--alignment", "gripper", "--out", "again")
    assert results_of("again")["learner_steps"] == 0


@pytest.mark.parametrize(("run", "steps"), [("killed-ddpg", 8000), ("killed-ppo", 16000)])
@pytest.mark.slow
def test_a_killed_training_carries_on(project, dail, run, steps):
    before = load_arrays(Path(run, "checkpoints", "last.safetensors"))[1]
    dail(*INTERFACE["commands"][run], "--out", run)
    curve = pd.read_csv(Path(run, "curves.csv"))
    assert 0 < before["steps"] < results_of(run)["steps"] == steps
    assert curve["seconds"][0] == before["curve"][0]["seconds"]  # not started again


def test_a_policy_exports(tmp_path):
    env = Recipe("dail/PandaPickAndPlace-v0").make()
    assert_exports_faithfully(RELEASE / "gripper", None, env, tmp_path)


def test_runs_are_reported_and_recordings_read(dail, tmp_path):
    assert "anchored" in dail("report", RELEASE, "--out", tmp_path / "report")
    assert json.loads(dail("inspect", RELEASE / "arm-v0", "--json"))["steps"] == 600


def test_a_scenario_with_every_key_means_the_same(dail, refusal, tmp_path):
    scenario = load_scenario(RELEASE / "every-key.toml")
    given = scenario.model_dump(mode="json", exclude_defaults=True, exclude={"path"})
    assert given == INTERFACE["every-key"]
    # The release ignored a split that the recording does not have, and so read the wrong episodes.
    assert "remove columns.split" in refusal("check", RELEASE / "every-key.toml")
    text = (RELEASE / "every-key.toml").read_text().replace('split = "train"', "")
    for name in ("../../../", "arm-v0"):
        text = text.replace(f'"{name}', f'"{RELEASE.as_posix()}/{name}')
    (tmp_path / "mended.toml").write_text(text)
    assert dail("check", tmp_path / "mended.toml").endswith("ok\n")


def whole_graph(seed):
    with open_domains(load_scenario("push-all")) as domains:
        env = {d.name: shapes_of(d.proxy_layout.spec) | {"layout": d.layout} for d in domains}
    narrow = {name: {"hidden": [2]} for name in ("model", "tracker", "maps", "ddpg")}
    return build_compgraph(narrow | {"seed": seed}, env, is_transfer=True)


def test_save_groups_keep_their_order():
    built = whole_graph(seed=1)  # the seed that made the files: equal weights show equal order
    for name, group in (("expert", built.expert_save_vars), ("learner", built.learner_save_vars)):
        stored = load_arrays(RELEASE / f"{name}-group.safetensors")[0]
        np.testing.assert_equal(read_variables(group), stored)


def test_minari_recovers_the_environment_of_a_migrated_dataset(project, dail):
    assert "upgraded 1 files" in dail("migrate", "arm-v0")
    dataset = minari.MinariDataset(Path("arm-v0", "data").resolve())
    assert dataset.total_steps == 600
    assert dataset.recover_environment().action_space.shape == (3,)


@pytest.mark.parametrize("run", TRANSFERS)
def test_a_migrated_run_acts_the_same_and_is_finished(project, dail, run):
    dail("migrate", run)
    assert results_of(run)["version"] == 2
    for name in POLICIES:
        if name.startswith(f"{run}/"):
            assert_acts_as_released(run, name)
    before = results_of(run)
    dail(*INTERFACE["commands"][run], "--out", run)
    assert results_of(run) == before
