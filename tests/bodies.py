"""A small body that falls over, for transfers between dynamics."""

import gymnasium as gym
import numpy as np


class Balancer(gym.Env):
    """Two unstable axes, kept on a circle. An episode terminates if either strays too far."""

    observation_space = gym.spaces.Box(-np.inf, np.inf, (6,), np.float64)
    action_space = gym.spaces.Box(-1, 1, (2,))

    def __init__(self, wiring=((1, 0), (0, 1)), damping=0.0, pays=1.0):
        self.wiring, self.damping, self.pays = np.array(wiring), damping, pays

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.place, self.speed = self.np_random.uniform(-0.1, 0.1, (2, 2))
        self.phase = self.np_random.uniform(0, 2 * np.pi)
        return self._seen(), {}

    def _seen(self):
        return np.r_[self.place, self.speed, 0.5 * np.cos(self.phase), 0.5 * np.sin(self.phase)]

    def step(self, action):
        self.speed += 0.05 * (6 * action @ self.wiring + 2 * self.place - self.damping * self.speed)
        self.place += 0.05 * self.speed
        self.phase += 0.1
        seen = self._seen()
        reward = self.pays * np.exp(-3 * np.linalg.norm(self.place - seen[4:]))
        return seen, reward, bool(np.abs(self.place).max() > 1.5), False, {}


def balance(observation):
    place, speed, target = np.split(observation, 3)
    ahead = 2 * np.array([-target[1], target[0]])
    return np.clip(1.5 * (target - place) + 0.7 * (ahead - speed) - target, -1, 1)


gym.register("Balancer-v0", entry_point=Balancer, max_episode_steps=100)
