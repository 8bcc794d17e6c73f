"""A goal environment around an arm's file as its maker ships it, with position servos.

A file is taken for an arm if the scenario has a `hand` or a `scene`, or if a position servo on a
hinge has a range of over 4 radians. Random targets in such a range only fling the arm about. So
dail adds what a real arm's controller does, and the environment is `dail/MjcfArm-v0`. Such an arm
is limited and driven through its model, as a real one is.

- actions: A position servo's action is in [-1, 1], and its target is the measured angle plus
  `leads` times that. The environment's `leads` are the radians that give `joint_speed`. Other
  actuators, the gripper's too, take their own controls. Any second arm in the file holds still.
- gravity: It is compensated for the arm and its hand, and not for what they hold.
- observation: That of any model, without the fingers' joints. Before the gap comes the hand's turn
  from its start, as a rotation vector, which is held near zero among objects.
- gripper: If the expert has one, dail finds the two outermost fingertips from the geometry,
  whatever tendons or linkages move them; or one moving jaw, and the finger that it closes on. If
  `effector` is a body, or there is one jaw, the point between the pads stands in for it.
- reaching: With no objects, starts and goals lie within 15 cm, along each axis, of the hand's place
  in the file's pose.
- `scene`: The table's top is at height 0. The hand starts above the scene's centre, pointing down,
  with its fingers closing along y. The 5 cm cube and its goal are drawn as Fetch draws them; for
  `"pick"`, half of the goals are in the air. For a small arm the scene shrinks with its reach, and
  the cube and the tolerance to no less than 0.6 of their size.

Further `kwargs`:

- `joint_speed`: radians a second at a full action. Default: 2.
- `mount`: the arm's site that carries the `hand`. Default: its only one.
- `scene_distance`: metres from the base to the scene's centre, on the side where the hand is.
  Default: 0.45, or less for a small arm.
- `cube_mass`: kilograms. Default: 2, as Fetch's, or less for a small arm.
- `tolerance`: metres from the goal that count as success. Default: 0.05, as Fetch's.

A run folder of release `958b76a` keeps the actions and columns that it was made with: absolute
servo targets, and nothing after the objects minus the effector.
"""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import gymnasium as gym
import mujoco
import numpy as np

from dail.core.errors import InputError, unknown
from dail.envs.builtin import mjcf_table
from dail.envs.builtin.fetch_scene import SPREAD, draw_scene
from dail.envs.builtin.mjcf import MjcfEnv
from dail.envs.builtin.mjcf_actuators import Servos, check_bounds
from dail.envs.builtin.mjcf_arm_model import arm_model
from dail.envs.builtin.mjcf_clearance import reach_of
from dail.envs.builtin.mjcf_home import point_down, tool_axes
from dail.envs.builtin.mjcf_jaw import SingleJaw
from dail.envs.builtin.mjcf_model import (
    HINGE,
    SLIDE,
    ancestors,
    bodies_below,
    exclude_lasting_overlaps,
    find,
    last_link,
    loading,
    names,
    read_spec,
    settled,
    touches,
)
from dail.envs.builtin.mjcf_pads import find_gripper
from dail.envs.builtin.mjcf_sweep import Sweep
from dail.envs.kinematics import joint_step, turn_between, within_bounds
from dail.robots.arm import ArmModel
from dail.robots.careful import CONTACT

_WIDE_SERVO = 4.0  # radians of control range; random targets within more only fling an arm about
_TRIES = 50
_SMALL_ARM, _FETCHS_REACH = 0.7, 1.05  # metres; a smaller arm cannot work in Fetch's scene
_LEAST_SIZE = 0.6  # of the cube, and of the hand's height above it


def has_wide_servos(path: str) -> bool:
    """Whether the model in this file is such an arm."""
    if Path(path).suffix.lower() == ".urdf":
        return True
    with loading(path):
        model = read_spec(path)[0].compile()
    servos = Servos.of(model, np.flatnonzero(model.jnt_type == HINGE))
    return bool((servos.spans(model) > _WIDE_SERVO).any())


