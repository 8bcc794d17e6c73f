"""Recorded joints, fingers and worlds, in whatever convention, give the same poses."""

import numpy as np
import pandas as pd
import pytest
from shipped import TURNED, raw_states, stacking

from dail.core.errors import InputError
from dail.scenarios.domains import open_recordings
from dail.scenarios.file import load_scenario
from dail.scenarios.posing import posed_pair
from examples import write_scenario

ARM = """<mujoco><worldbody><body><joint axis="0 0 1" range="-110 110"/><geom size=".01"/>
<body pos=".3 0 0"><joint axis="0 0 1" range="-60 140"/><geom size=".01"/>
<site name="tip" pos=".2 0 0"/></body></body></worldbody></mujoco>"""
DEGREES = np.linspace([-110, 100], [50, -40], 30)
PERCENT = (DEGREES - [0, 40]) / [1.1, 1]


def opened(folder, table):
    return open_recordings(load_scenario(write_scenario(folder, f"[expert]\n{table}\n[learner]")))


def tips(folder, readings, keys):
    (folder / "arm.xml").write_text(ARM)
    rows = pd.DataFrame(readings).add_prefix("observation_")
    rows.assign(episode=0, action_0=rows.index % 2).to_csv(folder / "joints.csv", index=False)
    table = 'recordings = "joints.csv"\nmjcf = "arm.xml"\neffector = "tip"\n'
    expert = opened(folder, table + f'columns = {{ joints = "observation[0:2]", {keys} }}')
    return expert.layout.position(expert.recordings[0].states)[:, :2]


@pytest.mark.parametrize(
    ("readings", "keys"),
    [
        (PERCENT, "percent = true"),
        (DEGREES % 360, "degrees = true"),
        (DEGREES * [-1, 1] + [90, 180], "degrees = true, signs = [-1, 1], zeros = [90, 180]"),
    ],
)
def test_joints_in_any_convention(readings, keys, tmp_path):
    angles = np.radians(DEGREES).cumsum(axis=1)
    expected = np.c_[np.cos(angles) @ [0.3, 0.2], np.sin(angles) @ [0.3, 0.2]]
    np.testing.assert_allclose(tips(tmp_path, readings, keys), expected, atol=1e-6)


@pytest.mark.parametrize(
    ("readings", "keys", "advice"),
    [
        (np.linspace([-100, 60], [45, -50], 30), "degrees = true", "set columns.percent"),
        (DEGREES + [0, 90], "degrees = true", "signs and zeros"),
        (DEGREES, "degrees = true, signs = [1]", "columns.signs has 1"),
        (DEGREES, "degrees = true, percent = true", "keep one"),
    ],
)
def test_a_wrong_convention_is_refused(readings, keys, advice, tmp_path):
    with pytest.raises(InputError, match=advice):
        tips(tmp_path, readings, keys)


@pytest.mark.parametrize(
    ("gripper", "share"),
    [("joint/left, joint/right", 2), ("joint/right, joint/left", 2), ("joint/left", 1)],
)
def test_mirrored_fingers_are_read_as_their_gap(gripper, share, tmp_path):
    raw_states(tmp_path / "demo.hdf5", [0])
    table = f'recordings = "demo.hdf5"\neffector = "site/grip"\ngripper = "{gripper}"'
    expert = opened(tmp_path, table)
    states = expert.recordings[0].states.copy()
    states[:, 3:5] += 0.01  # as when what they hold sits off centre
    np.testing.assert_allclose(
        expert.layout.effector(states)[:, -1:], share * stacking(0)[1], atol=1e-6
    )


def test_recordings_of_two_robots_in_two_worlds_at_two_rates_become_alike(tmp_path):
    raw_states(tmp_path / "slow/demo.hdf5", [0])
    raw_states(tmp_path / "fast/demo.hdf5", [1, 0], TURNED, 4 * 119 + 1, (0.5, 0, 0), beside=True)
    other = 'path = "fast", episodes = 1, frame.offset = [-0.5, 0, 0]'
    other += ', effector = { position = "site/grip", turn_degrees = 90 }'
    table = f'recordings = ["slow", {{ {other} }}]\neffector = "site/grip"\n'
    expert = opened(tmp_path, table + 'gripper = "joint/left"\nobjects = "body/cube"')
    expert = posed_pair(expert, expert, lambda each: each.starts(2, None))[0]
    first, second = (each.states for each in expert.recordings)
    np.testing.assert_allclose(first, second, atol=1e-5)
    np.testing.assert_allclose(expert.layout.objects(second), stacking(0)[2], atol=1e-5)
    assert expert.layout.turns_hand and expert.labels[1].name.endswith("episode demo_2")
