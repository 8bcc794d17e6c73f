"""gama, anchored and fine-tuning learn, and their parts do what they say."""

import gymnasium as gym
import numpy as np
import pytest
from onnx_acting import assert_exports_faithfully

import dail as package
from dail.controllers.behaviours import Acting, Play
from dail.controllers.storage import save_controller
from dail.controllers.wrappers import Rebounded
from dail.core.folders import policy_file
from dail.evaluation.scores import evaluate
from dail.maps.alignment.passing import find_passing
from dail.maps.gama.finetune import clearly_best, finetune, scene_geometry
from dail.nn.mlp import MLP, fan_in_uniform
from dail.rl.residual.controller import Residual
from dail.runs.transfer.api import prepared
from dail.scenarios.domains import open_domains
from dail.scenarios.file import load_scenario
from examples import EXPERT, LEARNER, PICKER, TINY, write_scenario

pytestmark = pytest.mark.slow

SMALL = {
    "data": {"learner_play": 2000, "expert_play": 1000, "expert_task": 4000, "proxy": 3000},
    "model": {"updates": 1000},
    "tracker": {"updates": 400},
    "clone": {"updates": 1000},
    "maps": {"updates": 1500, "restarts": 4},
}


def test_gama_and_anchored_learn_to_push(tmp_path):
    settings = SMALL | {"method": ["gama", "anchored"], "episodes": 40, "baselines": False}
    results = package.transfer(write_scenario(tmp_path), tmp_path / "run", **settings)
    assert min(results["success"][name]["rate"] for name in ("gama", "anchored")) >= 0.8
    assert len(results["diagnosis"]["methods"]["gama"]["restart_losses"]) == 4


@pytest.mark.long
def test_most_of_gamas_starts_leave_the_false_minima(tmp_path):
    """Those have losses from 0.5 up, and the true one about 0.1."""
    results = package.transfer("d-r2r", tmp_path, method="gama", episodes=20, baselines=False)
    assert np.median(results["diagnosis"]["methods"]["gama"]["restart_losses"]) < 0.35
    assert results["success"]["gama"]["rate"] >= 0.9


def test_objects_pass_around_the_state_map_with_what_follows_from_them():
    rng = np.random.default_rng(0)
    with open_domains(load_scenario("push-embodiment")) as (expert, learner):
        theirs, ours = (d.live.steps(Play(d.spec.action_dim), 600, rng) for d in (expert, learner))
    passing = find_passing(expert.layout, theirs, learner.layout, ours, with_effector=False)
    assert np.flatnonzero(passing.unread).tolist() == [8, 9, 10, 11]  # the puck, and puck - tip
    mapped, own = rng.random((5, 15)), rng.random((5, 12))
    expected = np.hstack([mapped[:, :11], own[:, 8:10], 3 * (own[:, 8:10] - mapped[:, 9:11])])
    np.testing.assert_allclose(passing.rewrite(np.hstack([mapped, own])), expected, atol=1e-4)


@pytest.mark.long
def test_fine_tuning_lifts_a_policy_whose_actions_are_biased(tmp_path):
    """A policy that is sound but for a constant push, which its own feedback cannot undo."""
    table = 'env = "robots:Point-v0"\n'
    scenario = write_scenario(
        tmp_path, f'[expert]\n{table}policy = "robots:reach"\n[learner]\n{table}'
    )
    settings = {"finetune_steps": 24_000, "finetune": {"critics_first": 2000, "actor_rate": 1e-3}}
    with prepared(scenario, tmp_path / "run", **settings) as run:
        data = run.data()[0]
        start = Rebounded(data.expert.policy, np.full(2, 0.5, "f"), np.array([0.3, -0.3], "f"))
        tuned = finetune(data.expert, data.learner, start).controller
        before, after = (
            evaluate(data.learner.sampler, Acting(each), 50, np.random.default_rng(0))["rate"]
            for each in (start, tuned)
        )
    assert isinstance(tuned, Residual) and before < 0.3 and after > 0.7


def test_a_residual_exports(tmp_path):
    settings = TINY | {"clone_expert": True}
    with prepared(write_scenario(tmp_path), tmp_path / "run", **settings) as run:
        data, rng = run.data()[0], np.random.default_rng(0)
        geometry, spec = scene_geometry(data.learner.layout), data.learner.spec
    network = MLP(fan_in_uniform([spec.state_dim + geometry.size + 6, 8, 2], rng, 0.1), "relu")
    residual = Residual(data.expert.policy, geometry, network.export(), 4)
    save_controller(policy_file(tmp_path / "run", "finetuned"), spec, residual)
    assert_exports_faithfully(tmp_path / "run", "finetuned", gym.make("Scara-v0"), tmp_path)


@pytest.mark.parametrize(
    ("gains", "kept"), [([[0.2, 0.2], [0.3, 0.3]], 2), ([[0.3, -0.1]], 0), ([[0.01, 0.01]], 0)]
)
def test_the_start_is_kept_unless_a_candidate_clearly_leads(gains, kept):
    rng = np.random.default_rng(0)
    scores = [each + 0.1 * rng.standard_normal((40, 2)) for each in [[0, 0], *gains]]
    assert clearly_best(scores) == kept


@pytest.mark.long
def test_a_learner_with_no_effector_runs_gama_alone(tmp_path, refusal, dail):
    settings = TINY | {"data": TINY["data"] | {"proxy_training": 3200}}
    results = package.transfer("reach-no-effector", tmp_path / "run", **settings)
    assert results["chosen"] == "gama" and "shadow is skipped" in results["notes"][0]
    policy, env = (
        package.load_policy(tmp_path / "run"),
        gym.make("dail/Reach-v0", tip_observed=False),
    )
    assert not env.reset(seed=0)[0]["achieved_goal"].any()
    assert policy.controller.inner.translate(np.ones((1, 10), "f"))[0, 6:8].tolist() != [1, 1]
    assert "only gama can run" in refusal("transfer", "push-no-effector", "--method", "shadow")
    assert "not compared" in dail("check", "push-no-effector")
    unseen = LEARNER.replace('"observation[3,2]"', '"none"')
    assert "`proxy` environment" in refusal("check", write_scenario(tmp_path, EXPERT + unseen))


@pytest.mark.long
def test_a_gripper_that_works_the_other_way_round_shuts_when_the_experts_does(tmp_path):
    text = f'[expert]{PICKER}policy = "foreign:pick"\n[learner]{PICKER}'
    scenario = write_scenario(tmp_path, text + "kwargs = { step = 0.02, sign = -1 }")
    package.transfer(
        scenario, tmp_path / "run", method="anchored", baselines=False, clone_expert=True, **TINY
    )
    [fingers] = package.load_policy(tmp_path / "run").controller.inner.fingers
    state = np.zeros((2, fingers.opening.matrix.shape[0]), "f")
    state[:, 3] = 50
    action = fingers(state, np.array([[0, 0, 0, 1], [0, 0, 0, -1]], "f"), np.full((2, 4), 0.3, "f"))
    np.testing.assert_allclose(action, [[0.3] * 3 + [-0.5], [0.3] * 3 + [0.5]], atol=0.05)
    env = gym.make("Picker-v0", step=0.02, sign=-1, max_episode_steps=20)
    assert_exports_faithfully(tmp_path / "run", "anchored", env, tmp_path)


@pytest.mark.long
def test_gama_picks_on_the_panda(tmp_path):
    results = package.transfer("panda-pick", tmp_path, method="gama", episodes=40, baselines=False)
    assert results["success"]["gama"]["rate"] >= 0.7
