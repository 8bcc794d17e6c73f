"""A point that is sent round a pillar, and two small robots that move as whole bodies."""

import gymnasium as gym
import numpy as np

PILLAR = 0.3  # its radius; it stands at the origin


class Puck(gym.Env):
    """Its actions are steps. It starts left of the pillar, and its goal is to the right."""

    action_space = gym.spaces.Box(-1, 1, (2,))
    size, scale = 2, 1.0

    def __init__(self, pays=1.0):
        box = gym.spaces.Box(-np.inf, np.inf, (2,), np.float64)
        seen = gym.spaces.Box(-np.inf, np.inf, (self.size,), np.float64)
        self.observation_space = gym.spaces.Dict(
            observation=seen, achieved_goal=box, desired_goal=box
        )
        self.pays = pays

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.place, self.goal = self.np_random.uniform(-0.1, 0.1, (2, 2)) + [[-0.7, 0], [0.7, 0]]
        self.yaw, self.velocity = self.np_random.uniform(-np.pi, np.pi), np.zeros(2)
        return self._seen(), {}

    def _move(self, action):
        return 0.05 * action

    def _own(self):
        return self.place.copy()

    def _seen(self):
        places = {"achieved_goal": self.scale * self.place, "desired_goal": self.scale * self.goal}
        return {"observation": self._own()} | places

    def step(self, action):
        after = self.place + self._move(action)
        if np.linalg.norm(after) > PILLAR and np.abs(after).max() < 1.2:
            self.place = after
        arrived = bool(self.scale * np.linalg.norm(self.place - self.goal) < 0.15)
        return self._seen(), self.pays * arrived, False, False, {"success": arrived}


class Cart(Puck):
    """Two wheels, in a world twice as large. It sees its yaw, and its velocity in the world."""

    size, scale = 4, 2.0

    def _move(self, action):
        self.yaw += 0.25 * (action[0] - action[1])
        self.velocity = 0.03 * action.sum() * np.array([np.cos(self.yaw), np.sin(self.yaw)])
        return self.velocity

    def _own(self):
        return np.r_[(self.yaw + np.pi) % (2 * np.pi) - np.pi, 10 * self.velocity, 0.0]


def round_the_pillar(observation):
    place, goal = observation["achieved_goal"], observation["desired_goal"]
    way = (goal if place[0] > 0.2 else np.array([0.4, 0.7])) - place
    return way / np.linalg.norm(way) * (np.linalg.norm(goal - place) > 0.14)


class Sled(gym.Env):
    """Its `motors` push it along a line. It is paid for going at twice the sine of a phase."""

    def __init__(self, motors=(1.0,)):
        self.motors = np.array(motors)
        self.action_space = gym.spaces.Box(-1, 1, self.motors.shape)
        self.observation_space = gym.spaces.Box(-np.inf, np.inf, (3 + len(motors),), np.float64)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.phase, self.speed = self.np_random.uniform(0, 2 * np.pi), 0.0
        return np.r_[np.cos(self.phase), np.sin(self.phase), 0, 0 * self.motors], {}

    def step(self, action):
        self.speed, self.phase = 0.7 * self.speed + action @ self.motors, self.phase + 0.05
        seen = np.r_[np.cos(self.phase), np.sin(self.phase), self.speed, action]
        return seen, 1 - abs(self.speed - 2 * seen[1]) / 2, False, False, {}


def keep_the_pace(observation):
    return np.clip(2 * observation[1:2] - 0.7 * observation[2], -1, 1)


gym.register("Puck-v0", entry_point=Puck, max_episode_steps=60)
gym.register("Cart-v0", entry_point=Cart, max_episode_steps=120)
gym.register("Sled-v0", entry_point=Sled, max_episode_steps=150)
