import gymnasium as gym
import numpy as np
import pytest
from bodies import Balancer
from onnx_acting import assert_exports_faithfully
from scipy.stats import wasserstein_distance

import dail as package
from dail.core.arrays import Affine
from dail.core.episodes import Episode
from dail.evaluation.likeness import Likeness
from dail.evaluation.scores import score
from dail.maps.grounded.controller import ActionMap
from examples import write_scenario

pytestmark = pytest.mark.slow

EXPERT = '[expert]\nenv = "bodies:Balancer-v0"\npolicy = "bodies:balance"\n'
LEARNER = '[learner]\nenv = "bodies:Balancer-v0"\n'
QUICK = {
    "expert_steps": 4000,
    "updates": 500,
    "model": {"hidden": [16], "updates": 500},
    "finetune": {"hidden": [32, 32], "discount": 0.95, "actor_rate": 1e-3, "change_penalty": 0.01},
}


def transfer(folder, kwargs, **settings):
    folder.mkdir(exist_ok=True)
    scenario = write_scenario(folder, f"{EXPERT}{LEARNER}kwargs = {{ {kwargs} }}")
    settings = {"episodes": 8, "learner_steps": 6000, "grounded": QUICK} | settings
    return package.transfer(scenario, folder / "run", **settings)


def test_crossed_wires_are_found_whatever_the_learners_reward(tmp_path, dail, refusal):
    wiring = np.array([[0, -2], [1.5, 0.5]])
    results = transfer(tmp_path, f"wiring = {wiring.tolist()}")
    rows = results["success"]
    assert results["chosen"] == "grounded" and results["learner_steps"] <= 6000
    assert rows["grounded"]["of_expert"] > 0.97 and rows["unaligned"]["of_expert"] < 0.2
    assert results["diagnosis"]["warnings"] == []
    found = package.load_policy(tmp_path / "run").controller.inner.action_map.inverse.matrix
    np.testing.assert_allclose(found, np.linalg.inv(wiring), atol=0.03)

    transfer(tmp_path / "unpaid", f"wiring = {wiring.tolist()}, pays = -1")
    other = package.load_policy(tmp_path / "unpaid/run").controller.inner.action_map.inverse.matrix
    np.testing.assert_array_equal(other, found)

    assert "of expert" in dail("evaluate", tmp_path / "run", "--episodes", 2)
    assert "| return" in dail("report", tmp_path / "run")
    again = "--alignment", tmp_path / "run", "--out", tmp_path / "again"
    assert "without --alignment" in refusal("transfer", tmp_path / "mine.toml", *again)


def test_damping_is_made_up_for_and_the_policy_exports(tmp_path):
    cloned = {"clone_expert": True, "data": {"expert_task": 1000}, "clone": {"updates": 200}}
    rows = transfer(tmp_path, "damping = 8, wiring = [[2, 0], [0, 2]]", **cloned)["success"]
    assert rows["grounded"]["of_expert"] > 0.9 and rows["unaligned"]["of_expert"] < 0.7
    env = gym.wrappers.TimeLimit(Balancer(damping=8), 20)
    assert_exports_faithfully(tmp_path / "run", "grounded", env, tmp_path)


def test_a_weak_body_is_named(tmp_path):
    diagnosis = transfer(tmp_path, "wiring = [[0.2, 0], [0, 0.2]]", learner_steps=1500)["diagnosis"]
    assert diagnosis["cause"] == "strength" and "100,000 steps" in diagnosis["warnings"][0]


@pytest.mark.long
def test_fine_tuning_mends_a_map_under_which_the_body_falls(tmp_path, monkeypatch):
    feeble = ActionMap(Affine(0.15 * np.eye(2, dtype="f"), np.zeros(2, "f")))
    figures = {"likeness": 0.3, "survival": 0.4, "weakness": 0.0, "learner_steps": 0}
    monkeypatch.setattr("dail.maps.grounded.method._best_map", lambda *_: (feeble, figures))
    monkeypatch.setattr("dail.maps.grounded.method._LEAST_FINETUNING", 0)
    monkeypatch.setattr("dail.maps.grounded.gait._TRIAL_STEPS", 300)
    results = transfer(tmp_path, "pays = 1", learner_steps=16_000)
    assert results["learner_steps"] == 16_000
    assert results["success"]["grounded"]["of_expert"] > 0.5  # it starts under 0.2
    assert results["diagnosis"]["methods"]["grounded"]["survival"] > 0.9


@pytest.mark.parametrize(
    ("text", "flags", "cause"),
    [
        (EXPERT + '[learner]\nenv = "Pendulum-v1"', [], "[expert] needs an `effector`"),
        (EXPERT + '[learner]\nenv = "dail/Reach-v0"', [], "[expert] needs an `effector`"),
        (EXPERT + LEARNER, ["--method", "shadow"], "only grounded can run"),
        (EXPERT + LEARNER, ["--policy", "missing.zip"], "missing.zip"),
        (None, ["--method", "grounded"], "the same observation"),
    ],
)
def test_what_does_not_fit_is_refused(tmp_path, refusal, text, flags, cause):
    scenario = write_scenario(tmp_path, text) if text else "push-embodiment"
    assert cause in refusal("transfer", scenario, *flags, "--out", tmp_path / "run")
    assert not (tmp_path / "run").exists()


def episode(states, **others):
    return Episode(states, *np.zeros((2, len(states) - 1, 1)), **others)


def test_likeness_is_survival_and_a_wasserstein_distance():
    rng = np.random.default_rng(0)
    theirs, ours = rng.normal(0, 2, (4001, 1)), rng.normal(1, 3, (4001, 1))
    likeness = Likeness([episode(theirs)], horizon=4000)
    expected = wasserstein_distance(theirs[:, 0], ours[:, 0]) / theirs.std()
    assert likeness.distance([episode(ours)]) == pytest.approx(expected, rel=0.08)
    assert likeness([episode(theirs, terminated=True)]) == pytest.approx(1 - 1 / np.e)


def test_a_return_has_students_interval():
    episodes = [episode(np.zeros((2, 1)), rewards=np.array([each])) for each in (1.0, 2.0, 3.0)]
    row = score(episodes, judged=False)
    assert (row["return_low"], row["return_high"]) == pytest.approx((-0.484, 4.484), abs=1e-3)


def test_an_altered_body_with_doubled_gears_needs_half_the_action():
    own, altered = gym.make("Hopper-v5"), gym.make("dail/AlteredBody-v0", base="Hopper-v5", gears=2)
    for env in (own, altered):
        env.reset(seed=0)
    action = np.array([0.4, -0.2, 0.6], "f")
    np.testing.assert_allclose(altered.step(action / 2)[0], own.step(action)[0], atol=1e-9)
