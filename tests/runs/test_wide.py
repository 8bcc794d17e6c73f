"""Observations with thousands of columns."""

import json

import gymnasium as gym
import numpy as np
import pytest
import robots
from onnx_acting import assert_exports_faithfully

import dail as package
from dail.core.storage import load_arrays
from examples import EXPERT, LEARNER, TINY, write_scenario

pytestmark = pytest.mark.slow

WIDE = 'env = "careless:Careless-v0"\nkwargs = { columns = 2000 }'
SCENARIO = EXPERT + LEARNER.replace('env = "robots:Scara-v0"', WIDE)


@pytest.mark.long
def test_a_learner_among_2000_columns_of_noise_pushes(tmp_path, dail):
    scenario, before = write_scenario(tmp_path, SCENARIO), robots.STEPS.get("Careless", 0)
    settings = {"method": "shadow", "learner_steps": 2600, "episodes": 30, "baselines": False}
    results = package.transfer(scenario, tmp_path / "run", **settings)
    assert results["success"]["shadow"]["rate"] >= 0.85
    holds = robots.STEPS["Careless"] - before - 30 * 60 - 2600  # at most one after each episode
    assert results["learner_steps"] == 2600 and 0 <= holds <= 30
    kept = load_arrays(tmp_path / "run" / "learner" / "columns.safetensors")[0]["kept"]
    assert kept.tolist() == [0, 1, 2, 3, 4, 5]
    row = json.loads(dail("evaluate", tmp_path / "run", "--episodes", 30, "--json"))
    assert row == results["success"]["shadow"]
    reused = package.transfer(scenario, tmp_path / "reused", alignment=tmp_path / "run", **settings)
    assert reused["success"] == results["success"]


@pytest.mark.long
def test_a_wide_expert_is_narrowed_and_exports(tmp_path):
    domain = SCENARIO.partition("[learner]")[2]
    scenario = write_scenario(
        tmp_path, f'[expert]{domain}policy = "careless:still"\n[learner]{domain}'
    )
    settings = TINY | {"method": ["shadow", "gama"], "clone_expert": True, "baselines": False}
    results = package.transfer(scenario, tmp_path / "run", **settings)
    assert list(results["success"]) == ["expert", "shadow", "gama"]
    assert (
        "the expert has 2,006 observation columns, and methods read 6 of them" in results["notes"]
    )
    env, policy = gym.make("Careless-v0", columns=2000), package.load_policy(tmp_path / "run")
    assert np.shape(policy(env.reset(seed=0)[0])) == (2,)
    assert_exports_faithfully(tmp_path / "run", "shadow", env, tmp_path)


def test_past_the_limit_the_refusal_names_it(refusal, tmp_path):
    scenario = write_scenario(tmp_path, SCENARIO.replace("2000", "50000"))
    assert "past the limit of 20,000" in refusal("transfer", scenario, "--out", tmp_path / "run")
