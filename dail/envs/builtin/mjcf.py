"""A goal environment made from a user's MJCF file, with no Python of theirs.

With `model` (or `mjcf`) in place of `env`, dail builds the environment. The file is never edited. A
path may lie inside an installed package, as in
`"ogbench:manipspace/descriptions/universal_robots_ur5e/ur5e.xml"`.

- `effector`: a site or a body.
- `objects`: bodies that can move.
- `gripper`, `joints`: joints, with commas between.
- `hand`: a gripper's own MJCF file.
- `scene`: `"push"` or `"pick"`, for a table, a cube and a goal.

Every actuator but an arm's position servos needs a `ctrlrange`. A servo may have any gear, gain or
filter. An `intvelocity` actuator takes its own control, a speed, and starts with its target at the
joint. A model that diverges is refused, since MuJoCo would reset it in silence.

The file may hold the whole scene, as in `docs/tutorial/gantry.toml`. The task is to move the first
object to a goal or, with no objects, the effector to a point that it can reach. Actions are the
actuators' controls.

Episodes start near the file's pose, or its first keyframe (an attached model's too), with equality
constraints met and nothing overlapping. An object that the keyframe leaves out is where the file
puts it, and one that would drop starts where it lands.

The observation holds, in this order:

1. the effector, and the objects;
2. the robot's hinge and slide joints, with the cosine for a hinge without limits; then those
   hinges' sines; then the joints' velocities;
3. each object minus the effector;
4. for each ball joint, the first two columns of its rotation matrix, and its velocity;
5. if a `gripper` joint is a hinge, the gap between the fingertips in metres. Slides are summed
   instead.

Its `kwargs`:

- `dimensions`: 2 or 3 columns in a position. Default: the expert's; 3 for an expert.
- `control_period`: seconds in a step. Default: 0.04.
- `max_episode_steps`: the time limit. Default: 100.
- `tolerance`: metres from the goal that count as success. Default: 0.025.
- `start_spread`: joints start this share of their half-range from the file's pose. Default: 0.5.
- `object_spread`: objects start up to this far, in x and y, from their place. Default: 0.03.
- `goal_distance`: least and greatest distance of the goal from the object, in the plane. Default:
  `[0.05, 0.1]`.
"""

import copy
from collections.abc import Sequence
from typing import Any

import gymnasium as gym
import mujoco
import numpy as np

from dail.core.errors import InputError
from dail.envs.builtin import mjcf_model
from dail.envs.builtin.goal_env import MujocoGoalEnv, goal_space
from dail.envs.builtin.mjcf_actuators import check_bounds, hold_pose
from dail.envs.builtin.mjcf_model import BALL, FREE, HINGE, OURS, SLIDE, find, find_joints
from dail.envs.builtin.mjcf_pads import Gripper, find_gripper
from dail.envs.kinematics import action_for_rates, joint_limits, joint_step

_MAX_DRAWS = 1000


