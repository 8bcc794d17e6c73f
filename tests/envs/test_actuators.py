"""Actuators and keyframes mean what MuJoCo says."""

import gymnasium as gym
import numpy as np
import pytest

import dail.envs  # noqa: F401
from dail.envs.making import step_rate

ARM = """<mujoco><compiler angle="radian"/><option integrator="implicitfast"/>
<worldbody><body name="link" pos="0 0 .3"><joint name="j" damping="1" armature=".1"/>
<geom type="capsule" fromto="0 0 0 .3 0 0" size=".02"/><site name="tip" pos=".3 0 0"/></body>
</worldbody><actuator>{}</actuator><keyframe><key qpos="1"/></keyframe></mujoco>"""
SERVOS = {
    "plain": '<position joint="j" kp="500" kv="40" ctrlrange="-3 3"/>',
    "endless": '<position joint="j" kp="500" kv="40"/>',
    "geared": '<position joint="j" kp="125" kv="10" ctrlrange="-6 6" gear="-2"/>',
    "filtered": '<position joint="j" kp="500" kv="40" ctrlrange="-3 3" timeconst="0.05"/>',
    "general": '<general joint="j" gainprm="50" biastype="affine" biasprm="20 -500 -40"/>',
    "integrated": '<intvelocity joint="j" kp="500" kv="40" ctrlrange="-2 2" actrange="-9 9"/>',
}


def arm(folder, actuator, name="arm.xml", effector="tip", **options):
    (folder / "arm.xml").write_text(ARM.format(actuator))
    env = gym.make(
        "dail/MjcfArm-v0", path=str(folder / name), effector=effector, start_spread=0, **options
    )
    env.reset(seed=0)
    return env


@pytest.mark.parametrize("actuator", SERVOS.values(), ids=SERVOS)
def test_no_action_holds_a_joint_and_a_full_one_gives_its_speed(tmp_path, actuator):
    env = arm(tmp_path, actuator)
    angles = []
    for action in [0 * env.action_space.high] * 10 + [env.action_space.high] * 20:
        env.step(action)
        angles.append(env.unwrapped.data.qpos[0])
    assert angles[9] == pytest.approx(1, abs=1e-3)
    assert (angles[-1] - angles[-6]) / 0.2 == pytest.approx(2, rel=0.1)


def test_an_attached_arm_starts_at_its_keyframe(tmp_path):
    (tmp_path / "scene.xml").write_text(
        """<mujoco><option integrator="implicitfast"/>
        <asset><model name="arm" file="arm.xml"/></asset><worldbody><body name="base">
        <attach model="arm" body="link" prefix="r/"/></body></worldbody></mujoco>"""
    )
    env = arm(tmp_path, SERVOS["plain"], "scene.xml", "r/tip")
    np.testing.assert_allclose(env.unwrapped.data.qpos, [1])


def test_the_rate_is_that_of_the_control_period(tmp_path):
    assert step_rate(arm(tmp_path, SERVOS["plain"], control_period=0.1)) == 10
    assert step_rate(gym.make("dail/Reach-v0", control_period=0.02)) == 50


def test_an_altered_environment_keeps_its_wrappers():
    def reversed_reach(**options):
        inner = gym.make("dail/Reach-v0", **options)
        return gym.wrappers.TransformAction(inner, np.negative, inner.action_space)

    gym.register("ReversedReach-v0", reversed_reach)
    seen = []
    for env in (reversed_reach(), gym.make("dail/Altered-v0", base="ReversedReach-v0")):
        env.reset(seed=0)
        seen.append(env.step(np.ones(2, "f"))[0]["observation"])
    np.testing.assert_allclose(*seen)
