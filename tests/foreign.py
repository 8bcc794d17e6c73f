"""Robots and experts as other packages ship them: no goal dicts, and nothing imported from dail."""

import gymnasium as gym
import numpy as np
from robots import Gantry, Scara, box, push


class Flat(gym.ObservationWrapper):
    """Scara in millimetres, in a turned and shifted world: goal, velocity, disc, tip."""

    metadata = {"render_modes": []}  # Gymnasium 1.2 reads it from the class
    observation_space = box(8)

    def __init__(self, degrees=0.0, shift=(0, 0), unit=1.0):
        super().__init__(Scara())
        cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
        self.place = lambda point: unit * (np.array([[cos, -sin], [sin, cos]]) @ point + shift)

    def observation(self, _):
        env = self.env
        return np.hstack(
            [self.place(env.goal), env.velocity, *map(self.place, (env.disc, env.tip))]
        )


class Nested(gym.ObservationWrapper):
    """Gantry with keys of its own, a text that no policy reads, and its own time limit."""

    metadata = Flat.metadata
    observation_space = gym.spaces.Dict(
        {
            "Arm": gym.spaces.Dict({"tool.pos": box(2), "speed": box(2)}),
            "Disc-Pose": box(2),
            "target": gym.spaces.Tuple([box(2), gym.spaces.Discrete(3)]),
            "remark": gym.spaces.Text(9),
        }
    )

    def __init__(self, flag=True):
        super().__init__(Gantry())
        self.flag = flag

    def reset(self, **arguments):
        self.steps = 0
        return super().reset(**arguments)

    def step(self, action):
        observation, reward, _, _, info = super().step(action)
        self.steps += 1
        return observation, reward, False, self.steps == 50, info if self.flag else {}

    def observation(self, _):
        env = self.env
        arm = {"tool.pos": env.tip.copy(), "speed": env.velocity.copy()}
        return {"Arm": arm, "Disc-Pose": env.disc.copy(), "target": (env.goal, 2), "remark": "hi"}


class NestedPusher:
    """An expert for `Nested` that counts its steps, and writes into what it is given."""

    def __init__(self):
        self.steps = None

    def reset(self):
        self.steps = 0

    def get_action(self, seen):
        self.steps += 1
        assert self.steps <= 60 and seen["target"][1] == 2
        columns = np.hstack([np.zeros(4), seen["Arm"]["tool.pos"]])
        goals = {"achieved_goal": seen["Disc-Pose"], "desired_goal": seen["target"][0]}
        action = push({"observation": columns} | goals)
        seen["Disc-Pose"][:] = np.nan
        return action


class Picker(gym.Env):
    """A hand that trails a hidden target inside a box, and a block that it can lift.

    Observation: hand, opening in percent, block, the last hand, goal. Action 3 closes the hand.
    """

    action_space = gym.spaces.Box(-1, 1, (4,), np.float32)
    observation_space = box(13)
    LOW, HIGH = np.array([-0.3, -0.25, 0.02]), np.array([0.3, 0.25, 0.3])

    def __init__(self, step=0.01, response=0.25, block=0.03, starts_open=True, sign=1):
        self.size, self.response, self.width = step, response, block
        self.starts_open, self.sign = starts_open, sign

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.hand = self.before = self.target = np.array([0, 0, 0.15])
        self.block = np.append(self.np_random.uniform(-0.1, 0.1, 2), 0.02)
        self.goal = self.np_random.uniform([-0.1, -0.1, 0.1], [0.1, 0.1, 0.2])
        self.opening = 0.08 * self.starts_open
        return self.observe(), {}

    def observe(self):
        return np.hstack([self.hand, 1250 * self.opening, self.block, self.before, self.goal])

    def step(self, action):
        self.before = self.hand
        self.target = np.clip(self.target + self.size * action[:3], self.LOW, self.HIGH)
        self.hand = self.hand + self.response * (self.target - self.hand)
        around = np.linalg.norm(self.before - self.block) < 0.015 and self.opening >= self.width
        wanted = self.opening - self.sign * self.size * action[3]
        self.opening = np.clip(wanted, self.width * around, 0.08)
        if around and wanted < self.width:
            self.block = self.block + self.hand - self.before
        success = np.linalg.norm(self.block - self.goal) < 0.03
        return self.observe(), float(success), False, False, {"success": success}


def pick(seen):
    """Picker's expert. It sets off only once its fingers are as close as around its own block."""
    hand, opening, block, goal = seen[:3], seen[3], seen[4:7], seen[10:]
    if np.linalg.norm(hand - block) > 0.012:
        return np.append(np.clip(12 * (block - hand), -1, 1), 0)
    return np.append(np.clip(12 * (goal - block), -1, 1) * (opening < 42), 1)


gym.register("Flat-v0", entry_point="foreign:Flat", max_episode_steps=60)
gym.register("Nested-v0", entry_point="foreign:Nested")
gym.register("Picker-v0", entry_point="foreign:Picker", max_episode_steps=150)
