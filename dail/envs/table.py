"""What lies in front of a simulated arm."""

from typing import Any

import mujoco
import numpy as np

from dail.envs.builtin.mjcf_arm import MjcfArmEnv
from dail.envs.builtin.mjcf_table import CUBE


class Table:
    """The `scene` of `env`. It reports the "cube", the "goal" and "is_success"."""

    def __init__(self, env: MjcfArmEnv, rng: np.random.Generator) -> None:
        self.env = env
        self.rng = rng
        self.features: dict[str, tuple[int, ...]] = {"cube": (3,), "goal": (3,)}

    def furnish(self, spec: mujoco.MjSpec) -> None:
        """Add to the model, before it is compiled."""

    def arrange(self, model: mujoco.MjModel, data: mujoco.MjData) -> None:
        """Draw the cube's place and the goal."""
        place, self.goal = self.env.draw_scene(self.rng)
        put(model, data, CUBE, place)

    def report(self, data: mujoco.MjData) -> dict[str, Any]:
        """The `features`, and whether the task is done."""
        cube = data.body(CUBE).xpos.copy()
        is_success = bool(np.linalg.norm(cube - self.goal) < self.env.tolerance)
        return {"cube": cube, "goal": self.goal, "is_success": is_success}


def put(
    model: mujoco.MjModel, data: mujoco.MjData, body: str, place: np.ndarray, yaw: float = 0.0
) -> None:
    """Set a free `body` down at rest at a [3] `place`, turned by `yaw` radians."""
    joint = data.joint(model.body(body).jntadr[0])
    joint.qpos = [*place, np.cos(yaw / 2), 0, 0, np.sin(yaw / 2)]
    joint.qvel = 0
