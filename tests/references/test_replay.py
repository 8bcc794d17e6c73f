"""From a few demonstrations, as people give them."""

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
import robots
import wrists
from foreign import pick
from onnx_acting import assert_exports_faithfully

import dail as package
from dail.references.replay.events import strokes
from dail.scenarios.domains import open_domains
from dail.scenarios.file import load_scenario
from examples import LEARNER, PICKER, write_scenario

QUICK = {
    "method": "replay",
    "episodes": 20,
    "baselines": False,
    "learner_steps": 3000,
    "model": {"updates": 1500},
    "tracker": {"updates": 500},
}
SHOWN = '[expert]\nrecordings = ["shown.csv"]'
PICKING = SHOWN + PICKER.replace('env = "foreign:Picker-v0"', "")


def save(folder, takes):
    """Each take is [T, columns] observations. `replay` never reads the actions."""
    rows = [
        pd.DataFrame(take).add_prefix("observation_").assign(episode=n)
        for n, take in enumerate(takes)
    ]
    pd.concat(rows).assign(action_0=lambda table: table.index % 2).to_csv(
        folder / "shown.csv", index=False
    )


def person(seed, frames_per_step=3):
    """Picker's expert with a missed grasp first, pauses, a tremor, and a faster clock."""
    env, rng = gym.make("Picker-v0"), np.random.default_rng(seed)
    seen = [env.reset(seed=seed)[0]]
    for step in range(150):
        action = pick(seen[-1])
        if 10 <= step < 24:
            action = np.array([0, 0, 0, 1 if step < 17 else -1])
        action = 0 * action if step % 40 > 34 and step > 24 and action[3] == 0 else action
        seen.append(env.step(action + np.append(rng.normal(0, 0.1, 3), 0))[0])
    at = np.arange(0, 150, 1 / frames_per_step)
    take = np.stack([np.interp(at, range(151), column) for column in np.transpose(seen)], axis=1)
    return take + rng.normal(0, 0.0005, take.shape)


@pytest.fixture(scope="module")
def picked(tmp_path_factory):
    folder = tmp_path_factory.mktemp("picked")
    save(folder, [person(seed) for seed in range(5)])
    text = f"{PICKING}[learner]{PICKER}kwargs = {{ step = 0.02, block = 0.05, sign = -1 }}"
    return folder, package.transfer(write_scenario(folder, text), folder / "run", **QUICK)


def test_pieces_and_their_anchors_are_found_in_untidy_demonstrations(picked):
    results = picked[1]
    assert results["diagnosis"]["methods"]["replay"]["anchors"] == ["object 1", "the goal"]
    assert results["success"]["replay"]["rate"] >= 0.9
    assert "expert" not in results["success"] and not (picked[0] / "run" / "expert").exists()


def test_it_exports(picked, tmp_path):
    env = gym.make("Picker-v0", step=0.02, block=0.05, sign=-1, max_episode_steps=60)
    assert_exports_faithfully(picked[0] / "run", None, env, tmp_path)


@pytest.mark.slow
def test_one_short_demonstration_is_replayed_and_not_cloned(picked, tmp_path):
    save(tmp_path, [person(0, frames_per_step=1)])
    scenario = write_scenario(tmp_path, (picked[0] / "mine.toml").read_text())
    settings = QUICK | {"method": (), "alignment": picked[0] / "run"}
    results = package.transfer(scenario, tmp_path / "run", **settings)
    assert results["chosen"] == "replay" and results["success"]["replay"]["rate"] >= 0.9
    assert any("shadow is skipped: the recordings hold 149 steps" in n for n in results["notes"])


def test_a_missed_grasp_is_tried_again(picked):
    policy, env = (
        package.load_policy(picked[0] / "run"),
        gym.make("Picker-v0", step=0.02, block=0.05, sign=-1),
    )
    seen, knocked, wins = env.reset(seed=1)[0], False, []
    for _ in range(300):
        if not knocked and seen[3] < 90:  # as the fingers close
            env.unwrapped.block, knocked = env.unwrapped.block + np.array([0.06, 0, 0]), True
        seen, *_, info = env.step(policy(seen))
        wins.append(info["success"])
    assert knocked and wins[-1]


@pytest.mark.slow
def test_a_push_is_turned_towards_the_goal(tmp_path):
    env, takes = gym.make("Gantry-v0"), []
    for seed in range(10):
        seen = [env.reset(seed=seed)[0]]
        for _ in range(50):
            seen.append(env.step(robots.push(seen[-1]).astype("f"))[0])
        takes.append([np.append(each["observation"], each["desired_goal"]) for each in seen])
    save(tmp_path, takes)
    keys = (
        'effector = "observation[4:6]"\nobjects = ["observation[0:2]"]\ngoal = "observation[6:8]"'
    )
    text = f"{SHOWN}\n{keys}{LEARNER}kwargs.max_episode_steps = 120"
    results = package.transfer(write_scenario(tmp_path, text), tmp_path / "run", **QUICK)
    assert package.load_policy(tmp_path / "run").controller.inner.source.anchors.aimed
    assert results["success"]["replay"]["rate"] >= 0.6


