"""A goal environment made from a user's MJCF file, with no Python of theirs."""

import copy
from collections.abc import Sequence
from typing import Any

import gymnasium as gym
import mujoco
import numpy as np

from dail.core.errors import InputError, unknown
from dail.envs.builtin.goal_env import MujocoGoalEnv, goal_space
from dail.envs.kinematics import action_for_rates, joint_step

_FREE, _SLIDE, _HINGE = (
    int(getattr(mujoco.mjtJoint, f"mjJNT_{n}")) for n in ("FREE", "SLIDE", "HINGE")
)
_MAX_DRAWS = 1000


class MjcfEnv(MujocoGoalEnv):
    """Move the first object to a goal; with no objects, move the effector there.

    The observation holds the effector, the objects, the robot's joint positions (cosine and sine
    for a hinge without limits), their velocities, and each object minus the effector.
    docs/scenarios.md explains the settings.
    """

    def __init__(
        self,
        path: str,
        effector: str,
        objects: Sequence[str] = (),
        *,
        dimensions: int = 3,
        control_period: float = 0.04,
        tolerance: float = 0.025,
        start_spread: float = 0.5,
        object_spread: float = 0.03,
        goal_distance: tuple[float, float] = (0.05, 0.1),
        render_mode: str | None = None,
    ) -> None:
        super().__init__(render_mode)
        if dimensions not in (2, 3) or min(control_period, tolerance) <= 0:
            raise ValueError("dimensions must be 2 or 3, and control_period and tolerance positive")
        try:
            spec = mujoco.MjSpec.from_file(path)
            spec.worldbody.add_site(
                name="dail_goal", size=[tolerance] * 3, rgba=[0.2, 0.8, 0.3, 0.5]
            )
            self.model = model = spec.compile()
        except ValueError as error:
            raise InputError(f"MuJoCo cannot load {path}: {error}") from error
        self.data, self.camera = mujoco.MjData(model), mujoco.MjvCamera()
        mujoco.mjv_defaultFreeCamera(model, self.camera)
        self._site = self._find("site", model.nsite, effector)
        self._bodies = [self._find("body", model.nbody, name) for name in objects]
        carried = np.isin(model.body_rootid[model.jnt_bodyid], model.body_rootid[self._bodies])
        self._object_joints = np.flatnonzero(carried)
        self._joints = np.flatnonzero(~carried & np.isin(model.jnt_type, (_SLIDE, _HINGE)))
        self._turning = (model.jnt_type == _HINGE)[self._joints] & ~model.jnt_limited[
            self._joints
        ].astype(bool)
        if not model.nu or not model.actuator_ctrllimited.all() or not self._joints.size:
            raise InputError(
                f"{path} needs hinge or slide joints, and actuators that each have a ctrlrange"
            )
        self.dimensions, self.tolerance, self._goal_distance = dimensions, tolerance, goal_distance
        self._start_spread, self._object_spread = start_spread, object_spread
        self._substeps = int(np.ceil(control_period / model.opt.timestep - 1e-9))
        model.opt.timestep = control_period / self._substeps
        self.goal = np.zeros(3)
        low, high = model.actuator_ctrlrange.T.astype(np.float32)
        self.action_space = gym.spaces.Box(low, high)
        self.observation_space = goal_space(self._observe())

    def columns(self, gripper: str | None, joints: str | None) -> dict[str, Any]:
        """The scenario keys for this observation. Joints are named, with commas between."""
        size, points = self.dimensions, 1 + len(self._bodies)
        owners = np.concatenate([self._joints, self._joints[self._turning]])

        def of(names: str | None) -> str | None:
            ids = [
                self._find("joint", self.model.njnt, n.strip())
                for n in (names or "").split(",")
                if n
            ]
            return (
                f"observation{(size * points + np.flatnonzero(np.isin(owners, ids))).tolist()}"
                if ids
                else None
            )

        return {
            "effector": f"observation[0:{size}]",
            "objects": tuple(f"observation[{size * i}:{size * (i + 1)}]" for i in range(1, points)),
            "robot": (
                f"observation[{size * points}:{size * points + len(owners) + len(self._joints)}]",
            ),
            "gripper": of(gripper),
            "joints": of(joints),
        }

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict]:
        """Draw a start pose and a goal."""
        super().reset(seed=seed)
        rng, data = self.np_random, self.data
        self._draw_start()
        if self._bodies:
            angle = rng.uniform(-np.pi, np.pi)
            direction = np.array([np.cos(angle), np.sin(angle), 0])
            self.goal = data.xpos[self._bodies[0]] + rng.uniform(*self._goal_distance) * direction
        else:
            self.goal = data.site_xpos[self._site].copy()  # so that it can be reached
            self._draw_start()
        return self._observe(), {}

    def step(self, action: np.ndarray) -> tuple[Any, float, bool, bool, dict]:
        """Hold the actuators' controls at `action` for one control period."""
        self.data.ctrl = action
        mujoco.mj_step(self.model, self.data, self._substeps)
        observation = self._observe()
        reward = float(
            self.compute_reward(observation["achieved_goal"], observation["desired_goal"], {})
        )
        return observation, reward, False, False, {"is_success": reward == 0}

    def inverse_kinematics(self, step: np.ndarray, opening: float) -> np.ndarray:
        """The controls that move the effector by `step` metres, and leave any gripper still."""
        model, data = self.model, self.data
        mujoco.mj_comPos(model, data)
        point, body = data.site_xpos[self._site], model.site_bodyid[self._site]
        joints = joint_step(model, data, self._joints, point, body, step)
        low, high = model.actuator_ctrlrange.T

        def simulate(actions: np.ndarray) -> np.ndarray:
            trials = [copy.copy(data) for _ in actions]
            for trial, action in zip(trials, actions, strict=True):
                trial.ctrl = data.ctrl + (high - low) / 2 * action
                mujoco.mj_step(model, trial, self._substeps)
            return np.array([trial.qvel[model.jnt_dofadr[self._joints]] for trial in trials])

        # From the last controls: a position servo's middle is far from its joint, and saturates.
        data.ctrl = np.clip(data.ctrl, low, high - 0.05 * (high - low))
        rates = joints / (self._substeps * model.opt.timestep)
        return data.ctrl + (high - low) / 2 * action_for_rates(simulate, rates, model.nu)

    def compute_reward(self, achieved_goal: Any, desired_goal: Any, info: Any) -> np.ndarray:
        """0 within `tolerance` metres of the goal, and -1 elsewhere. Takes batches."""
        return (np.linalg.norm(achieved_goal - desired_goal, axis=-1) < self.tolerance) - 1.0

    def draw(self, size: int) -> np.ndarray:
        """A picture with the goal marked."""
        mujoco.mj_camlight(self.model, self.data)
        self.data.site("dail_goal").xpos = self.goal
        return super().draw(size)

    def _find(self, kind: str, count: int, name: str) -> int:
        names = [getattr(self.model, kind)(index).name for index in range(count)]
        if name not in names:
            raise unknown(kind, name, [each for each in names if each not in ("", "dail_goal")])
        return names.index(name)

    def _draw_start(self) -> None:
        """A pose near the file's own (its first keyframe, if any) in which nothing overlaps."""
        model, data, rng = self.model, self.data, self.np_random
        limited = model.jnt_limited[self._joints].astype(bool)
        low, high = np.where(limited, model.jnt_range[self._joints].T, [[-np.inf], [np.inf]])
        reach = np.where(limited, (high - low) / 2, np.where(self._turning, np.pi, 0.1))
        address = model.jnt_qposadr[self._joints]
        for _ in range(_MAX_DRAWS):
            mujoco.mj_resetDataKeyframe(model, data, 0) if model.nkey else mujoco.mj_resetData(
                model, data
            )
            moved = data.qpos[address] + self._start_spread * rng.uniform(-reach, reach)
            data.qpos[address] = np.clip(moved, low, high)
            for joint in self._object_joints:
                shift, place = rng.uniform(-1, 1, 2) * self._object_spread, model.jnt_qposadr[joint]
                if model.jnt_type[joint] == _FREE:
                    data.qpos[place : place + 2] += shift
                elif model.jnt_type[joint] == _SLIDE:
                    data.qpos[place] += shift @ model.jnt_axis[joint, :2]
            mujoco.mj_forward(model, data)
            if not (data.contact.dist < -0.002).any():
                return
        raise InputError(
            "every start pose has bodies that overlap; separate them in the MJCF file, "
            "or lower start_spread"
        )

    def _observe(self) -> dict[str, np.ndarray]:
        model, data, size = self.model, self.data, self.dimensions
        mujoco.mj_kinematics(model, data)
        effector, objects = data.site_xpos[self._site, :size], data.xpos[self._bodies, :size]
        angles = data.qpos[model.jnt_qposadr[self._joints]]
        positions = [np.where(self._turning, np.cos(angles), angles), np.sin(angles[self._turning])]
        velocities = data.qvel[model.jnt_dofadr[self._joints]]
        return {
            "observation": np.concatenate(
                [effector, objects, *positions, velocities, objects - effector], axis=None
            ),
            "achieved_goal": (objects[0] if self._bodies else effector).copy(),
            "desired_goal": self.goal[:size].copy(),
        }
