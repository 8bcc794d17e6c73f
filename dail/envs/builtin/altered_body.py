"""One of Gymnasium's MuJoCo robots with other motors, masses or friction."""

from collections.abc import Sequence
from typing import Any

import gymnasium as gym
import mujoco
import numpy as np

from dail.envs.making import base_env


class AlteredBody(gym.Wrapper):
    """`base`, such as Hopper-v5, with the same observation, reward and endings.

    Each setting is a factor on the model's own values. `gears` is one number, or a list that is
    repeated along the motors; a negative one reverses its motor. `mass` scales every link's mass
    and inertia, `armature` every rotor's inertia, and `friction` the sliding friction.
    """

    metadata = {"render_modes": ["rgb_array"]}

    def __init__(
        self,
        base: str,
        base_kwargs: dict[str, Any] | None = None,
        *,
        gears: float | Sequence[float] = 1.0,
        mass: float = 1.0,
        armature: float = 1.0,
        friction: float = 1.0,
        render_mode: str | None = None,
    ) -> None:
        if not (mass > 0 and armature >= 0 and friction >= 0 and np.size(gears)):
            raise ValueError("mass must be over 0, armature and friction 0 or more, gears not []")
        super().__init__(base_env(base, base_kwargs, render_mode))
        robot: Any = self.unwrapped
        self.metadata, model = robot.metadata, robot.model
        model.actuator_gear[:, 0] *= np.resize(gears, model.nu)
        model.body_mass[:] *= mass
        model.body_inertia[:] *= mass
        model.dof_armature[:] *= armature
        model.geom_friction[:, 0] *= friction
        mujoco.mj_setConst(model, mujoco.MjData(model))
