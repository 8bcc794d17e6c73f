import json

import numpy as np
import pytest

import dail as package

CODE = """
class Counting:
    def __init__(self): self.steps = 0
    def __call__(self, seen):
        self.steps += 1
        return [0.1 * self.steps]

class Predicting:
    def predict(self, seen, deterministic=False): return [seen[0] * deterministic], None

class Needy:
    def __init__(self, gain): ...
    def get_action(self, seen): ...
"""


@pytest.fixture(autouse=True)
def module(tmp_path, monkeypatch):
    (tmp_path / "my_experts.py").write_text(CODE)
    monkeypatch.chdir(tmp_path)


def test_a_class_without_reset_is_made_anew_for_each_episode():
    policy = package.load_expert("my_experts:Counting", "Pendulum-v1")
    first = [policy(np.zeros(3))[0] for _ in range(2)]
    policy.reset()
    assert [*first, policy(np.zeros(3))[0]] == pytest.approx([0.1, 0.2, 0.1], abs=1e-6)


def test_predict_is_asked_for_its_deterministic_action():
    policy = package.load_expert("my_experts:Predicting", "Pendulum-v1")
    assert policy(np.array([0.7, 0, 0])) == pytest.approx([0.7], abs=1e-6)


def test_each_episode_has_an_object_of_its_own(dail):
    arguments = "foreign:NestedPusher", "--env", "foreign:Nested-v0", "--episodes", 20, "--json"
    assert json.loads(dail("evaluate", *arguments))["rate"] >= 0.9


def test_a_class_that_needs_arguments_is_refused(refusal):
    assert "no arguments" in refusal("evaluate", "my_experts:Needy", "--env", "Pendulum-v1")
