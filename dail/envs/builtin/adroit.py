"""Gymnasium-Robotics' Adroit hand on two tasks that other robots have: HandReach's and Fetch's."""

import importlib.util
from pathlib import Path
from typing import Any

import gymnasium as gym
import mujoco
import numpy as np

from dail.envs.builtin.goal_env import MujocoGoalEnv, goal_space
from dail.envs.making import base_env

_FINGERS = ("ff", "mf", "rf", "lf", "th")  # index, middle, ring, little, thumb
_SUBSTEPS = 20  # of 2 ms
_ARM = 6  # joints
_HALF_CUBE = 0.025
_CUBE_MASS = 0.18  # that of the ball which it ships with; its fingers cannot lift Fetch's 2 kg
_CUBE_THRESHOLD = 0.05
_READY = {"WRJ0": 0.5, "THJ4": 0.2, "THJ3": 1.2, "THJ0": -0.2}
_READY |= {f"{f}F{j}": q for f in "FM" for j, q in (("J2", 0.6), ("J1", 0.3), ("J0", 0.2))}
_READY |= {f"{f}F{j}": q for f in "RL" for j, q in (("J2", 0.05), ("J1", 0.05), ("J0", 0.05))}


def _relocate() -> mujoco.MjSpec:
    package = importlib.util.find_spec("gymnasium_robotics")
    assets = Path(package.origin).parent / "envs/assets/adroit_hand"  # type: ignore[union-attr,arg-type]
    return mujoco.MjSpec.from_file(str(assets / "adroit_relocate.xml"))


class _Adroit(MujocoGoalEnv):
    """Observation: the joints, their speeds, and then what a subclass adds. Steps take 40 ms."""

    camera = "fixed"
    goal: np.ndarray
    threshold: float

    def step(self, action: np.ndarray) -> tuple[Any, float, bool, bool, dict]:
        """`action` has a column for each motor, in [-1, 1]."""
        self.data.ctrl = self._controls(np.clip(action, -1, 1))
        mujoco.mj_step(self.model, self.data, _SUBSTEPS)
        observation = self._observe()
        reward = float(self.compute_reward(observation["achieved_goal"], self.goal, {}))
        return observation, reward, False, False, {"is_success": reward == 0}

    def compute_reward(self, achieved_goal: Any, desired_goal: Any, info: Any) -> np.ndarray:
        """0 at the goal, and -1 elsewhere. Takes batches."""
        return (np.linalg.norm(achieved_goal - desired_goal, axis=-1) < self.threshold) - 1.0

    def _controls(self, action: np.ndarray) -> np.ndarray:
        low, high = self.model.actuator_ctrlrange.T
        return (high + low + (high - low) * action) / 2

    def _tips(self) -> np.ndarray:
        mujoco.mj_kinematics(self.model, self.data)
        return np.array([self.data.site(f"S_{each}tip").xpos for each in _FINGERS])

    def _observe(self) -> dict[str, np.ndarray]:
        raise NotImplementedError


class AdroitReachEnv(_Adroit):
    """HandReach's goals and tolerance, with the wrist where the Shadow hand's is.

    Actions are the 24 joints' targets. The goals are the positions of the `fingers`' tips.
    """

    def __init__(self, fingers: tuple[str, ...] = _FINGERS, render_mode: str | None = None) -> None:
        super().__init__(render_mode)
        self._fingers = [_FINGERS.index(each) for each in fingers]
        self._task: Any = base_env("HandReach-v3", None, None).unwrapped
        self._task.reset(seed=0)
        self.threshold = self._task.distance_threshold
        spec = _relocate()
        forearm = spec.body("forearm")
        unused = [*spec.actuators[:_ARM], *forearm.joints, spec.body("Object"), spec.body("table")]
        for each in unused:
            spec.delete(each) if hasattr(spec, "delete") else _delete(spec, each)
        theirs = self._task.data.body("robot0:forearm")
        wrist = self._task.data.body("robot0:wrist").xpos
        forearm.alt.type = mujoco.mjtOrientation.mjORIENTATION_QUAT
        forearm.quat = theirs.xquat
        forearm.pos = wrist - theirs.xmat.reshape(3, 3) @ spec.body("wrist").pos
        self.model = spec.compile()
        self.data = mujoco.MjData(self.model)
        self.camera = mujoco.MjvCamera()
        self.camera.lookat, self.camera.distance, self.camera.azimuth = wrist, 0.6, 55
        names = (self.model.joint(index).name for index in range(self.model.njnt))
        self._start = [self._task.data.joint(f"robot0:{each}").qpos.item() for each in names]
        self.action_space = gym.spaces.Box(-1, 1, (self.model.nu,), np.float32)
        self.observation_space = goal_space(self.reset(seed=0)[0])

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict]:
        """A seed gives the goal that it gives HandReach."""
        super().reset(seed=seed)
        self.goal = (
            self._task.reset(seed=seed)[0]["desired_goal"].reshape(-1, 3)[self._fingers].ravel()
        )
        mujoco.mj_resetData(self.model, self.data)
        self.data.qpos = self._start
        return self._observe(), {}

    def close(self) -> None:
        """Close HandReach too."""
        self._task.close()
        super().close()

    def _observe(self) -> dict[str, np.ndarray]:
        tips = self._tips()[self._fingers].ravel()
        observation = np.r_[
            self.data.qpos, self.data.qvel * _SUBSTEPS * self.model.opt.timestep, tips
        ]
        return {"observation": observation, "achieved_goal": tips, "desired_goal": self.goal.copy()}


def _delete(spec: Any, element: Any) -> None:
    """As MuJoCo 3.3 does it."""
    spec.detach_body(element) if isinstance(element, mujoco.MjsBody) else element.delete()
