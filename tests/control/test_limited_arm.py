"""A limited arm with no model: its chain is identified from gentle play."""

import gymnasium as gym
import numpy as np
import pytest
from robots import box
from scipy.spatial.transform import Rotation

import dail as package
from dail.core.locations import DATA
from examples import write_scenario

AXES = np.eye(3)[[2, 1, 1, 0, 1, 0]]
LINKS = np.array([[0, 0, 0.2], [0.3, 0, 0], [0.15, 0, 0], [0.15, 0, 0], [0.05, 0, 0], [0.05, 0, 0]])
HOME = np.array([0.3, -0.8, 1.3, 0.0, 1.07, 0.2])


def pose(joints):
    place, turn = np.zeros(3), Rotation.identity()
    for axis, link, angle in zip(AXES, LINKS, joints, strict=True):
        turn = turn * Rotation.from_rotvec(angle * axis)
        place = place + turn.apply(link)
    return place, turn


class SixJoints(gym.Env):
    """Targets and readings in degrees, one step late, and the hand's quaternion as xyzw."""

    dt = 0.04
    action_space = gym.spaces.Box(-170, 170, (6,))
    observation_space = gym.spaces.Dict(joints=box(6), tip=box(3), hand=box(4), goal=box(3))

    def __init__(self, stretch=1.0):
        self.stretch = stretch

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.joints = self.target = HOME
        self.goal = self.stretch * pose(HOME)[0] + self.np_random.uniform([-0.1, -0.1, -0.05], 0.1)
        return self.observe(), {}

    def observe(self):
        place, turn = pose(self.joints)
        seen = {"joints": np.degrees(self.joints), "tip": self.stretch * place}
        return seen | {"hand": turn.as_quat(), "goal": self.goal}

    def step(self, action):
        self.joints = self.joints + 0.5 * (self.target - self.joints)
        self.target = np.radians(action)
        seen = self.observe()
        return seen, 0.0, False, False, {"success": np.linalg.norm(seen["tip"] - self.goal) < 0.04}


gym.register("SixJoints-v0", entry_point=SixJoints, max_episode_steps=100)
SCENARIO = f"""[expert]
env = "FetchReach-v4"
policy = "{(DATA / "experts" / "fetch-reach").as_posix()}"
[learner]
env = "SixJoints-v0"
effector = "tip"
joints = "joints"
steady = "hand"
goal = "goal"
frame = "auto"
"""
SETTINGS = {"method": "direct", "baselines": False, "copies": 1, "episodes": 5}
pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("six")
    return folder, package.transfer(write_scenario(folder, SCENARIO), folder / "run", **SETTINGS)


def test_it_reaches_slowly_with_its_hand_level(run):
    folder, results = run
    assert results["success"]["direct"]["rate"] == 1 and results["learner_steps"] < 2000
    policy, env = package.load_policy(folder / "run"), SixJoints()
    seen = [env.reset(seed=0)[0]]
    for _ in range(60):
        seen.append(env.step(policy(seen[-1]))[0])
    assert np.abs(np.diff([each["joints"] for each in seen], axis=0)).max() < np.degrees(1.5 * 0.04)
    assert (pose(env.joints)[1] * pose(HOME)[1].inv()).magnitude() < 0.02


def test_its_alignment_serves_the_same_arm_and_no_other(run, tmp_path):
    again = SETTINGS | {"alignment": run[0] / "run"}
    results = package.transfer(write_scenario(tmp_path, SCENARIO), tmp_path / "same", **again)
    assert results["success"]["direct"]["rate"] == 1 and results["learner_steps"] < 100
    longer = write_scenario(tmp_path, SCENARIO + "kwargs = { stretch = 2.0 }")
    with pytest.raises(package.InputError, match="another robot"):
        package.transfer(longer, tmp_path / "other", **again)