class MjcfArmEnv(MjcfEnv):
    """`MjcfEnv` with what an arm's own controller adds: gravity compensation and a speed limit.

    A servo's action, in [-1, 1], puts its target `leads` radians ahead of the joint. The servos of
    any other arm hold it still, and the other actuators take their own controls. The observation
    leaves the fingers' joints out, and ends with the hand's turn from its start, and then, if it
    `grips`, the gap between the pads. A number as the `effector` stands for the link
    that so many joints move.

    Attributes:
        servos: The arm's.
        fingers: The actuators that are no arm's servos.
        bodies: Those of the arm, and those of its hand alone.
        size: Of a `scene`, against Fetch's.
        centre: [2], of that scene.
    """

    widest_start = 0.4

    def __init__(
        self,
        path: str,
        effector: str | int,
        objects: Sequence[str] = (),
        *,
        hand: str | None = None,
        mount: str | None = None,
        scene: str | None = None,
        grips: bool = False,
        joint_speed: float = 2.0,
        cube_mass: float | None = None,
        scene_distance: float | None = None,
        table_height: float = 0.0,
        **settings: Any,
    ) -> None:
        if scene is not None and scene not in mjcf_table.SCENES:
            raise unknown("scene", scene, mjcf_table.SCENES)
        if scene and objects:
            raise InputError("a `scene` brings its own cube; leave `objects` or `scene` out")
        if any(each is not None and each <= 0 for each in (joint_speed, cube_mass, scene_distance)):
            raise ValueError("joint_speed, cube_mass and scene_distance must be positive")
        self._hand_file = hand
        self._mount = mount
        self._scene = scene
        self._grips = grips
        self._effector_name = effector
        self._cube_mass = cube_mass
        self._distance = scene_distance
        self.table_height = table_height
        self.joint_speed = joint_speed
        self.size = 1.0
        defaults: dict[str, Any] = {"start_spread": 0.0, "object_spread": 0.0} if scene else {}
        defaults["tolerance"] = 0.05  # Fetch's
        cubes = [mjcf_table.CUBE] if scene else objects
        super().__init__(path, str(effector), cubes, **defaults | settings)
        if "tolerance" not in settings:
            self.tolerance *= max(self.size, _LEAST_SIZE)

    @cached_property
    def dail_arm(self) -> ArmModel | None:
        """What its limits and its body controller need; None unless every joint has a servo."""
        if not np.array_equal(np.sort(self.servos.joints), self._joints):
            return None
        keys = self.columns(None, None)
        columns = {key: keys[key] for key in ("joints", "effector", "gripper") if keys[key]}
        data = self.at_home()
        pose = np.eye(4)
        pose[:3, :3] = self._start_axes
        pose[:3, 3] = self._start_point
        return arm_model(self, data, pose, columns, self._bodies, bool(self._scene))

    def columns(self, gripper: str | None, joints: str | None) -> dict[str, Any]:
        """The scenario keys. Joints stay near their start, and among objects the hand upright."""
        keys, size = super().columns(None, None), self.dimensions * (1 + len(self._bodies))
        count = len(self._joints) + self._turning.sum()
        end = len(self._observe()["observation"]) - self._grips
        steady = f"observation[{end - 3}:{end}]" if self._bodies else None
        return keys | {"joints": f"observation[{size}:{size + count}]", "steady": steady}

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict]:
        """Draw a start and a goal."""
        if not self._scene:
            return super().reset(seed=seed)
        gym.Env.reset(self, seed=seed)
        self._home[-7:-4], self.goal = self.draw_scene(self.np_random)
        self._draw_start()
        return self._observe(), {}

    def draw_scene(self, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """The [3] places of a `scene`'s cube and its goal."""
        in_air = mjcf_table.SCENES[str(self._scene)][1]
        centre = np.append(self.centre, self.table_height + self.half_cube)
        cube, goal = (centre + self.size * each for each in draw_scene(np.zeros(2), 0, in_air, rng))
        return cube, goal

    def step(self, action: np.ndarray) -> tuple[Any, float, bool, bool, dict]:
        """Hold the servos' targets, and the other controls, for one control period."""
        controls = np.array(action, np.float64)
        own = self.servos.actuators
        ahead = self.leads * controls[own].clip(-1, 1)
        controls[own] = self.servos.controls(self._angles() + ahead)
        controls[self._idle.actuators] = self._idle.holding(self.model, self._home)
        *result, info = super().step(controls)
        return *result, info | {CONTACT: touches(self.model, self.data, *self.bodies)}  # type: ignore[return-value]

    def inverse_kinematics(self, step: np.ndarray, opening: float) -> np.ndarray:
        """The action that moves the hand by `step` metres, and widens the gap by `opening`."""
        model = self.model
        data = self.data
        joints = self.servos.joints
        mujoco.mj_comPos(model, data)
        turn = -self._turn() if self._bodies else None
        rest = self._home[model.jnt_qposadr[joints]]
        change = joint_step(model, data, joints, self._point(), self._hand, step, turn, rest)
        action = data.ctrl.copy()
        if self._pads and self.sweep:
            share = np.interp(
                self._pads.gap(model, data) + opening, self.sweep.gaps, self.sweep.actions
            )
            low, high = model.actuator_ctrlrange[self.fingers].T
            action[self.fingers] = (low + high + share * (high - low)) / 2
        action[self.servos.actuators] = within_bounds(change / (self.joint_speed * self.dt))
        return action

    def at_home(self) -> mujoco.MjData:
        """New data, with the pose that episodes start near and the controls that hold it."""
        data = mujoco.MjData(self.model)
        data.qpos = self._rest
        for servos in (self.servos, self._idle):
            data.ctrl[servos.actuators] = servos.holding(self.model, self._rest)
        mujoco.mj_forward(self.model, data)
        return data

    def furnished(self) -> mujoco.MjSpec:
        """The file's model with all that is added to it, for whoever simulates it otherwise."""
        spec = read_spec(self._path)[0]
        self._furnish(spec)
        return spec

    def point_in(self, data: mujoco.MjData) -> np.ndarray:
        """The effector. For a body, or a hand with one jaw, it is the point between the pads."""
        if self._pads and (self._kind == "body" or isinstance(self._pads, SingleJaw)):
            return self._pads.middle(self.model, data)
        return getattr(data, self._kind)(self._effector.id).xpos

    @property
    def half_cube(self) -> float:
        """Half of the side of a `scene`'s cube, in metres."""
        return mjcf_table.HALF_CUBE * max(self.size, _LEAST_SIZE)

    def _furnish(self, spec: mujoco.MjSpec) -> None:
        for key in spec.keys if self._hand_file or self._scene else ():
            key.qvel = key.act = []  # too short for what is added
        if self._hand_file:
            mjcf_table.mount_hand(spec, self._hand_file, self._mount)
        for body in spec.bodies:
            body.gravcomp = body.gravcomp or 1e-9  # MuJoCo compiles the feature in only if used
        model = spec.compile()
        exclude_lasting_overlaps(spec, model)
        if self._scene:
            self.size = self._scene_size(model)
            mass = self._cube_mass or 2.0 * self.size**4  # Fetch's, and a weaker arm's
            mjcf_table.add_table(spec, self.table_height, self.half_cube, mass)

    def _scene_size(self, model: mujoco.MjModel) -> float:
        data = mujoco.MjData(model)
        mujoco.mj_kinematics(model, data)
        kind, index = find(model, self._full_name(model), "site", "body")
        above = ancestors(model, model.site_bodyid[index] if kind == "site" else index)
        joints = np.flatnonzero(np.isin(model.jnt_bodyid, above))
        reach = reach_of(data, joints, getattr(data, kind)(index).xpos)
        is_small = 0 < reach < _SMALL_ARM and (model.jnt_type[joints] == HINGE).all()
        return reach / _FETCHS_REACH if is_small else 1.0

    def _full_name(self, model: mujoco.MjModel) -> str:
        if isinstance(self._effector_name, int):
            return last_link(model, self._effector_name)
        named = {each for kind in ("site", "body") for each in names(model, kind)}
        mounted = f"hand/{self._effector_name}"
        return (
            mounted
            if self._effector_name not in named and mounted in named
            else self._effector_name
        )

    def _find_parts(self, effector: str, objects: Sequence[str]) -> None:
        model = self.model
        effector = self._full_name(model)
        super()._find_parts(effector, objects)
        chain = ancestors(model, self._hand)
        self._use_joints(self._joints[np.isin(model.jnt_bodyid[self._joints], chain)])
        self._base = next(body for body in reversed(chain) if model.body_jntnum[body])
        self._kind = "site" if effector in names(model, "site") else "body"
        own = bodies_below(model, self._base)
        self.bodies = own, bodies_below(model, model.body_weldid[self._hand])
        others = np.isin(model.jnt_type, (SLIDE, HINGE)) & ~np.isin(model.jnt_bodyid, own)
        self._idle = Servos.of(model, np.setdiff1d(np.flatnonzero(others), self._object_joints))
        for body in (self._base, *model.jnt_bodyid[self._idle.joints]):
            model.body_gravcomp[bodies_below(model, body)] = 1

    def _arrange(self) -> None:
        model = self.model
        data = self.data
        self.servos = Servos.of(model, self._joints[model.jnt_type[self._joints] == HINGE])
        own = np.append(self.servos.actuators, self._idle.actuators)
        check_bounds(model, self._path, but=own)
        self.fingers = np.setdiff1d(np.arange(model.nu), own)
        self.leads = self.joint_speed * (self.servos.lags(model) + self.dt / 2)
        low, high = model.actuator_ctrlrange.T.astype(np.float32)
        unit = np.union1d(self.servos.actuators, own[low[own] == high[own]])
        low[unit] = -1
        high[unit] = 1
        self.action_space = gym.spaces.Box(low, high)
        if self._grips:
            self._pads = self._find_pads(self._hand)
        data.qpos = self._home
        mujoco.mj_kinematics(model, data)
        self.gripper = self._pads or find_gripper(model, data, self._hand)
        if self._scene:
            self._point_down()
        else:
            self._home = settled(model, self._home, self._object_joints, self._path)
        self._rest = self._home.copy()
        self._start_axes = self._axes().copy()
        self._start_point = self._point().copy()
        self.sweep = None
        if (
            self.gripper
            and self.fingers.size
            and not np.setdiff1d(self._joints, self.servos.joints).size
        ):
            self.sweep = Sweep.of(model, self.at_home(), self.fingers, self._joints, self.gripper)

    def _draw_start(self) -> None:
        """With no objects, starts and goals lie in a box around the hand's home, as Fetch's do."""
        for _ in range(_TRIES):
            super()._draw_start()
            if self._bodies or np.abs(self._point() - self._start_point).max() < SPREAD:
                return

    def _point_down(self) -> None:
        """Start above the scene's centre, with the fingers down, and closing along y."""
        data = self.data
        base = data.xpos[self._base, :2].copy()
        heading = np.angle((self._point()[:2] - base) @ [1, 1j] + 1e-3)
        distance = self._distance or 0.45 * self.size
        self.centre = base + distance * np.array([np.cos(heading), np.sin(heading)])
        height = mjcf_table.SCENES[str(self._scene)][0] * max(self.size, _LEAST_SIZE)
        self._home[-7:-4] = [*(self.centre + 1), self.table_height + self.half_cube]  # aside
        if self.gripper:
            axes = np.array([self.gripper.approach, self.gripper.closing])
        else:
            axes = tool_axes(self._axes(), self._point() - data.xanchor[self._joints[-1]])
        target = np.append(self.centre, self.table_height + height)
        data.qpos = self._home
        if not point_down(self.model, data, self._joints, self._hand, self._point, axes, target):
            raise InputError(
                f"the arm in {self._path} cannot hold its hand down at the table, {distance:.2g} m "
                "from its base, without a collision; change scene_distance, or name a point "
                "between the fingertips as the `effector`"
            )
        self._home = data.qpos.copy()

    def _angles(self) -> np.ndarray:
        return self.data.qpos[self.model.jnt_qposadr[self.servos.joints]]

    def _axes(self) -> np.ndarray:
        return self._effector.xmat.reshape(3, 3)

    def _turn(self) -> np.ndarray:
        return turn_between(self._start_axes, self._axes())

    def _point(self) -> np.ndarray:
        return self.point_in(self.data)

    def _more_columns(self) -> list[Any]:
        return [*super()._more_columns(), self._turn()]
