import gymnasium as gym
import numpy as np
import pytest
from onnx_acting import assert_exports_faithfully
from scipy.spatial.transform import Rotation
from walkers import Cart, Sled

import dail as package
from dail.control.gait.body import find_body
from dail.control.gait.controller import Base
from dail.control.gait.room import room_of
from dail.controllers.behaviours import Play
from dail.core.arrays import picking
from dail.core.episodes import Episode
from dail.references.pace.method import gait_period
from dail.scenarios.domains import open_domains
from dail.scenarios.file import load_scenario
from examples import write_scenario

pytestmark = pytest.mark.slow

PUCK = '[expert]\nenv = "walkers:Puck-v0"\npolicy = "walkers:round_the_pillar"\n'
CART = '[learner]\nenv = "walkers:Cart-v0"\nframe = { scale = 0.5 }\n'
BASE = 'base = { rotation = "observation[0]", format = "angle" }\n'
SLED = 'env = "walkers:Sled-v0"\ngoal = "observation[0:2]"\nvelocity = "observation[2]"\n'
SLEDS = f'[expert]\n{SLED}policy = "walkers:keep_the_pace"\n[learner]\n{SLED}'
QUICK = {
    "episodes": 10,
    "learner_steps": 6000,
    "clone_expert": True,
    "data": {"expert_task": 1500},
    "clone": {"updates": 300},
    "model": {"updates": 300},
    "walking": {
        "rounds": 2,
        "expert_play": 8000,
        "hidden": [32, 32],
        "updates": 300,
        "unroll": 10,
        "learning_rate": 5e-3,
        "model": {"hidden": [32], "updates": 500},
    },
}


def test_a_cart_drives_round_the_pillar_and_its_gait_serves_again(tmp_path, refusal):
    run, scenario = tmp_path / "run", write_scenario(tmp_path, PUCK + CART + BASE)
    results = package.transfer(scenario, run, **QUICK)
    rates = {name: row["rate"] for name, row in results["success"].items()}
    assert results["chosen"] == "direct" and results["learner_steps"] <= 6000
    assert rates["direct"] >= 0.9 and rates["straight"] <= 0.3 and "shadow" in rates
    assert results["diagnosis"]["warnings"] == []
    assert_exports_faithfully(run, "direct", gym.wrappers.TimeLimit(Cart(), 20), tmp_path)

    moved = CART.replace("0.5 }", "0.5, offset = [0.01, 0] }") + "kwargs = { pays = -1 }\n"
    scenario = write_scenario(tmp_path, PUCK + moved + BASE)
    again = package.transfer(scenario, tmp_path / "again", method="direct", alignment=run, **QUICK)
    assert again["learner_steps"] == 0 and again["success"]["direct"]["rate"] >= 0.9
    scenario = write_scenario(tmp_path, PUCK + CART)
    assert "learner base" in refusal("transfer", scenario, "--alignment", run)


def test_other_motors_keep_the_experts_changing_pace(tmp_path, refusal):
    scenario = write_scenario(tmp_path, SLEDS + "kwargs = { motors = [-0.6, 0.2, 0.5] }")
    results = package.transfer(scenario, tmp_path / "run", **QUICK)
    assert results["chosen"] == "pace" and results["diagnosis"]["warnings"] == []
    assert results["success"]["pace"]["of_expert"] > 0.85
    assert results["success"]["random"]["of_expert"] < 0.5
    env = gym.wrappers.TimeLimit(Sled([-0.6, 0.2, 0.5]), 20)
    assert_exports_faithfully(tmp_path / "run", "pace", env, tmp_path)
    assert "without --alignment" in refusal("transfer", scenario, "--alignment", tmp_path / "run")
    assert "--method pace" in refusal("transfer", scenario, "--method", "shadow")


@pytest.mark.long
def test_a_swimmer_with_a_fourth_link_finds_a_stroke(tmp_path):
    settings = {"episodes": 2, "baselines": False, "data": {"expert_task": 2000}}
    results = package.transfer("swimmer-links", tmp_path, learner_steps=60_000, **settings)
    assert results["success"]["pace"]["of_expert"] > 0.6 and results["learner_steps"] <= 60_000
    env = gym.make("dail/FourLinkSwimmer-v0", max_episode_steps=20)
    assert_exports_faithfully(tmp_path, "pace", env, tmp_path)


