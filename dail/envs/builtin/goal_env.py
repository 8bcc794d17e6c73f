"""What dail's own MuJoCo goal environments share: spaces, the goal methods and rendering."""

from collections.abc import Mapping
from typing import Any

import gymnasium as gym
import mujoco
import numpy as np


def goal_space(example: Mapping[str, np.ndarray]) -> gym.spaces.Dict:
    """The unbounded space of observations shaped like `example`; uint8 entries are images."""
    return gym.spaces.Dict(
        {
            key: gym.spaces.Box(0, 255, value.shape, np.uint8)
            if value.dtype == np.uint8
            else gym.spaces.Box(-np.inf, np.inf, value.shape, np.float64)
            for key, value in example.items()
        }
    )


class MujocoGoalEnv(gym.Env):
    """A goal environment that never terminates, and opens OpenGL only when asked to draw."""

    metadata = {"render_modes": ["rgb_array"], "render_fps": 25}
    model: mujoco.MjModel
    data: mujoco.MjData
    camera: str | mujoco.MjvCamera

    def __init__(self, render_mode: str | None) -> None:
        self.render_mode = render_mode
        self._renderers: dict[int, mujoco.Renderer] = {}

    def compute_terminated(self, achieved_goal: Any, desired_goal: Any, info: Any) -> bool:
        """Never: only the time limit ends an episode."""
        return False

    def compute_truncated(self, achieved_goal: Any, desired_goal: Any, info: Any) -> bool:
        """Never: the time limit is a wrapper's."""
        return False

    def draw(self, size: int) -> np.ndarray:
        """A [size, size, 3] uint8 picture from the camera. Needs OpenGL."""
        if size not in self._renderers:
            buffer = self.model.vis.global_
            buffer.offwidth = buffer.offheight = size  # a larger one is cleared for nothing
            self._renderers[size] = mujoco.Renderer(self.model, size, size)
        self._renderers[size].update_scene(self.data, self.camera)
        return self._renderers[size].render()

    def render(self) -> Any:
        """A picture, if the render mode is "rgb_array"."""
        return self.draw(320) if self.render_mode == "rgb_array" else None

    def close(self) -> None:
        """Release OpenGL."""
        while self._renderers:
            self._renderers.popitem()[1].close()
