"""gym-pusht's task as it ships, with its round pusher at the tip of a two-link arm."""

import gym_pusht  # noqa: F401
import gymnasium as gym
import numpy as np

BASE, LINKS = np.array([256.0, -150.0]), np.array([400.0, 350.0])  # pixels
JOINT_STEP = 0.15  # radians, by which a full action leads a joint


class PushTArm(gym.Wrapper):
    """Actions are the joints' speeds. It observes their angles, and then gym-pusht's state."""

    metadata = {"render_modes": [], "render_fps": 10}

    def __init__(self) -> None:
        super().__init__(gym.make("gym_pusht/PushT-v0").unwrapped)
        self.action_space = gym.spaces.Box(-1, 1, (2,), np.float32)
        self.observation_space = gym.spaces.Box(-np.inf, np.inf, (7,), np.float64)

    def reset(self, *, seed=None, options=None):
        state, info = self.env.reset(seed=seed, options=options)
        return self._observe(state), info

    def step(self, action):
        angles = np.cumsum(self._joints + JOINT_STEP * np.clip(action, -1, 1))
        tip = BASE + np.array([np.cos(angles), np.sin(angles)]) @ LINKS
        state, *outcome = self.env.step(np.clip(tip, 0, 512).astype(np.float32))
        return self._observe(state), *outcome

    def _observe(self, state):
        way = state[:2] - BASE
        elbow = np.arccos(np.clip((way @ way - LINKS @ LINKS) / (2 * LINKS.prod()), -1, 1))
        bend = np.arctan2(LINKS[1] * np.sin(elbow), LINKS[0] + LINKS[1] * np.cos(elbow))
        self._joints = np.array([np.arctan2(way[1], way[0]) - bend, elbow])
        return np.append(self._joints, state)


gym.register("PushTArm-v0", entry_point="push_t_arm:PushTArm", max_episode_steps=300)
