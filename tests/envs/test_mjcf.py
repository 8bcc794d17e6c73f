import re
from pathlib import Path

import numpy as np
import pytest

from dail.envs.making import Recipe
from dail.scenarios.domains import open_domains
from dail.scenarios.file import load_scenario
from examples import EXPERT, write_scenario

GANTRY = (Path(__file__).parents[2] / "docs" / "tutorial" / "gantry.xml").read_text()
LEARNER = (
    '[learner]\nmjcf = "robot.xml"\neffector = "fingertip"\nobjects = ["puck"]\njoints = "y"\n'
)
# The puck is a free cube, on a floor that carries it.
LOOSE = re.sub(
    r'(<joint type="slide".*\s*)+<geom size=".03"',
    '<freejoint/><geom type="box" size=".03 .03 .03"',
    GANTRY.replace(' contype="0" conaffinity="0"', ""),
)


def scenario(folder, model=GANTRY, learner=LEARNER):
    (folder / "robot.xml").write_text(model)
    return write_scenario(folder, EXPERT + learner)


def test_names_become_columns(tmp_path):
    with open_domains(load_scenario(scenario(tmp_path))) as (_, learner):
        state, data = learner.live.robot.reset([3]), learner.live.robot.env.unwrapped.data
        np.testing.assert_allclose(
            learner.layout.position(state)[0], data.site("fingertip").xpos[:2], 1e-6
        )
        np.testing.assert_allclose(
            learner.layout.objects(state)[0], data.body("puck").xpos[:2], 1e-6
        )
        np.testing.assert_allclose(state[0, learner.layout.body.joints], data.joint("y").qpos, 1e-6)
        np.testing.assert_allclose(learner.spec.action_high, [0.8, 0.8])


@pytest.mark.parametrize(
    ("model", "learner", "cause"),
    [
        (GANTRY, LEARNER.replace("fingertip", "fingertop"), "did you mean 'fingertip'"),
        (GANTRY, LEARNER.replace("puck", "cube"), "valid: world, carriage, puck"),
        (GANTRY, LEARNER.replace("robot.xml", "absent.xml"), "cannot load"),
        (GANTRY, LEARNER + 'env = "robots:Scara-v0"', "both env and mjcf"),
        (GANTRY[:300], LEARNER, "cannot load"),
        (GANTRY.replace(' ctrlrange="-.8 .8"', ""), LEARNER, "no ctrlrange: number 1, number 2"),
        (
            GANTRY.replace('<joint type="slide"', "<site")
            .replace(' axis="1 0 0" damping="3"', "")
            .replace(' axis="0 1 0" damping="3"', ""),
            LEARNER,
            "'puck' is fixed to the world",
        ),
        (
            GANTRY.replace("<light", '<site name="post"/><light'),
            LEARNER.replace("fingertip", "post"),
            "'post' is fixed to the world",
        ),
        (
            GANTRY.replace("implicitfast", "Euler").replace('kv="30"', 'kv="3000"'),
            LEARNER,
            "diverged",
        ),
        (
            LOOSE.replace('type="plane"', 'type="plane" contype="0" conaffinity="0"'),
            LEARNER,
            "never comes to rest",
        ),
        (GANTRY, LEARNER + 'scene = "pick"', "brings its own cube"),
    ],
    ids=range(11),
)
def test_mistakes(refusal, tmp_path, monkeypatch, model, learner, cause):
    monkeypatch.chdir(tmp_path)  # MuJoCo logs a divergence in the current folder
    assert cause in refusal("check", scenario(tmp_path, model, learner))


def make(folder, model, effector="fingertip", **kwargs):
    (folder / "robot.xml").write_text(model)
    given = {"path": str(folder / "robot.xml"), "effector": effector, "objects": ["puck"]}
    return Recipe("dail/Mjcf-v0", given | {"object_spread": 0} | kwargs).make()


def ending(model, more):
    return model.replace("</mujoco>", f"{more}</mujoco>")


