"""Gymnasium-Robotics' Adroit hand on two tasks that other robots have: HandReach's and Fetch's."""

import importlib.util
from pathlib import Path
from typing import Any

import gymnasium as gym
import mujoco
import numpy as np

from dail.envs.builtin.arm import make_servo
from dail.envs.builtin.fetch_scene import draw_scene
from dail.envs.builtin.goal_env import MujocoGoalEnv, goal_space
from dail.envs.making import base_env

_FINGERS = ("ff", "mf", "rf", "lf", "th")  # index, middle, ring, little, thumb
_SUBSTEPS = 20  # of 2 ms
_ARM = 6  # joints
_HALF_CUBE = 0.025
_CUBE_MASS = 0.18  # that of the ball which it ships with; its fingers cannot lift Fetch's 2 kg
_CUBE_THRESHOLD = 0.05
_ARM_STEPS = np.array([0.06] * 3 + [0.05] * 3)  # metres and radians by which a target leads
_HIGH = 0.11  # of the fingertips over the cube's middle at the start, as Fetch's gripper is
# At the start, the thumb and two fingers point down, as far apart as Fetch's can be.
_OPEN_HAND = {"ARRx": 0.24, "WRJ0": 0.12, "THJ4": 0.5, "THJ3": 1.3, "THJ1": 0.1, "THJ0": -0.1}
_OPEN_HAND |= {f"{finger}FJ{joint}": 0.41 for finger in "FM" for joint in range(3)}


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
        task: Any = base_env("HandReach-v3", None, None).unwrapped
        task.reset(seed=0)
        self._task, self.threshold = task, task.distance_threshold
        spec = _relocate()
        forearm = spec.body("forearm")
        unused = [*spec.actuators[:_ARM], *forearm.joints, spec.body("Object"), spec.body("table")]
        for each in unused:
            _delete(spec, each)
        theirs = task.data.body("robot0:forearm")
        wrist = task.data.body("robot0:wrist").xpos
        forearm.alt.type = mujoco.mjtOrientation.mjORIENTATION_QUAT
        forearm.quat = theirs.xquat
        forearm.pos = wrist - theirs.xmat.reshape(3, 3) @ spec.body("wrist").pos
        self.model = spec.compile()
        self.data = mujoco.MjData(self.model)
        self.camera = camera = mujoco.MjvCamera()
        camera.lookat, camera.distance, camera.azimuth = wrist, 0.6, 55
        names = (self.model.joint(index).name for index in range(self.model.njnt))
        self._start = [task.data.joint(f"robot0:{each}").qpos.item() for each in names]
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


class AdroitPickEnv(_Adroit):
    """Fetch's pick and place, by the hand on its arm of three slides and three hinges.

    Actions: the arm's 6 moves, and the 24 targets of the hand. Observation: joints 0:30, their
    speeds 30:60, the five fingertips 60:75 with the thumb last, and the cube 75:78.
    """

    threshold = _CUBE_THRESHOLD

    def __init__(self, render_mode: str | None = None) -> None:
        super().__init__(render_mode)
        spec = _relocate()
        _delete(spec, spec.body("Object"))
        cube = spec.worldbody.add_body(name="cube")
        cube.add_freejoint()
        cube.add_geom(
            type=mujoco.mjtGeom.mjGEOM_BOX,
            size=[_HALF_CUBE] * 3,
            mass=_CUBE_MASS,
            material="MatWoodB",
            condim=4,
            friction=[1, 0.05, 0.01],
            priority=1,  # with Fetch's hard solimp, or the cube creeps out of any grip
            solimp=[0.99, 0.99, 0.01, 0.5, 2],
        )
        spec.option.integrator = mujoco.mjtIntegrator.mjINT_IMPLICITFAST
        for body in (spec.body("forearm"), *spec.body("forearm").find_all("body")):
            body.gravcomp = 1
        spec.joint("ARTy").range = [-0.2, 0.5]  # up and down, as far as Fetch's goals are
        for servo in spec.actuators[:_ARM]:
            make_servo(servo, 4000, 200)
            servo.ctrllimited = False
        self.model = spec.compile()
        self.data = mujoco.MjData(self.model)
        for name, angle in _OPEN_HAND.items():
            self.data.joint(name).qpos = angle
        middle = self._tips()[[0, 1, 4, 4]].mean(axis=0)
        self.data.qpos[:3] = self.data.xaxis[:3] @ ([0, 0, _HALF_CUBE + _HIGH] - middle)
        self._start = self.data.qpos.copy()
        self.action_space = gym.spaces.Box(-1, 1, (self.model.nu,), np.float32)
        self.observation_space = goal_space(self.reset(seed=0)[0])

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict]:
        """Cube and goal are drawn as Fetch draws them, around the origin of the table's top."""
        super().reset(seed=seed)
        mujoco.mj_resetData(self.model, self.data)
        self.data.qpos = self._start
        self.data.qpos[-7:-4], self.goal = draw_scene(np.zeros(2), _HALF_CUBE, 0.5, self.np_random)
        self.model.site("target").pos = self.goal
        return self._observe(), {}

    def _controls(self, action: np.ndarray) -> np.ndarray:
        arm = self.data.qpos[:_ARM] + _ARM_STEPS * action[:_ARM]
        return np.r_[arm, super()._controls(action)[_ARM:]]

    def _observe(self) -> dict[str, np.ndarray]:
        count = self.model.nu
        cube = self.data.qpos[count : count + 3].copy()
        speeds = self.data.qvel[:count] * _SUBSTEPS * self.model.opt.timestep
        observation = np.r_[self.data.qpos[:count], speeds, self._tips().ravel(), cube]
        return {"observation": observation, "achieved_goal": cube, "desired_goal": self.goal.copy()}


def _delete(spec: Any, element: Any) -> None:
    if hasattr(spec, "delete"):
        spec.delete(element)
    elif isinstance(element, mujoco.MjsBody):  # MuJoCo 3.3
        spec.detach_body(element)
    else:
        element.delete()
