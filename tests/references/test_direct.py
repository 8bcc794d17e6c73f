import json
import subprocess
import sys

import gymnasium as gym
import numpy as np
import pytest
from foreign import Picker
from onnx_acting import assert_exports_faithfully

import dail as package
from examples import PICKER, TINY, write_scenario

pytestmark = pytest.mark.slow

EXPERT = f'[expert]{PICKER}policy = "foreign:pick"\n'
QUICK = {
    "episodes": 20,
    "baselines": False,
    "model": {"updates": 1500},
    "tracker": {"updates": 500},
}


@pytest.fixture(scope="module")
def hurried(tmp_path_factory):
    """A learner with few steps, a wider block, and a reversed gripper that starts shut."""
    folder = tmp_path_factory.mktemp("hurried")
    kwargs = "step = 0.04, response = 0.8, block = 0.05, starts_open = false, sign = -1"
    text = f"{EXPERT}[learner]{PICKER}kwargs = {{ {kwargs}, max_episode_steps = 40 }}"
    settings = QUICK | {"method": "direct", "learner_steps": 3000}
    return folder, package.transfer(write_scenario(folder, text), folder / "run", **settings)


def test_what_an_action_means_is_learned_from_play(hurried):
    direct = package.load_policy(hurried[0] / "run").controller.inner.source.hands[0]
    np.testing.assert_allclose(direct.arm.gain, 0.01 * np.eye(4, 3), atol=5e-4)
    np.testing.assert_allclose(direct.arm.response, 0.25, atol=0.02)
    np.testing.assert_allclose(
        [direct.arm.low, direct.arm.high], [Picker.LOW, Picker.HIGH], atol=0.01
    )
    closing = direct.grip.fingers.model.change(np.full((1, 1), 0.04), np.array([[0, 0, 0, 1.0]]))
    assert closing[0, 0] == pytest.approx(-0.01, rel=0.05)
    assert direct.grip.fingers.holding == pytest.approx(0.03, abs=1e-3)


def test_the_last_frame_is_filled_in_from_the_shared_columns(hurried):
    fill = package.load_policy(hurried[0] / "run").controller.inner.source.fill
    shared, change = np.linspace(0.01, 0.1, 10), np.linspace(-0.01, 0.01, 10)
    state = fill(np.hstack([shared, change, np.zeros(4)]))
    np.testing.assert_allclose(state[7:10], shared[:3] - change[:3], atol=1e-5)
    assert state[3] == pytest.approx(1250 * shared[3], rel=1e-4)


def test_a_learner_that_is_short_of_time_takes_several_expert_steps_at_once(hurried):
    results = hurried[1]
    assert results["diagnosis"]["methods"]["direct"]["clock"] > 1.5
    assert results["success"]["direct"]["rate"] >= 0.9
    assert results["diagnosis"]["cause"] is None
    assert (hurried[0] / "run" / "paths.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.long
def test_a_slow_learner_takes_part_of_a_step(tmp_path):
    text = f"{EXPERT}[learner]{PICKER}kwargs = {{ step = 0.003, max_episode_steps = 400 }}"
    settings = QUICK | {"method": "direct", "learner_steps": 3000}
    results = package.transfer(write_scenario(tmp_path, text), tmp_path / "run", **settings)
    assert results["diagnosis"]["methods"]["direct"]["clock"] < 0.5
    assert results["success"]["direct"]["rate"] >= 0.9


def test_a_further_skill_needs_no_tensorflow(hurried, tmp_path):
    script = (
        f"import dail, json, sys; r = dail.transfer({str(hurried[0] / 'mine.toml')!r}, 'run', "
        f"method='direct', alignment={str(hurried[0] / 'run')!r}, episodes=5, baselines=False)\n"
        "print(json.dumps([r['learner_steps'], 'tensorflow' in sys.modules]))"
    )
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True)
    assert json.loads(done.stdout) == [0, False]


@pytest.mark.long
def test_methods_are_tried_on_the_experts_robot_and_a_failed_grasp_is_named(tmp_path):
    text = f"{EXPERT}[learner]{PICKER}kwargs.block = 1"  # nothing can succeed here
    settings = QUICK | {
        "method": ["shadow", "direct"],
        "data": {"learner_play": 3000, "expert_play": 1500, "expert_task": 1500},
    }
    results = package.transfer(write_scenario(tmp_path, text), tmp_path / "run", **settings)
    assert results["trials"]["direct"] >= 0.9 and results["chosen"] == "direct"
    assert results["success"]["direct"]["rate"] == 0
    # The noise in the compared episodes puts even the true model about a stride away.
    drift = results["diagnosis"]["methods"]["shadow"]["episode_drift"]
    assert drift < 1.5 * results["diagnosis"]["expert_stride"]
    assert results["diagnosis"]["cause"] == "grasp"


def test_a_cloned_expert_with_a_gripper_exports(tmp_path):
    scenario = write_scenario(tmp_path, f"{EXPERT}[learner]{PICKER}")
    settings = TINY | {"method": "direct", "clone_expert": True, "baselines": False}
    package.transfer(scenario, tmp_path / "run", **settings)
    assert_exports_faithfully(tmp_path / "run", None, gym.make("Picker-v0"), tmp_path)


def test_an_expert_under_torque_control_is_refused_before_the_learner_plays(refusal, tmp_path):
    line = refusal("transfer", "push-all", "--method", "direct", "--out", tmp_path)
    assert "not steps of its effector" in line and "--method shadow" in line
    assert not (tmp_path / "learner").exists()