@pytest.mark.parametrize("puck_first", [False, True])
def test_a_robots_keyframe_leaves_an_added_object_where_the_file_puts_it(tmp_path, puck_first):
    model = ending(LOOSE, '<keyframe><key qpos="-.1 .2"/></keyframe>')
    puck = re.search(r'<body name="puck".*?</body>', model, re.S)[0]
    if puck_first:
        model = model.replace(puck, "").replace(
            '<body name="carriage"', puck + '<body name="carriage"'
        )
    seen = make(tmp_path, model, start_spread=0).reset(seed=0)[0]["observation"]
    np.testing.assert_allclose(seen[:6], [-0.05, 0.2, 0.03, 0.16, 0, 0.03], atol=1e-3)


def test_an_object_that_would_drop_starts_where_it_lands(tmp_path):
    seen = make(tmp_path, LOOSE.replace("0.16 0 0.03", "0.16 0 0.2")).reset(seed=0)[0]
    np.testing.assert_allclose([seen["achieved_goal"][2], seen["desired_goal"][2]], 0.03, atol=1e-3)


def test_starts_meet_equality_constraints(tmp_path):
    tie = '<equality><joint joint1="x" joint2="y" polycoef="0 -.5 0 0 0"/></equality>'
    env = make(tmp_path, ending(GANTRY, tie))
    x, y = np.array([env.reset(seed=seed)[0]["observation"][6:8] for seed in range(10)]).T
    np.testing.assert_allclose(x, -0.5 * y, atol=1e-3)
    assert y.std() > 0.03


def test_a_body_will_do_as_the_effector_and_one_base_may_carry_both(tmp_path):
    nested = GANTRY.replace('<body name="carriage"', '<body><body name="carriage"')
    env = make(tmp_path, nested.replace("</worldbody>", "</body></worldbody>"), "carriage")
    seen = env.reset(seed=0)[0]["observation"]
    np.testing.assert_allclose(seen[:2], seen[6:8] + [0.05, 0])


BALL = GANTRY.replace(
    '<site name="fingertip"/>',
    '<body pos="0 0 .2"><joint type="ball"/><geom size=".01"/><site name="fingertip"/></body>',
)


def test_a_ball_joint_is_observed(tmp_path):
    env = make(tmp_path, BALL)
    env.reset(seed=0)
    env.unwrapped.data.qpos[2:6] = np.sqrt([0.5, 0, 0, 0.5])  # a quarter turn about z
    seen = env.step(np.zeros(2))[0]["observation"]
    np.testing.assert_allclose(seen[-9:-3], [0, 1, 0, -1, 0, 0], atol=1e-6)
    assert make(tmp_path, BALL, first_release=True).reset()[0]["observation"].shape == (13,)


def test_a_gripper_of_hinges_opens_by_the_gap_between_its_tips(tmp_path):
    fingers = "".join(
        f'<body pos="0 {side * 0.04} .1"><joint name="{name}" axis="{side} 0 0" range="0 20" '
        'damping=".1"/><geom type="capsule" fromto="0 0 0 0 0 .08" size=".005"/></body>'
        for name, side in (("left", 1), ("right", -1))
    )
    model = GANTRY.replace('<site name="fingertip"/>', '<site name="fingertip"/>' + fingers)
    env = make(tmp_path, model, gripper="left, right")
    seen = env.reset(seed=0)[0]["observation"]
    assert env.unwrapped.columns("left, right", None)["gripper"] == f"observation[{len(seen) - 1}]"
    assert seen[-1] == pytest.approx(0.07 - 0.08 * np.sin(seen[8:10]).sum(), abs=2e-3)


@pytest.mark.parametrize("name", ["Robot.XML", "robot.mjcf"])
def test_a_model_may_have_any_name_and_include_others(tmp_path, name):
    (tmp_path / "gantry.xml").write_text(GANTRY)
    (tmp_path / name).write_text('<mujoco><include file="gantry.xml"/></mujoco>')
    env = Recipe("dail/Mjcf-v0", {"path": str(tmp_path / name), "effector": "fingertip"}).make()
    assert env.action_space.shape == (2,)
