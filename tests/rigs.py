"""Users' robots and experts that share something, or report in ways of their own."""

import json
from pathlib import Path

import gymnasium as gym
import numpy as np
from robots import STEPS, Gantry, Point, Scara, reach

ONLY_ONE = Point()
RESETS = []


class Shared(gym.Env):
    """Every copy drives the same robot."""

    action_space = ONLY_ONE.action_space
    observation_space = ONLY_ONE.observation_space

    def reset(self, *, seed=None, options=None):
        return ONLY_ONE.reset(seed=seed)

    def step(self, action):
        return ONLY_ONE.step(action)


class Forgetful:
    """An expert whose objects all remember the goal in one place."""

    goals = []

    def reset(self):
        self.is_new = True

    def __call__(self, observation):
        if self.is_new:
            self.goals[:] = [observation["desired_goal"]]
            self.is_new = False
        return reach(observation | {"desired_goal": self.goals[0]})


class Calibrated(Scara):
    def __init__(self, folder):
        super().__init__()
        self.gain = json.loads((Path(folder) / ("motors" + ".cal")).read_text())

    def drive(self, action):
        return self.gain * super().drive(action)


class Odd(Point):
    """No reward, a picture in `info`, a key with a slash, and a step of a tenth of a second."""

    dt = 0.1

    def __init__(self):
        super().__init__(key="succeed")
        self.observation_space = gym.spaces.Dict({"arm/way": self.observation_space["observation"]})

    def observe(self):
        return {"arm/way": self.goal - self.position}

    def reset(self, **given):
        RESETS.append(1)
        return super().reset(**given)

    def step(self, action):
        seen, _, *ends, info = super().step(action)
        return seen, None, *ends, info | {"rgb": np.ones((64, 64, 3), np.uint8)}


def half_hearted(observation):
    return np.clip(3 * observation["arm/way"], -1, 1) * (observation["arm/way"][0] > -0.1)


class Faster(Gantry):
    def drive(self, action):
        return 0.1 * action


class Degrees(Gantry):
    """Its hand's angle starts at zero, and is written in degrees."""

    def __init__(self):
        super().__init__()
        self.observation_space["observation"] = gym.spaces.Box(-np.inf, np.inf, (7,), np.float64)

    def reset(self, **given):
        self.angle = 0.0
        return super().reset(**given)

    def columns(self):
        self.angle += 300 * self.velocity[0]
        return np.append(super().columns(), self.angle)


for name in ("Shared", "Calibrated", "Odd", "Faster", "Degrees"):
    STEPS[name] = 0
    gym.register(f"{name}-v0", entry_point=f"rigs:{name}", max_episode_steps=30)
