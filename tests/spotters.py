"""A point that must go to a spot, which its expert sees only in an image."""

import gymnasium as gym
import numpy as np


class Spot(gym.Env):
    action_space = gym.spaces.Box(-1, 1, (2,))

    def __init__(self, image="pixels", gains=(0.05, 0.05)):
        self.image, self.gains = image, np.array(gains)
        spaces = dict.fromkeys(
            ("observation", "achieved_goal", "desired_goal"), gym.spaces.Box(-9, 9, (2,))
        )
        images = {image: gym.spaces.Box(0, 255, (101, 101, 3), np.uint8)} if image else {}
        self.observation_space = gym.spaces.Dict(spaces | images)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.place, self.goal = self.np_random.uniform(0.2, 0.8, (2, 2))
        return self.observe(), {}

    def step(self, action):
        self.place = (self.place + self.gains * action).clip(0, 1)
        is_there = np.linalg.norm(self.place - self.goal) < 0.03
        return self.observe(), float(is_there), False, False, {"is_success": is_there}

    def observe(self):
        pixels = np.zeros((101, 101, 3), np.uint8)
        pixels[*(100 * self.goal).round().astype(int)] = 255
        seen = {"observation": self.place, "achieved_goal": self.place, "desired_goal": self.goal}
        return seen | ({self.image: pixels} if self.image else {})


def spot(observation):
    image = observation["pixels" if "pixels" in observation else "observation"]
    return (15 * (np.argwhere(image[..., 0])[0] / 100 - observation["achieved_goal"])).clip(-1, 1)


gym.register("Spot-v0", entry_point=Spot, max_episode_steps=40)
