"""A key that fits its lock only when turned, for robots that write rotations in every way."""

import gymnasium as gym
import numpy as np
from robots import box
from scipy.spatial.transform import Rotation

LINKS = np.array([0.3, 0.25, 0.08])


def written(rotation, format, flip=False):
    sign = -1 if flip else 1
    return {
        "wxyz": lambda: sign * rotation.as_quat(scalar_first=True),
        "xyzw": lambda: sign * rotation.as_quat(),
        "rotvec": rotation.as_rotvec,
        "euler_xyz": lambda: rotation.as_euler("xyz"),
        "matrix": lambda: rotation.as_matrix().ravel(),
        "angle": lambda: rotation.as_euler("xyz")[2:],
    }[format]()


class Key(gym.Env):
    """A hand in a plane that steps and turns. Its yaw starts at pi, where angles wrap.

    Quaternions change their sign at random. `own_turn` degrees are between the hand's axes and
    those that it reports, and `world_turn` between the true world and the reported one.
    """

    action_space = gym.spaces.Box(-1, 1, (3,), np.float32)

    def __init__(self, format="angle", own_turn=0, world_turn=0):
        self.format, self.own_turn, self.world_turn = format, own_turn, world_turn
        self.observation_space = gym.spaces.Dict(
            {key: box(len(value)) for key, value in self.reset(seed=0)[0].items()}
        )

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.start()
        turn = self.np_random.choice([-1, 1]) * self.np_random.uniform(0.5, 1.0)
        self.lock = np.append(self.np_random.uniform(-0.06, 0.06, 2) + [-0.4, 0], np.pi + turn)
        return self.observe(), {}

    def start(self):
        self.pose = np.array([-0.4, 0, np.pi])

    def move(self, action):
        self.pose = self.pose + action * [0.01, 0.01, 0.06]

    def observe(self):
        world, seen = Rotation.from_euler("z", self.world_turn, degrees=True), {}
        for name, pose, own in (("hand", self.pose, self.own_turn), ("lock", self.lock, 0)):
            rotation = world * Rotation.from_euler("z", pose[2] + np.radians(own))
            seen[name] = world.apply([*pose[:2], 0])[:2]
            seen[f"{name}_turn"] = written(rotation, self.format, self.np_random.random() < 0.5)
        return seen

    def step(self, action):
        self.move(action)
        off = np.abs(self.pose - self.lock)
        success = bool(np.linalg.norm(off[:2]) < 0.012 and np.cos(off[2]) > np.cos(0.12))
        return self.observe(), float(success), False, False, {"success": success}


class ArmKey(Key):
    """The same on three hinges, under lagging velocity servos that are wired in another order."""

    def start(self):
        self.joints, self.speeds = np.array([np.pi - 0.9, 1.9, -1.0]), np.zeros(3)
        self.move(np.zeros(3))

    def move(self, action):
        self.speeds += 0.6 * (action[[2, 0, 1]] * [0.04, -0.04, 0.05] - self.speeds)
        self.joints = self.joints + self.speeds
        angles = np.cumsum(self.joints)
        self.pose = np.array([LINKS @ np.cos(angles), LINKS @ np.sin(angles), angles[-1]])

    def observe(self):
        return super().observe() | {"joints": self.joints}


def unlock(seen):
    """Key's expert, for the format "angle"."""
    turn = (seen["lock_turn"] - seen["hand_turn"] + np.pi) % (2 * np.pi) - np.pi
    return np.clip(np.append(40 * (seen["lock"] - seen["hand"]), 7 * turn), -1, 1)


def table(env, format, effector="", kwargs=""):
    """The keys of a domain."""
    return f"""
env = "wrists:{env}-v0"
kwargs = {{ format = "{format}"{kwargs} }}
effector = {{ position = "hand", rotation = "hand_turn", format = "{format}"{effector} }}
objects = [{{ position = "lock", rotation = "lock_turn", format = "{format}" }}]
"""


EXPERT = f'[expert]{table("Key", "angle")}policy = "wrists:unlock"\n'
gym.register("Key-v0", entry_point="wrists:Key", max_episode_steps=40)
gym.register("ArmKey-v0", entry_point="wrists:ArmKey", max_episode_steps=90)
