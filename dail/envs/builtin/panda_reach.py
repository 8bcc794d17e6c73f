"""Fetch's reaching, on a Panda that observes its joints and never its hand."""

from typing import Any

import gymnasium as gym
import numpy as np

from dail.envs.builtin.panda import PandaEnv

_RANGE = 0.15  # metres each way from the hand's start, as in FetchReach


class PandaReachEnv(PandaEnv):
    """Actions: 7 joint moves. Observation: joints 0:7, and their velocities per step 7:14.

    The achieved goal is all zeros, and the reward is minus the hand's distance from the goal.
    With `on_walls`, goals lie on the faces of the cube within which they otherwise do.
    """

    def __init__(self, on_walls: bool = False, render_mode: str | None = None) -> None:
        super().__init__(lifting=True, render_mode=render_mode)
        self.on_walls = on_walls
        self._home = self._hand.xpos.copy()
        self.action_space = gym.spaces.Box(-1, 1, (7,), np.float32)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict]:
        """The cube is left where the arm cannot touch it."""
        super().reset(seed=seed)
        self.data.qpos[9:12] = -1, -1, 0.1
        way = self.np_random.uniform(-1, 1, 3)
        self.goal = self._home + _RANGE * way / (np.abs(way).max() if self.on_walls else 1)
        return self._observe(), {}

    def step(self, action: np.ndarray) -> tuple[Any, float, bool, bool, dict]:
        """With the fingers shut."""
        observation = super().step(np.append(action, 0))[0]
        is_there = bool(self.compute_reward(self._hand.xpos, self.goal, {}) == 0)
        distance = float(np.linalg.norm(self._hand.xpos - self.goal))
        return observation, -distance / _RANGE, False, False, {"is_success": is_there}

    def _observe(self) -> dict[str, np.ndarray]:
        whole = super()._observe()
        joints = whole["observation"][np.r_[0:7, 9:16]]
        return whole | {"observation": joints, "achieved_goal": np.zeros(3)}
