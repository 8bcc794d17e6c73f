"""Limits hold for any behaviour, with a model or without."""

import importlib.util
from dataclasses import dataclass
from pathlib import Path

import arms
import numpy as np
import pytest

import dail as package
from dail.controllers.behaviours import Held, OpenLoop, Play, Uniform
from dail.core.locations import DATA
from dail.core.specs import Spec
from dail.envs.making import Recipe
from dail.robots import watchdog
from dail.robots.careful import CONTACT, JOINT_SPEED
from dail.robots.probing import find_drive
from dail.sampling.rollout import rollout
from dail.scenarios.domains import open_domains
from dail.scenarios.file import load_scenario
from examples import PICKER, write_scenario

REACH = f"""[expert]
env = "FetchReach-v4"
policy = "{(DATA / "experts" / "fetch-reach").as_posix()}"
[learner]
env = "arms:JointArm-v0"
effector = "tip"
goal = "goal"
frame = "auto"
"""
JOINTS = 'joints = "joints"\n'
SPEEDS = "kwargs = { targets = false }\n"
MODEL = 'model = "arm.urdf"\n'


def largest_step():
    return max(np.abs(wanted - joints).max() for joints, wanted in arms.SENT)


@pytest.fixture
def scenario(tmp_path):
    arms.SENT.clear()
    (tmp_path / "arm.urdf").write_text(arms.URDF)
    return lambda text: write_scenario(tmp_path, text)


@pytest.mark.parametrize("keys", [JOINTS, JOINTS + SPEEDS, JOINTS + MODEL])
def test_check_moves_an_arm_from_where_it_is(dail, scenario, keys):
    dail("check", scenario(REACH + keys))
    assert 0.01 < largest_step() < 0.1


@pytest.mark.parametrize("keys", [JOINTS, JOINTS + SPEEDS, JOINTS + MODEL, JOINTS + MODEL + SPEEDS])
def test_any_actions_stay_within_the_table_of_limits(scenario, keys):
    limits = "[learner.limits]\nfloor = 0.05\njoint_speed = 1.0\n"
    limits += "joint_range = [[0.6, 1.3], [-2, 2], [0, 2]]"
    with open_domains(load_scenario(scenario(REACH + keys + limits))) as (_, learner):
        learner.live.steps(Held(Uniform(3), 25), 1200, np.random.default_rng(0))
    joints = np.array([each for each, _ in arms.SENT])
    assert 0.05 < min(arms.tip(each)[2] for each in joints) < 0.09
    assert 0.59 < joints[:, 0].min() < 0.65 and joints[:, 0].max() < 1.31
    assert largest_step() * (1 if SPEEDS in keys else 0.7) < 1.2 * 1.0 * arms.Arm.dt


def test_the_floor_binds_the_tool_point_and_not_the_wrist(scenario):
    text = REACH.replace('"tip"', '{ position = "tip", offset = [0, 0, -0.04] }')
    with open_domains(load_scenario(scenario(text + JOINTS + "limits.floor = 0.05"))) as (
        _,
        learner,
    ):
        learner.live.steps(Held(Uniform(3), 25), 1200, np.random.default_rng(0))
    assert 0.05 < min(arms.tip(joints)[2] for joints, _ in arms.SENT) - 0.04 < 0.09


@pytest.mark.slow
def test_the_forecast_warns_of_a_skill_under_the_floor(scenario, tmp_path):
    follows = []
    for floor in (0.0, 0.3):
        file = scenario(REACH + JOINTS + MODEL + f"limits.floor = {floor}")
        results = package.transfer(file, tmp_path / str(floor), method=["direct"], episodes=1)
        follows.append(results["diagnosis"]["forecast"]["follows"])
    assert follows[0] < 0.01 < 0.03 < follows[1]


def test_limits_that_cannot_be_kept_are_refused(refusal, scenario):
    text = REACH + 'joints = "goal"\n[learner.limits]\nfloor = 0'
    assert "cannot be kept" in refusal(
        "check", scenario(text.replace('goal = "goal"', 'goal = "joints"'))
    )


@dataclass
class Interrupted:
    def start(self, count, rng):
        actions = iter(np.full((3, 1, 3), 0.3, "f"))
        return lambda states: (next(actions, None) if len(arms.SENT) < 3 else self.stop(),) * 2

    def stop(self):
        raise KeyboardInterrupt