@pytest.mark.parametrize(
    ("text", "says"),
    [
        (PUCK + CART + BASE.replace("angle", "wxyz"), "has 4 columns, not 1"),
        (PUCK + CART + BASE.replace("angle", "quat"), "rotation format of base"),
        (PUCK + CART + BASE.replace("[0]", "[0:4]").replace("angle", "wxyz"), "no rotation in"),
        (PUCK + CART + BASE + 'velocity = "observation[1]"', "leave `velocity` out"),
        (PUCK + CART + BASE + 'gripper = "observation[3]"', "leave out its `gripper`"),
        (SLEDS.replace('velocity = "observation[2]"', "", 1), "the same `velocity`"),
    ],
)
def test_walkers_that_are_described_wrongly(tmp_path, refusal, text, says):
    assert says in refusal("transfer", write_scenario(tmp_path, text), "--out", tmp_path / "run")


def test_a_view_is_the_same_in_every_place_and_heading():
    base = Base(
        picking(range(4), 8), "xyzw", np.eye(3)[:1], picking([4, 5], 8), (picking([6, 7], 8),)
    )
    rng, views = np.random.default_rng(0), []
    bodies, places, vectors = (
        Rotation.from_rotvec(rng.normal(0, 0.3, (2, 3))),
        *rng.normal(size=(2, 2, 3)),
    )
    for yaw in (0, 1, -2.5):
        turn = Rotation.from_euler("z", yaw)
        parts = (
            (turn * bodies).as_quat(),
            turn.apply(places)[:, :2] + yaw,
            turn.apply(vectors)[:, :2],
        )
        before, now = np.hstack(parts)[:, None]
        views.append(base.view(now, base.pose(before))[0])
    np.testing.assert_allclose(views[1:], [views[0]] * 2, atol=1e-6)
    np.testing.assert_allclose(views[0][:3], bodies[1].inv().apply([0, 0, 1]), atol=1e-6)


def test_the_ants_velocity_is_found_and_its_contact_forces_are_left_out():
    with open_domains(load_scenario("ant-umaze"), copies=2) as (_, ant):
        play = ant.live.steps(Play(8, 0.6), 800, np.random.default_rng(0), horizon=80)
    body = find_body(ant.layout, play)
    assert [each.matrix.argmax(axis=0).tolist() for each in body.base.vectors] == [[13, 14]]
    assert body.columns.matrix.argmax(axis=0).tolist() == [0, *range(5, 13), *range(15, 27)]


def test_a_walker_is_led_from_the_sides_of_a_passage():
    room = room_of(list(np.random.default_rng(0).uniform([0, 0], [8, 1], (100, 200, 2))))
    low, middle, high = room.inwards(np.array([[4, 0.1], [4, 0.5], [4, 0.9]]))
    assert low[1] > 1 > 0.2 > np.abs(middle).max() and high[1] < -1


def test_a_gaits_period_is_told_from_a_slower_pattern():
    steps = np.arange(1000)[:, None]
    actions = 0.3 * np.sin(2 * np.pi * steps / 16) + 0.5 * np.sin(2 * np.pi * steps / 300)
    assert gait_period([Episode(np.zeros((1001, 1)), actions, actions)]) == 16
    smooth = np.sin(2 * np.pi * steps / 125)
    assert gait_period([Episode(np.zeros((1001, 1)), smooth, smooth)]) == 1


@pytest.mark.parametrize(
    ("name", "columns", "actions", "speed"),
    [("ThreeLeggedCheetah", 23, 9, 11), ("FourLinkSwimmer", 10, 3, 4)],
)
def test_bodies_with_a_limb_more(name, columns, actions, speed):
    env = gym.make("dail.envs:dail/SpeedPattern-v0", base=f"dail/{name}-v0", top=2.0, period=8)
    first, _ = env.reset(seed=0)
    assert first.shape == (columns + 2,) and env.action_space.shape == (actions,)
    seen, reward, _, _, info = env.step(np.ones(actions))
    assert seen[speed] == env.unwrapped.data.qvel[0]
    assert seen[-2:] @ first[-2:] == pytest.approx(np.cos(np.pi / 4))
    assert reward == pytest.approx(1 - abs(info["x_velocity"] - 1 - seen[-1]))
