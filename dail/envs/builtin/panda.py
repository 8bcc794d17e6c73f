"""A Franka Panda under joint control, on Fetch's pushing and pick-and-place tasks."""

import copy
import importlib.util
from functools import lru_cache
from pathlib import Path
from typing import Any

import gymnasium as gym
import mujoco
import numpy as np

from dail.core.locations import DATA
from dail.envs.builtin.arm import make_servo
from dail.envs.builtin.fetch_scene import draw_scene
from dail.envs.builtin.goal_env import MujocoGoalEnv, goal_space
from dail.envs.kinematics import joint_step, rotation_vector, turn_between, within_bounds

_THRESHOLD = 0.05
_CUBE_HEIGHT = 0.425
_SUBSTEPS, _TIMESTEP = 10, 0.004
_JOINT_STEP, _FINGER_STEP = 0.15, 0.02  # how far ahead a full action puts a servo's target
_SERVO_SHARE = 0.55  # of the way to its target that a servo goes in a step
_TORQUES = (87, 87, 87, 87, 12, 12, 12)  # N m, and 70 N on each finger: the real robot's limits
# Poses that hold the hand upright where Fetch's gripper starts.
_START_POSES = {
    False: (0.0, 0.5578, 0.0, -2.2967, 0.0, 1.2845, 0.0002),
    True: (0.0, 0.2149, 0.0, -2.4286, 0.0, 1.0734, 0.0004),
}


class PandaEnv(MujocoGoalEnv):
    """Actions: 7 joint moves and the gripper. The cube is held by friction alone.

    Observation: joints 0:7, fingers 7:9, their velocities per step 9:18, the hand's rotation
    from upright 18:21, the point between the pads 21:24, the cube 24:27, its rotation 27:30 and
    its velocities per step 30:36. `goals_in_air` is the share of goals above the table.
    """

    camera = "front"

    def __init__(
        self,
        lifting: bool,
        cube_mass: float = 2.0,
        goals_in_air: float | None = None,
        render_mode: str | None = None,
    ) -> None:
        super().__init__(render_mode)
        if cube_mass <= 0:
            raise ValueError("cube_mass must be positive")
        self.goals_in_air = 0.5 * lifting if goals_in_air is None else goals_in_air
        self.model = copy.copy(_build(cube_mass))
        self.data = mujoco.MjData(self.model)
        self._start = np.array(_START_POSES[lifting])
        self._hand = self.data.site("end_effector")
        self.data.qpos[:7] = self._start
        mujoco.mj_kinematics(self.model, self.data)
        self._centre, self._upright = (
            self._hand.xpos[:2].copy(),
            self._hand.xmat.reshape(3, 3).copy(),
        )
        self.goal = np.zeros(3)
        self.action_space = gym.spaces.Box(-1, 1, (8,), np.float32)
        self.observation_space = goal_space(self._observe())

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict]:
        """Cube and goal are drawn as Fetch draws them, so a seed gives both the same scene."""
        super().reset(seed=seed)
        cube, self.goal = draw_scene(self._centre, _CUBE_HEIGHT, self.goals_in_air, self.np_random)
        mujoco.mj_resetData(self.model, self.data)
        self.data.qpos[:7] = self._start
        self.data.qpos[9:12] = cube
        return self._observe(), {}

    def step(self, action: np.ndarray) -> tuple[Any, float, bool, bool, dict]:
        """Move the servos' targets ahead of the joints by `action`, for 40 ms."""
        action, position, targets = np.asarray(action).clip(-1, 1), self.data.qpos, self.data.ctrl
        targets[:7] = position[:7] + _JOINT_STEP * action[:7]
        targets[7:] = (position[7] + position[8]) / 2 + _FINGER_STEP * action[7]
        mujoco.mj_step(self.model, self.data, _SUBSTEPS)
        observation = self._observe()
        reward = float(self.compute_reward(observation["achieved_goal"], self.goal, {}))
        return observation, reward, False, False, {"is_success": reward == 0}

    def inverse_kinematics(self, step: np.ndarray, opening: float) -> np.ndarray:
        """The action that moves the upright hand by `step` and the fingers by `opening` metres."""
        mujoco.mj_comPos(self.model, self.data)
        turn = -turn_between(self._upright, self._hand.xmat.reshape(3, 3))
        joints = joint_step(
            self.model,
            self.data,
            np.arange(7),
            self._hand.xpos,
            self.model.site_bodyid[self._hand.id],
            step,
            turn,
            self._start,
        )
        arm = joints / (_SERVO_SHARE * _JOINT_STEP)
        return np.append(within_bounds(arm), opening / (2 * _SERVO_SHARE * _FINGER_STEP))

    def compute_reward(self, achieved_goal: Any, desired_goal: Any, info: Any) -> np.ndarray:
        """0 within 5 cm of the goal, and -1 elsewhere. Takes batches."""
        return (np.linalg.norm(achieved_goal - desired_goal, axis=-1) < _THRESHOLD) - 1.0

    def draw(self, size: int) -> np.ndarray:
        """A picture with the goal marked."""
        mujoco.mj_camlight(self.model, self.data)
        self.data.site("goal").xpos = self.goal
        return super().draw(size)

    def _observe(self) -> dict[str, np.ndarray]:
        mujoco.mj_kinematics(self.model, self.data)
        position, velocity = self.data.qpos, self.data.qvel * _SUBSTEPS * _TIMESTEP
        turn = turn_between(self._upright, self._hand.xmat.reshape(3, 3))
        robot = [position[:9], velocity[:9], turn, self._hand.xpos]
        cube = [position[9:12], rotation_vector(position[12:]), velocity[9:]]
        return {
            "observation": np.concatenate(robot + cube),
            "achieved_goal": position[9:12].copy(),
            "desired_goal": self.goal.copy(),
        }


