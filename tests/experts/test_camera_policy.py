"""A Python expert that needs its images."""

import json

import pytest

from examples import write_scenario

SCENARIO = """
[expert]
env = "spotters:Spot-v0"
kwargs.image = "pixels"
policy = "spotters:spot"

[learner]
env = "spotters:Spot-v0"
kwargs = { image = "", gains = [-0.06, 0.04] }
"""


@pytest.mark.slow
def test_it_is_run_at_home_and_transfers(dail, tmp_path):
    command = "transfer", write_scenario(tmp_path, SCENARIO), "--out", tmp_path / "run"
    command += "--episodes", 10, "--no-baselines", "--method", "replay"
    table = dail(*command)
    results = json.loads((tmp_path / "run" / "results.json").read_text())
    assert (
        results["success"]["expert"]["rate"] == results["success"][results["chosen"]]["rate"] == 1
    )
    assert dail(*command) == table


@pytest.mark.parametrize("key", ["pixels", "observation"])
def test_its_image_may_have_any_key(dail, tmp_path, key):
    scenario = write_scenario(tmp_path, SCENARIO.replace('"pixels"', f'"{key}"'))
    assert "10 of its episodes at home" in dail("check", scenario)


def test_it_can_be_scored(dail):
    printed = dail(
        "evaluate", "spotters:spot", "--env", "spotters:Spot-v0", "--episodes", 3, "--json"
    )
    assert json.loads(printed)["rate"] == 1
