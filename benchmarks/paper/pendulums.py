"""The pendulum and the swing-up cart-pole of Kim et al. 2020, each with a demonstrator.

Both observations end with the pole's cosine, sine and angular velocity; 0 is upright.
A demonstration ends after `shown_steps`, which are 3 s: the rest would be standing still.
"""

import gymnasium as gym
import numpy as np
from gymnasium.envs.classic_control import PendulumEnv

NEAR_TOP = 0.85  # the cosine above which a demonstrator stops pumping, and balances


def energy_shortfall(cos, speed, gravity):
    """How far the pole's energy is below that of standing upright; `gravity` is in rad / s²."""
    return gravity * (1 - cos) - speed**2 / 2


class Pendulum(PendulumEnv):
    """Gymnasium's own."""

    shown_steps = 60

    def demonstrate(self, observations):
        """[N, 1] torques, in N m."""
        cos, sin, speed = observations.T
        pumping = 0.3 * speed * energy_shortfall(cos, speed, 15)
        return np.where(cos > NEAR_TOP, -10 * sin - 2 * speed, pumping).clip(-2, 2)[:, None]


class CartPole(gym.Env):
    """A cart and a pole of 0.5 kg each. The pole is 1.2 m long, and starts hanging down."""

    action_space = gym.spaces.Box(-20, 20, (1,), np.float32)
    observation_space = gym.spaces.Box(-np.inf, np.inf, (5,), np.float64)
    MASS, MOMENT, INERTIA, GRAVITY = 1.0, 0.3, 0.24, 9.8  # the pole's are about its hinge
    dt, TRACK = 0.02, 2.4
    shown_steps = 150

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.place, self.speed = self.np_random.normal([[0, np.pi], [0, 0]], 0.2)
        return self.observe(), {}

    def step(self, action):
        cos, sin = np.cos(self.place[1]), np.sin(self.place[1])
        masses = [[self.MASS, self.MOMENT * cos], [self.MOMENT * cos, self.INERTIA]]
        forces = self.MOMENT * sin * np.array([self.speed[1] ** 2, self.GRAVITY]) + [action[0], 0]
        self.place = self.place + self.dt * self.speed
        self.speed = self.speed + self.dt * np.linalg.solve(masses, forces)
        share = self.place[0] / self.TRACK
        reward = (1 + cos) / 2 * np.cos(share * np.pi / 2)
        return self.observe(), reward, abs(share) > 1, False, {}

    def observe(self):
        (x, angle), (speed, turning) = self.place, self.speed
        return np.array([x, speed, np.cos(angle), np.sin(angle), turning])

    def demonstrate(self, observations):
        """[N, 1] forces, in newtons."""
        x, speed, cos, sin, turning = observations.T
        shortfall = energy_shortfall(cos, turning, self.MOMENT * self.GRAVITY / self.INERTIA)
        pumping = np.clip(-3 * turning * cos * shortfall, -10, 10) - 2 * (x + speed)
        balancing = 40 * sin + 11 * turning + x + 2 * speed
        return np.where(cos > NEAR_TOP, balancing, pumping).clip(-20, 20)[:, None]


for task in (Pendulum, CartPole):
    gym.register(f"paper/{task.__name__}-v0", task, max_episode_steps=200)
