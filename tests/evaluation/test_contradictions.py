"""Units, orders and rates that the data contradicts are named."""

import gymnasium as gym
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from dail import InputError
from dail.controllers.behaviours import Play
from dail.core.specs import Spec
from dail.envs.builtin.mjcf_hand import Convention, Hand
from dail.evaluation.starts import axes_mismatch
from dail.evaluation.wrong_columns import _axes_in_other_order
from dail.geometry.frame_estimate import estimate_frame
from dail.scenarios.domains import Domain, open_domains
from dail.scenarios.file import load_scenario
from dail.scenarios.keys import LearnerFile
from dail.scenarios.parsing import parse_layout
from dail.scenarios.posing import posed_pair
from examples import EXPERT, LEARNER, PICKER, write_scenario

GANTRY = EXPERT.replace("expert", "learner").replace('policy = "robots:push"', "")


def test_an_effector_and_an_object_in_each_others_place(dail, tmp_path):
    swapped = GANTRY.replace("[4:6]", "[x]").replace("[0:2]", "[4:6]").replace("[x]", "[0:2]")
    text = dail("check", write_scenario(tmp_path, EXPERT + swapped))
    assert "`effector` seems to name the wrong columns" in text
    assert "max_episode_steps" not in text


@pytest.mark.parametrize(("columns", "is_named"), [("[3,2]", False), ("[2,3]", True)])
def test_an_effector_with_x_and_y_swapped(tmp_path, columns, is_named):
    scenario = write_scenario(tmp_path, EXPERT + LEARNER.replace("[3,2]", columns))
    with open_domains(load_scenario(scenario)) as (_, learner):
        play = learner.live.steps(Play(2), 1500, np.random.default_rng(0))
    assert bool(_axes_in_other_order(learner.layout, play, "learner")) == is_named


def test_an_angle_in_degrees_that_starts_at_zero(refusal, tmp_path):
    turning = '{ position = "observation[4:6]", rotation = "observation[6]", format = "angle" }'
    text = (EXPERT + GANTRY).replace("robots:Gantry", "rigs:Degrees")
    text = text.replace('"observation[4:6]"', turning)
    assert "give it in radians" in refusal("check", write_scenario(tmp_path, text))


@pytest.mark.parametrize(("declared", "advice"), [("xyzw", None), ("wxyz", 'format = "xyzw"')])
def test_a_quaternion_in_the_other_order(declared, advice):
    yaws = Rotation.from_euler("z", np.linspace(-1, 1, 8)[:, None])
    starts = np.hstack([np.ones((8, 6)), yaws.as_quat()]).astype("f")
    thing = {"position": "observation[3:6]", "rotation": "observation[6:10]", "format": declared}
    file = LearnerFile(effector="observation[0:3]", objects=[thing])
    layout = parse_layout(file, Spec((10,), 0, np.zeros(1), np.ones(1), 1), "it")
    domain = Domain("learner", layout, None, None, None, [])
    posed, _ = posed_pair(domain, domain, lambda _: starts)
    found = axes_mismatch(*[posed.layout, posed.poses(starts)] * 2)
    assert found is None if advice is None else advice in found


@pytest.mark.parametrize(("env", "fits"), [("robots:Gantry", True), ("rigs:Faster", False)])
def test_a_log_at_another_rate(dail, refusal, tmp_path, env, fits):
    robot = gym.make("robots:Gantry-v0")
    rng = np.random.default_rng(0)
    names = [f"{key}_{n}" for key, size in (("observation", 6), ("action", 2)) for n in range(size)]
    rows = [["episode", *names]]
    for episode in range(8):
        seen = robot.reset(seed=episode)[0]
        for action in rng.uniform(-1, 1, (50, 2)).astype("f"):
            rows.append([episode, *seen["observation"], *action])
            seen = robot.step(action)[0]
    (tmp_path / "log.csv").write_text("\n".join(",".join(map(str, row)) for row in rows))
    text = EXPERT + GANTRY.replace("robots:Gantry", env) + 'recordings = ["log.csv"]'
    scenario = write_scenario(tmp_path, text)
    assert "ok" in dail("check", scenario) if fits else "own rate" in refusal("check", scenario)


@pytest.mark.parametrize(("unit", "said"), [(np.pi / 180, True), (1, False)])
def test_joint_angles_in_the_other_unit(tmp_path, unit, said):
    link = '<body pos=".3 0 0"><joint/><geom size=".01"/>'
    arm = f'<mujoco><worldbody>{link * 2}<site name="tip"/></body></body></worldbody></mujoco>'
    (tmp_path / "arm.xml").write_text(arm)
    units = Convention("radians"), Convention("degrees")
    angles = unit * np.linspace([-10, 70], [60, 10], 20)
    Hand(str(tmp_path / "arm.xml"), "tip", (), units[not said]).check(angles)
    with pytest.raises(InputError, match=r"columns\.degrees"):
        Hand(str(tmp_path / "arm.xml"), "tip", (), units[said]).check(angles)


@pytest.mark.parametrize(("unit", "spread"), [(1, 0.002), (1000, 0.1)])
def test_starts_that_hardly_differ_show_no_unit(unit, spread):
    rng = np.random.default_rng(0)
    theirs, ours = (rng.normal([0.3, 0, 0.2], each, (50, 1, 3)) for each in (spread, 0.1))
    assert estimate_frame(theirs, unit * ours, 0, rng).frame.scale == 1 / unit


def test_a_gripper_that_the_expert_lacks_is_left_alone(tmp_path):
    without = "\n".join(line for line in PICKER.splitlines() if not line.startswith("gripper"))
    scenario = write_scenario(tmp_path, f"[expert]{without}\n[learner]{PICKER}")
    with open_domains(load_scenario(scenario)) as (_, learner):
        assert not learner.layout.has_gripper and "not used" in learner.notes[0]
