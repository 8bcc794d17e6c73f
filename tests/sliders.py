"""A point in a plane that pushes a box about, or goes into a slot."""

import gymnasium as gym
import numpy as np
from robots import box

STEP, HALF, GYRATION = 0.015, np.array([0.08, 0.05]), 0.06


class Slider(gym.Env):
    """The box slides quasi-statically, without friction at the hand. It belongs at the origin."""

    action_space, observation_space = gym.spaces.Box(-1, 1, (2,), np.float32), box(5)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.place = complex(*self.np_random.uniform(-0.1, 0.1, 2))
        self.angle = self.np_random.uniform(-2, 2)
        self.hand = self.place + 0.2 * np.exp(2j * np.pi * self.np_random.random())
        return self.observe(), {}

    def observe(self):
        return np.array(
            [self.hand.real, self.hand.imag, self.place.real, self.place.imag, self.angle]
        )

    def step(self, action):
        for _ in range(5):
            self.hand += STEP / 5 * complex(*action)
            own = (self.hand - self.place) * np.exp(-1j * self.angle)
            depths = HALF - np.abs([own.real, own.imag])
            if depths.min() > 0:
                normal = -np.sign(own.real) if depths.argmin() == 0 else -1j * np.sign(own.imag)
                lever = (own.conjugate() * normal).imag / GYRATION
                push = depths.min() / (1 + lever**2)
                self.place += push * normal * np.exp(1j * self.angle)
                self.angle += push * lever / GYRATION
        success = abs(self.place) < 0.015 and abs(np.angle(np.exp(1j * self.angle))) < 0.15
        return self.observe(), 0.0, False, False, {"success": success}


def shoves(env, seed):
    """Random pushes from all round, seen from the frame in which the box ends at the origin."""
    rng, seen = np.random.default_rng(seed), [env.reset(seed=seed)[0]]
    bearing = np.angle(env.hand - env.place)
    for _ in range(4):
        bearings = bearing + np.linspace(0, rng.uniform(-3, 3), 8)
        bearing, aim = bearings[-1], 0.04 * np.exp(2j * np.pi * rng.random())
        for way in [*np.repeat(0.15 * np.exp(1j * bearings), 5), *[aim] * 14]:
            step = env.place + way - env.hand
            step /= max(abs(step), STEP)
            seen.append(env.step([step.real, step.imag])[0])
    seen = np.array(seen)
    points = (seen[:, [0, 2]] + 1j * seen[:, [1, 3]] - env.place) * np.exp(-1j * env.angle)
    return np.c_[np.ascontiguousarray(points).view(float), seen[:, 4] - env.angle]


class Slot(gym.Env):
    """A wall has a slot, which may be shut for the first visits."""

    action_space, observation_space = gym.spaces.Box(-1, 1, (2,), np.float32), box(4)

    def __init__(self, shut_for=0):
        self.shut_for = shut_for

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.hand, self.visits = np.zeros(2), 0
        self.slot = self.np_random.uniform([0.2, -0.08], [0.25, 0.08])
        return np.r_[self.hand, self.slot], {}

    def step(self, action):
        before = self.hand - self.slot
        way = before + STEP * np.asarray(action)
        self.visits += before[0] < -0.004 <= way[0]
        if before[0] <= 0 and (abs(way[1]) > 0.003 or self.visits <= self.shut_for):
            way[0] = min(way[0], 0)
        self.hand = self.slot + way
        return np.r_[self.hand, self.slot], 0.0, False, False, {"success": way[0] > 0.02}


gym.register("Slider-v0", entry_point=Slider, max_episode_steps=400)
gym.register("Slot-v0", entry_point=Slot, max_episode_steps=150)
