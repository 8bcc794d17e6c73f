"""Every built-in scenario runs with its default methods and baselines. `make test-scenarios`."""

import importlib.util

import pytest

import dail as package
from dail.scenarios.file import built_in

NARROW = {"hidden": [8], "updates": 100}
TINY = {
    "episodes": 1,
    "steps": 2048,  # of an expert that has to be trained
    "data": {
        "learner_play": 320,
        "expert_play": 200,
        "expert_task": 300,
        "expert_starts": 8,
        "frame_starts": 8,
        "proxy": 250,
        "proxy_training": 1000,
    },
    "model": NARROW,
    "tracker": NARROW,
    "maps": NARROW | {"restarts": 1},
    "clone": {"updates": 100},
    "ddpg": {"hidden": [8]},
    "pixels": {"steps": 100, "updates": 100},
    "walking": NARROW | {"steps": 600, "rounds": 1, "expert_play": 800, "model": NARROW},
    "grounded": {"steps": 1500, "expert_steps": 600, "updates": 100, "model": NARROW},
}
OUTSIDE = {"metaworld": "metaworld", "robosuite": "robosuite", "panda-gym": "panda_gym"}


@pytest.mark.scenario
@pytest.mark.parametrize("name", [each.name for each in built_in()])
def test_a_built_in_scenario_runs(name, tmp_path):
    for prefix, module in OUTSIDE.items():
        if name.startswith(prefix) and not importlib.util.find_spec(module):
            pytest.skip(f"{module} is not installed")
    results = package.transfer(name, tmp_path, **TINY)
    assert {"expert", "random", results["chosen"]} <= set(results["success"])
    for method in results["steps_by_method"]:
        assert results["success"][method]["mean_return"] is not None  # it is None for NaN
        assert package.load_policy(tmp_path, method).spec.action_dim > 0