@pytest.mark.slow
def test_a_turn_follows_the_object_and_columns_have_the_recordings_own_names(dail, tmp_path):
    dail(
        "collect",
        "wrists:unlock",
        "--env",
        "wrists:Key-v0",
        "--episodes",
        6,
        "--format",
        "robomimic",
        "--out",
        tmp_path / "keys.hdf5",
    )
    points = wrists.table("Key", "angle").split("\n", 3)[3]
    learner = f'[learner]{wrists.table("ArmKey", "wxyz")}joints = "joints"'
    scenario = write_scenario(tmp_path, f'[expert]\nrecordings = ["keys.hdf5"]\n{points}{learner}')
    assert package.transfer(scenario, tmp_path / "run", **QUICK)["success"]["replay"]["rate"] == 1


def test_strokes_ignore_a_tremor_and_keep_their_own_ends():
    opening = np.interp(range(100), [20, 30, 60, 70], [1, 0.4, 0.4, 1]) + 0.01 * np.sin(range(100))
    np.testing.assert_allclose(strokes(opening, 1.0), [(20, 30, True), (60, 70, False)], rtol=0.06)


ARM = """<mujoco><worldbody><body>
<joint name="shoulder" axis="0 0 1" range="-170 170"/><geom size=".01"/>
<body pos=".3 0 0"><joint name="elbow" axis="0 0 1" range="-170 170"/><geom size=".01"/>
<site name="tip" pos=".2 0 0"/></body></body></worldbody></mujoco>"""
JOINTS = f"""{SHOWN}
mjcf = "arm.xml"
effector = "tip"
columns = {{ joints = "observation[0:2]", degrees = true }}
[learner]
env = "foreign:Picker-v0"
effector = "observation[0:3]"
goal = "observation[10:13]"
frame.offset = [0.35, 0.15, -0.15]
"""


@pytest.fixture
def angles(tmp_path):
    (tmp_path / "arm.xml").write_text(ARM)
    angles = np.linspace([-10, 70], [20, 60], 80)
    save(tmp_path, [angles])
    return np.radians(angles).cumsum(axis=1)


@pytest.mark.slow
def test_joint_angles_give_the_hands_pose_and_its_motion_alone_transfers(angles, tmp_path):
    path = np.c_[np.cos(angles) @ [0.3, 0.2], np.sin(angles) @ [0.3, 0.2], np.zeros(80)]
    scenario = write_scenario(tmp_path, JOINTS)
    with open_domains(load_scenario(scenario)) as (expert, _):
        np.testing.assert_allclose(
            expert.layout.position(expert.recordings[0].states), path, atol=1e-6
        )
    results = package.transfer(scenario, tmp_path / "run", **QUICK | {"episodes": 1})
    assert any("only the motion itself transfers" in note for note in results["notes"])
    policy, env = package.load_policy(tmp_path / "run"), gym.make("Picker-v0")
    seen = env.reset(seed=0)[0]
    for _ in range(150):
        seen = env.step(policy(seen))[0]
    np.testing.assert_allclose(seen[:3], path[-1] - [0.35, 0.15, -0.15], atol=0.01)


@pytest.mark.parametrize(
    ("before", "after", "advice"),
    [
        (", degrees = true", "", "check columns.degrees"),
        ('"observation[0:2]"', '"observation[0]"', "2 joints (shoulder, elbow)"),
        ('effector = "tip"', 'effector = "tips"', "did you mean 'tip'"),
        ('mjcf = "arm.xml"', "", "needs the robot's `mjcf`"),
        ("goal =", 'objects = "observation[4:7]"\ngoal =', "only the motion itself transfers"),
    ],
)
def test_joint_angles_that_do_not_fit_are_refused(before, after, advice, angles, refusal, tmp_path):
    assert advice in refusal("check", write_scenario(tmp_path, JOINTS.replace(before, after)))


def test_an_object_that_is_dropped_on_the_way_is_fetched_again(picked):
    policy = package.load_policy(picked[0] / "run")
    env = gym.make("Picker-v0", step=0.02, block=0.05, sign=-1)
    seen = env.reset(seed=1)[0]
    start, dropped = env.unwrapped.block.copy(), False
    for _ in range(300):
        if not dropped and np.linalg.norm(env.unwrapped.block - start) > 0.04:
            env.unwrapped.block, dropped = start + [0, 0.04, 0], True
        seen, *_, info = env.step(policy(seen))
    assert dropped and info["success"]
