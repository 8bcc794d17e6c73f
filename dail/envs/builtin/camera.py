"""A planar arm that is seen only through a small camera."""

from typing import Any

import mujoco
import numpy as np

from dail.envs.builtin.goal_env import goal_space
from dail.envs.builtin.planar import PlanarEnv

SIZE = 64
# Only later releases of MuJoCo have this argument, and they require it.
_NO_NORMALS = {"normal": None} if "normal" in mujoco.mj_multiRay.__doc__ else {}


class PlanarPixelsEnv(PlanarEnv):
    """The observation is a 64x64 RGB image from above, in which the goal does not show.

    It is ray-cast by MuJoCo, so it needs no OpenGL. `camera_degrees` turns the camera.
    """

    def __init__(self, task: str, render_mode: str | None = None, **settings: Any) -> None:
        super().__init__(task, render_mode=render_mode, **settings)
        self.pose()
        half = np.tan(np.radians(self.model.camera(self.camera).fovy[0]) / 2)
        right, down = np.meshgrid(*[half * (np.arange(SIZE) * 2 + 1 - SIZE) / SIZE] * 2)
        rays = np.stack([right, -down, -np.ones_like(right)], axis=-1)
        self._rays = (rays @ self.data.camera(self.camera).xmat.reshape(3, 3).T).ravel()
        self._colours = (255 * self.model.geom_rgba[:, :3]).astype(np.uint8)
        self.observation_space = goal_space(self.reset(seed=0)[0])

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict]:
        """As the plain arm's, with the image as the observation."""
        observation, info = super().reset(seed=seed, options=options)
        return observation | {"observation": self._photograph()}, info

    def step(self, action: np.ndarray) -> tuple[Any, float, bool, bool, dict]:
        """As the plain arm's, with the image as the observation."""
        observation, reward, terminated, truncated, info = super().step(action)
        return (
            observation | {"observation": self._photograph()},
            reward,
            terminated,
            truncated,
            info,
        )

    def _photograph(self) -> np.ndarray:
        self.pose()
        hit, distance = np.zeros(SIZE**2, np.int32), np.zeros(SIZE**2)
        mujoco.mj_multiRay(
            self.model,
            self.data,
            pnt=self.data.camera(self.camera).xpos,
            vec=self._rays,
            geomgroup=None,
            flg_static=True,
            bodyexclude=-1,
            geomid=hit,
            dist=distance,
            **_NO_NORMALS,
            nray=SIZE**2,
            cutoff=10.0,
        )
        return self._colours[hit.clip(0)].reshape(SIZE, SIZE, 3)