def test_a_robot_that_may_be_real_is_left_at_rest():
    robot = Recipe("arms:JointArm-v0", {"targets": False}).robot()
    arms.SENT.clear()
    with pytest.raises(KeyboardInterrupt):
        rollout(robot, Interrupted(), [0], 10)
    rollout(robot, OpenLoop(np.ones((5, 3), "f")), [0], 5)
    moved = [bool((wanted != joints).any()) for joints, wanted in arms.SENT]
    assert moved == [True] * 3 + [False] + [True] * 5 + [False]


def test_a_step_that_hangs_is_named(monkeypatch, caplog):
    monkeypatch.setattr(watchdog, "PATIENCE", -1)
    monkeypatch.setattr(watchdog.log.parent, "propagate", True)
    with watchdog.watched("lab:Rig-v0"):
        watchdog.report_hangs(set())
    assert "a step of lab:Rig-v0 has not returned" in caplog.text


def test_a_gripper_that_never_moves_is_refused(refusal, scenario):
    stuck = PICKER.replace(
        'columns = "observation[3]"', 'columns = "observation[3]", weights = [0]'
    )
    assert "never changes" in refusal("check", scenario(f"[expert]{PICKER}[learner]{stuck}"))


@pytest.mark.skipif(not importlib.util.find_spec("ogbench"), reason="needs ogbench")
@pytest.mark.slow
def test_the_ur5e_never_touches_the_table_or_itself():
    tutorial = load_scenario(Path(__file__).parents[2] / "docs/tutorial/ur5e.toml")
    with open_domains(tutorial, copies=2) as (_, learner):
        rng = np.random.default_rng(0)
        wild, gentle = (
            learner.live.steps(each, 600, rng) for each in (Held(Uniform(7), 30), Play(7))
        )
    assert not any(each.infos[CONTACT].any() for each in wild + gentle)
    assert max(each.infos[JOINT_SPEED].max() for each in wild) < 2.4
    assert min(each.states[:, 2].min() for each in wild) < 0.06  # it did go down to the table
    for episode in gentle:
        np.testing.assert_allclose(episode.states[-1, 6:12], episode.states[0, 6:12], atol=0.1)


@pytest.mark.slow
@pytest.mark.parametrize("keys", [JOINTS + MODEL, JOINTS + MODEL + SPEEDS, JOINTS, JOINTS + SPEEDS])
def test_a_users_arm_learns_within_its_limits(scenario, tmp_path, keys):
    settings = {"method": "direct", "baselines": False, "copies": 1, "episodes": 10}
    results = package.transfer(scenario(REACH + keys), tmp_path / "run", **settings)
    assert largest_step() < 0.1
    assert results["safety"]["play"]["peak_joint_speed"] < 1.8
    assert results["success"]["direct"]["rate"] >= 0.9
    assert results["safety"]["play"]["resets"] <= (10 if MODEL in keys else 40)


@pytest.mark.slow
def test_a_model_gives_the_effector_and_a_goal_may_be_fixed(scenario, tmp_path):
    goal = (arms.tip([1.0, -0.6, 1.6]) + 0.05).tolist()
    text = REACH.replace('"goal"', str(goal)) + JOINTS + MODEL
    (tmp_path / "arm.urdf").write_text(arms.URDF.replace('"tip"', '"tool"'))
    package.transfer(
        scenario(text.replace('"tip"', '"tool"')), tmp_path / "run", method="direct", episodes=1
    )
    policy, arm = package.load_policy(tmp_path / "run"), arms.Arm()
    seen = arm.reset(seed=0)[0]
    for _ in range(60):
        seen = arm.step(policy(seen))[0]
    np.testing.assert_allclose(seen["tip"], goal, atol=0.015)


def test_soft_position_servos_that_sag_are_limited_at_the_scale_of_their_bounds():
    bounds = np.full(4, 2.5, "f")
    spec, joints = Spec((4,), 0, -bounds, bounds, 500), np.full((1, 4), 0.4)

    def step(action):
        joints[:] += 0.1 * (bounds * action - 0.02 - joints)
        return joints.copy(), False

    drive = find_drive(spec, lambda state: state, joints.copy, step, None, np.arange(joints.size))[
        0
    ]
    np.testing.assert_allclose(drive.scale, bounds, rtol=1e-3)
