"""The simulated UR5e and its camera as somebody's own Gymnasium environment."""

import gymnasium as gym
import numpy as np

from dail.envs import simulated


class Bench(gym.Env):
    metadata = {"render_fps": 25}
    action_space = gym.spaces.Box(-1, 1, (7,))

    def __init__(self):
        self.arm = simulated.ur5e(bench={"view": 100})
        self.keys = list(self.arm.action_features)
        self.home = self.arm.data.qpos.copy(), self.arm.data.ctrl.copy()
        sizes = {"angles": 6, "jaw": 1, "goal": 3}
        spaces = {key: gym.spaces.Box(-9, 9, (size,)) for key, size in sizes.items()}
        image = gym.spaces.Box(0, 255, (480, 640, 3), np.uint8)
        self.observation_space = gym.spaces.Dict(spaces | {"front": image})

    def reset(self, *, seed=None, options=None):
        self.arm.data.qpos, self.arm.data.ctrl = self.home
        self.arm.data.qvel = 0
        self.arm.new_scene()
        self.targets = np.array([self.arm.get_observation()[key] for key in self.keys])
        return self.observe()

    def step(self, action):
        """Joint speeds of up to 1.5 rad/s, and a gripper that shuts at 1."""
        self.targets[:6] += np.degrees(0.06 * action[:6])
        self.targets[6] = 50 + 50 * action[6]
        self.arm.send_action(dict(zip(self.keys, self.targets, strict=True)))
        observation, info = self.observe()
        return observation, 0.0, False, False, info

    def observe(self):
        seen = self.arm.get_observation()
        values = np.array([seen[key] for key in self.keys])
        numbers = {"angles": np.radians(values[:6]), "jaw": values[6:] / 100, "goal": seen["goal"]}
        return numbers | {"front": seen["front"]}, {"is_success": seen["is_success"]}


gym.register("Bench-v0", entry_point=Bench, max_episode_steps=200)