def panda_scene() -> mujoco.MjSpec:
    """Gymnasium-Robotics' Panda at Fetch's table, without actuators."""
    package = importlib.util.find_spec("gymnasium_robotics")
    assets = Path(package.origin).parent / "envs/assets/kitchen_franka/franka_assets"  # type: ignore[union-attr,arg-type]
    included = {name: (assets / name).read_bytes() for name in ("assets.xml", "chain.xml")}
    spec = mujoco.MjSpec.from_string((DATA / "robots" / "panda.xml").read_text(), included)
    spec.meshdir = str(assets / "meshes")
    return spec


@lru_cache(maxsize=1)  # a transfer makes many copies, and compiling reads every mesh
def _build(cube_mass: float) -> mujoco.MjModel:
    spec = panda_scene()
    spec.option.timestep = _TIMESTEP
    spec.option.integrator = mujoco.mjtIntegrator.mjINT_IMPLICITFAST
    spec.geom("cube").mass = cube_mass
    spec.site("end_effector").pos = [0, 0, 0.2415]  # the model's own is 3 cm short of the pads
    spec.site("end_effector").rgba = [0, 0, 0, 0]
    for body in spec.body("mount").find_all("body"):
        body.gravcomp = 1
        for geom in body.geoms:
            geom.conaffinity = 0  # the arm touches the world, not itself
            if geom.type == mujoco.mjtGeom.mjGEOM_CAPSULE:  # the pads replace these
                geom.contype, geom.rgba = 0, [0, 0, 0, 0]
    for index, torque in enumerate(_TORQUES, start=1):
        gain = 2000 if index <= 4 else 500
        _servo(spec, f"robot:panda0_joint{index}", gain, 0.05 * gain, torque)
    for index, (side, sign) in enumerate((("left", 1), ("right", -1)), start=1):
        _servo(spec, f"robot:panda0_finger_joint{index}", 3500, 250, 70)
        spec.body(f"panda0_{side}finger").add_geom(
            type=mujoco.mjtGeom.mjGEOM_BOX,
            pos=[0, sign * 0.007, 0.0645],
            size=[0.015, 0.007, 0.03],
            condim=4,
            friction=[1, 0.05, 0.01],
            margin=0,
            priority=1,  # with the hard solimp, or the cube creeps out of the grip
            solimp=[0.99, 0.99, 0.01, 0.5, 2],
        )
    return spec.compile()


def _servo(spec: mujoco.MjSpec, name: str, gain: float, damping: float, limit: float) -> None:
    """A position servo. Holding the arm up against gravity counts towards its force limit."""
    joint = spec.joint(name)
    joint.actgravcomp, joint.actfrcrange = True, [-limit, limit]
    linear = damping if "finger" in name else 1.0
    joint.damping = np.array([linear, 0, 0]) if np.ndim(joint.damping) else linear  # by release
    if "finger" not in name:
        joint.armature = 0.3
    servo = spec.add_actuator(target=name, trntype=mujoco.mjtTrn.mjTRN_JOINT)
    make_servo(servo, gain, 0 if "finger" in name else damping)