class MjcfEnv(MujocoGoalEnv):
    """Move the first object to a goal; with no objects, move the effector there.

    The observation holds the effector, the objects, the robot's joint positions (cosine and sine
    for a hinge without limits), their velocities, and each object minus the effector. Then come
    each ball joint's first two axes and velocity, and the gap of a `gripper` that has hinges;
    `first_release` leaves those out.
    """

    widest_start = np.inf  # radians or metres; it caps the half-range that `start_spread` scales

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
        gripper: str | None = None,
        first_release: bool = False,
    ) -> None:
        super().__init__(render_mode)
        if dimensions not in (2, 3) or min(control_period, tolerance) <= 0:
            raise ValueError("dimensions must be 2 or 3, and control_period and tolerance positive")
        self.dimensions, self.tolerance, self._goal_distance = dimensions, tolerance, goal_distance
        self._start_spread, self._object_spread = start_spread, object_spread
        self._path = path
        self._first_release = first_release
        self.dt = control_period
        spec, key = mjcf_model.read_spec(path)
        own = [joint.name for joint in spec.joints]
        with mjcf_model.loading(path):
            self._furnish(spec)
            marker = {"size": [tolerance] * 3, "rgba": [0.2, 0.8, 0.3, 0.5]}
            spec.worldbody.add_site(name=f"{OURS}goal", **marker)
            self.model = model = spec.compile()
        model.vis.global_.bvactive = 0  # only for display, and slow with fine meshes
        self._substeps = int(np.ceil(control_period / model.opt.timestep - 1e-9))
        model.opt.timestep = control_period / self._substeps
        self.data, self.camera = mujoco.MjData(model), mujoco.MjvCamera()
        mujoco.mjv_defaultFreeCamera(model, self.camera)
        self._find_parts(effector, objects)
        ids = np.array([model.joint(name).id for name in own])
        self._home = mjcf_model.home_pose(model, key, ids, self._object_joints)
        self._pads: Gripper | None = None
        self.goal = np.zeros(3)
        low, high = model.actuator_ctrlrange.T.astype(np.float32)
        self.action_space = gym.spaces.Box(low, high)
        self._arrange()
        self._observe_gap(gripper)

    def columns(self, gripper: str | None, joints: str | None) -> dict[str, Any]:
        """The scenario keys for this observation. Joints are named, with commas between."""
        self._observe_gap(gripper)
        size, points = self.dimensions, 1 + len(self._bodies)
        owners = np.concatenate([self._joints, self._joints[self._turning]])
        end = size * points + len(owners) + len(self._joints)
        more, width = end + size * len(self._bodies), len(self._observe()["observation"])

        def of(names: str | None) -> str | None:
            found = np.flatnonzero(np.isin(owners, find_joints(self.model, names)))
            return f"observation{(size * points + found).tolist()}" if names else None

        robot = [(size * points, end), (more, width)]
        return {
            "effector": f"observation[0:{size}]",
            "objects": tuple(f"observation[{size * i}:{size * (i + 1)}]" for i in range(1, points)),
            "robot": tuple(f"observation[{a}:{b}]" for a, b in robot if a < b),
            "gripper": f"observation[{width - 1}]" if self._pads else of(gripper),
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
            self.goal = self._point().copy()  # so that it can be reached
            self._draw_start()
        return self._observe(), {}

    def step(self, action: np.ndarray) -> tuple[Any, float, bool, bool, dict]:
        """Hold the actuators' controls at `action` for one control period."""
        self.data.ctrl = action
        mujoco.mj_step(self.model, self.data, self._substeps)
        mjcf_model.check_stable(self.data, self._path)
        observation = self._observe()
        reward = float(
            self.compute_reward(observation["achieved_goal"], observation["desired_goal"], {})
        )
        return observation, reward, False, False, {"is_success": reward == 0}

    def inverse_kinematics(self, step: np.ndarray, opening: float) -> np.ndarray:
        """The controls that move the effector by `step` metres, and leave any gripper still."""
        model, data = self.model, self.data
        mujoco.mj_comPos(model, data)
        joints = joint_step(model, data, self._joints, self._point(), self._hand, step)
        low, high = model.actuator_ctrlrange.T

        def simulate(actions: np.ndarray) -> np.ndarray:
            trials = [copy.copy(data) for _ in actions]
            for trial, action in zip(trials, actions, strict=True):
                trial.ctrl = data.ctrl + (high - low) / 2 * action
                mujoco.mj_step(model, trial, self._substeps)
            return np.array([trial.qvel[model.jnt_dofadr[self._joints]] for trial in trials])

        # From the last controls: a position servo's middle is far from its joint, and saturates.
        data.ctrl = np.clip(data.ctrl, low, high - 0.05 * (high - low))
        rates = joints / self.dt
        return data.ctrl + (high - low) / 2 * action_for_rates(simulate, rates, model.nu)

    def compute_reward(self, achieved_goal: Any, desired_goal: Any, info: Any) -> np.ndarray:
        """0 within `tolerance` metres of the goal, and -1 elsewhere. Takes batches."""
        return (np.linalg.norm(achieved_goal - desired_goal, axis=-1) < self.tolerance) - 1.0

    def draw(self, size: int) -> np.ndarray:
        """A picture with the goal marked."""
        mujoco.mj_camlight(self.model, self.data)
        self.data.site(f"{OURS}goal").xpos = self.goal
        return super().draw(size)

    def _furnish(self, spec: mujoco.MjSpec) -> None:
        """Add to the file's model before it is compiled. Here the file is the whole scene."""

    def _arrange(self) -> None:
        """Finish `_home`, the pose that episodes start near."""
        check_bounds(self.model, self._path)
        self._home = mjcf_model.settled(self.model, self._home, self._object_joints, self._path)

    def _find_parts(self, effector: str, objects: Sequence[str]) -> None:
        model = self.model
        kind, index = find(model, effector, "site", "body")
        self._effector = getattr(self.data, kind)(index)
        self._hand = int(model.site_bodyid[index]) if kind == "site" else index
        self._bodies = [find(model, name, "body")[1] for name in objects]
        for name, body in zip([effector, *objects], [self._hand, *self._bodies], strict=True):
            if not model.body_weldid[body]:
                raise InputError(
                    f"{name!r} is fixed to the world in {self._path}; give its body a joint, "
                    "or name another"
                )
        linked = {
            each
            for body in self._bodies
            for each in (*mjcf_model.ancestors(model, body), *mjcf_model.bodies_below(model, body))
        }
        carried = np.isin(
            model.jnt_bodyid, list(linked - {*mjcf_model.ancestors(model, self._hand)})
        )
        self._object_joints = np.flatnonzero(carried)
        self._balls = np.flatnonzero(
            ~carried & (model.jnt_type == BALL) & (not self._first_release)
        )
        self._use_joints(np.flatnonzero(~carried & np.isin(model.jnt_type, (SLIDE, HINGE))))

    def _use_joints(self, joints: np.ndarray) -> None:
        model, self._joints = self.model, joints
        self._turning = (model.jnt_type[joints] == HINGE) & (model.jnt_limited[joints] == 0)
        if not joints.size:
            raise InputError(f"the robot in {self._path} needs hinge or slide joints")

    def _observe_gap(self, gripper: str | None) -> None:
        """Slides sum to a `gripper`'s opening. Hinges do not, so then the pads are measured."""
        model = self.model
        hinged = (model.jnt_type[find_joints(model, gripper)] != SLIDE).any()
        if hinged and not (self._pads or self._first_release):
            finger = model.jnt_bodyid[min(find_joints(model, gripper))]
            self._pads = self._find_pads(int(model.body_parentid[finger]))
        self.observation_space = goal_space(self._observe())

    def _find_pads(self, hand: int) -> Gripper:
        self.data.qpos = self._home
        mujoco.mj_kinematics(self.model, self.data)
        if pads := find_gripper(self.model, self.data, hand):
            return pads
        raise InputError(
            f"in {self._path}, {self.model.body(hand).name!r} has no two fingers that collide, "
            "of which one or both move; correct `gripper` or `effector`, "
            "or leave `gripper` out of both domains"
        )

    def _point(self) -> np.ndarray:
        return self._effector.xpos

    def _draw_start(self) -> None:
        """A pose near the file's own (its first keyframe, if any) in which nothing overlaps."""
        model, data, rng = self.model, self.data, self.np_random
        limited = model.jnt_limited[self._joints].astype(bool)
        low, high = joint_limits(model, self._joints)
        reach = np.where(limited, (high - low) / 2, np.where(self._turning, np.pi, 0.1))
        reach, address = np.minimum(reach, self.widest_start), model.jnt_qposadr[self._joints]
        for _ in range(_MAX_DRAWS):
            mujoco.mj_resetDataKeyframe(model, data, 0)  # without one, it is a plain reset
            data.qpos = self._home
            moved = data.qpos[address] + self._start_spread * rng.uniform(-reach, reach)
            data.qpos[address] = np.clip(moved, low, high)
            for joint in self._object_joints:
                shift, place = rng.uniform(-1, 1, 2) * self._object_spread, model.jnt_qposadr[joint]
                if model.jnt_type[joint] == FREE:
                    data.qpos[place : place + 2] += shift
                elif model.jnt_type[joint] == SLIDE:
                    data.qpos[place] += shift @ model.jnt_axis[joint, :2]
            joined = mjcf_model.meet_equalities(model, data)
            within = (np.abs(data.qpos[address].clip(low, high) - data.qpos[address]) < 1e-3).all()
            if joined and within and not mjcf_model.has_overlap(data):
                hold_pose(model, data)
                return
        raise InputError(
            "every start pose has bodies that overlap, or breaks an equality constraint; mend "
            "the MJCF file's own pose, or lower start_spread"
        )

    def _more_columns(self) -> list[Any]:
        columns = []
        for joint in self._balls:
            ball, axes = self.data.joint(int(joint)), np.zeros(9)
            mujoco.mju_quat2Mat(axes, ball.qpos)
            columns += [axes.reshape(3, 3).T[:2], ball.qvel]
        return columns

    def _observe(self) -> dict[str, np.ndarray]:
        model, data, size = self.model, self.data, self.dimensions
        mujoco.mj_kinematics(model, data)
        effector, objects = self._point()[:size], data.xpos[self._bodies, :size]
        angles = data.qpos[model.jnt_qposadr[self._joints]]
        positions = [np.where(self._turning, np.cos(angles), angles), np.sin(angles[self._turning])]
        velocities = data.qvel[model.jnt_dofadr[self._joints]]
        columns = [effector, objects, *positions, velocities, objects - effector]
        columns += self._more_columns() + ([self._pads.gap(model, data)] if self._pads else [])
        return {
            "observation": np.concatenate(columns, axis=None),
            "achieved_goal": (objects[0] if self._bodies else effector).copy(),
            "desired_goal": self.goal[:size].copy(),
        }
