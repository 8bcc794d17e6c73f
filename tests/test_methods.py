"""Plug-in methods. The Makefile installs `examples/own_method`."""

import json
from importlib.metadata import EntryPoint

import gymnasium as gym
import numpy as np
import pytest
from onnx_acting import assert_exports_faithfully

import dail as package
from dail.core import plugins
from dail.sampling.sharing import TRIAL_STEPS
from examples import write_scenario

POINT = 'env = "robots:Point-v0"\n'
POINTS = f'[expert]\n{POINT}policy = "robots:reach"\n[learner]\n{POINT}'
PLAIN = """
from dataclasses import dataclass
from dail.methods import Fitted, Method

@dataclass(frozen=True)
class Halved:
    inner: object
    def memory(self, count):
        return self.inner.memory(count)
    def act(self, state, memory):
        action, memory = self.inner.act(state, memory)
        return action / 2, memory

class Unlisted(Method):
    needs_body = False
    def fit(self, data):
        return Fitted(Halved(data.expert.policy))

class Listed(Unlisted):
    controllers = (Halved,)

class Unfinished(Method):
    pass
"""


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Makes `plain:CLASS` the only plug-in, and returns the command that runs it."""
    (tmp_path / "plain.py").write_text(PLAIN)
    monkeypatch.syspath_prepend(tmp_path)

    def install(value, name="halved"):
        entries = {name: EntryPoint(name, value, plugins.GROUP)} if value else {}
        monkeypatch.setattr(plugins, "installed", lambda: entries)
        scenario = write_scenario(tmp_path, POINTS)
        return "transfer", scenario, "--method", name, "--episodes", 4, "--out", tmp_path / "run"

    return install


@pytest.mark.slow
def test_the_example_runs_stands_in_the_table_loads_and_exports(dail, tmp_path):
    options = (
        "--episodes",
        20,
        "--only-baselines",
        "ik",
        "--learner-steps",
        3000,
        "--tracker.updates",
        400,
    )
    assert "nearest *" in dail(
        "transfer", "reach-embodiment", "--method", "nearest", *options, "--out", tmp_path
    )
    rows = json.loads((tmp_path / "results.json").read_text())["success"]
    assert min(rows["nearest"]["rate"], rows["ik"]["rate"]) >= 0.8
    assert_exports_faithfully(tmp_path, "nearest", gym.make("dail/ReachCorner-v0"), tmp_path)


def test_the_example_says_why_it_does_not_apply(refusal, tmp_path):
    assert "and no objects" in refusal(
        "transfer", "push-all", "--method", "nearest", "--out", tmp_path
    )


def test_a_method_with_no_body_controller_takes_no_play(install, dail, tmp_path):
    assert "halved *" in dail(*install("plain:Listed"))
    assert (
        json.loads((tmp_path / "run/results.json").read_text())["learner_steps"] == 1 + TRIAL_STEPS
    )
    observation = gym.make("Point-v0").reset(seed=0)[0]
    ours, theirs = (package.load_policy(tmp_path / "run", name) for name in (None, "expert"))
    np.testing.assert_allclose(ours(observation), theirs(observation) / 2, atol=1e-6)
    install(None)
    with pytest.raises(package.InputError, match="install the package plain"):
        package.load_policy(tmp_path / "run")


@pytest.mark.parametrize(
    ("value", "name", "cause"),
    [
        ("plain:Unfinished", "halved", "must be a subclass of dail.methods.Method with a `fit`"),
        ("plain:Absent", "halved", "cannot load the method 'halved' from plain:Absent"),
        ("plain:Listed", "expert", "cannot be called 'expert'"),
        ("plain:Listed", "../up", "cannot be called '../up'"),
    ],
)
def test_a_faulty_plug_in_is_refused_before_any_work(
    install, refusal, tmp_path, value, name, cause
):
    assert cause in refusal(*install(value, name))
    assert not (tmp_path / "run").exists()


def test_a_class_that_the_method_does_not_list_is_never_built(install, tmp_path):
    scenario = install("plain:Unlisted")[1]
    with pytest.raises(package.InputError, match="add the class there"):
        package.transfer(scenario, tmp_path / "run", method="halved", episodes=4)
