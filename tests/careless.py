"""Robots with the faults that users' own have."""

import atexit
import ctypes
from pathlib import Path

import gymnasium as gym
import numpy as np
from robots import STEPS, Point, Scara, goal_space

OPEN = {"now": 0, "most": 0}


class Careless(Scara):
    """Scara, with a switch for each fault."""

    def __init__(self, fault="", flag=None, fuse=None, columns=0, limit=0):
        super().__init__()
        self.fault, self.flag, self.fuse, self.steps = fault, flag, fuse, 0
        self.extra, self.noise = columns, np.random.default_rng(0)
        self.observation_space = goal_space(6 + columns)
        OPEN["now"] += 1
        OPEN["most"] = max(OPEN.values())

    def close(self):
        OPEN["now"] -= 1

    def drive(self, action):
        step = super().drive(action)
        return {"rewired": step[::-1], "dead": 0 * step, "weak": 0.6 * step}.get(self.fault, step)

    def columns(self):
        return np.append(super().columns(), self.noise.standard_normal(self.extra))

    def observe(self):
        seen = super().observe()
        scaled = {"millimetres": list(seen), "goals": ["achieved_goal", "desired_goal"]}
        return seen | {key: 1000 * seen[key] for key in scaled.get(self.fault, ())}

    def step(self, action):
        self.steps += 1
        if self.fuse and self.steps > 100 and Path(self.fuse).exists():
            raise TimeoutError()
        if self.fault == "chatty":
            ctypes.CDLL(None).puts(b"physics server ready")
            atexit.register(print, "physics server gone")
        *rest, info = super().step(action)
        if self.fault == "late":
            info = {"contacts": [1, "a", [2]]} | (info if self.steps % 60 == 0 else {})
        return *rest, info if self.flag is None else {"is_success": float(self.flag)}


class Blind(Careless):
    """It says that it renders, and does not."""

    metadata = {"render_modes": ["rgb_array"], "render_fps": 25}

    def __init__(self, render_mode=None):
        super().__init__()


def still(observation):
    return np.array([0.5, 1.0])


STEPS.update(Careless=0, Blind=0)
gym.register("Careless-v0", entry_point="careless:Careless", max_episode_steps=60)
gym.register("Blind-v0", entry_point="careless:Blind", max_episode_steps=60)
gym.register("ByClass-v0", entry_point=Point, max_episode_steps=20)
