"""A goal environment around an arm's MJCF file as its maker ships it, with position servos."""

from collections.abc import Sequence
from typing import Any

import gymnasium as gym
import mujoco
import numpy as np
from scipy.spatial.transform import Rotation

from dail.core.errors import InputError, unknown
from dail.envs.builtin import mjcf_table
from dail.envs.builtin.fetch_scene import SPREAD, draw_scene
from dail.envs.builtin.mjcf import MjcfEnv
from dail.envs.builtin.mjcf_actuators import Servos, check_bounds, hold_pose
from dail.envs.builtin.mjcf_model import (
    HINGE,
    ancestors,
    bodies_below,
    has_overlap,
    loading,
    names,
    read_spec,
    settled,
)
from dail.envs.builtin.mjcf_pads import Pads
from dail.envs.kinematics import joint_limits, joint_step, turn_between, within_bounds

_WIDE_SERVO = 4.0  # radians of control range; random targets within more only fling an arm about
_TRIES = 50  # poses from which the start is searched for, the file's own first


def has_wide_servos(path: str) -> bool:
    """Whether the model in this file is such an arm."""
    with loading(path):
        model = read_spec(path)[0].compile()
    servos = Servos.of(model, np.flatnonzero(model.jnt_type == HINGE))
    return bool((servos.spans(model) > _WIDE_SERVO).any())


class MjcfArmEnv(MjcfEnv):
    """`MjcfEnv` with what an arm's own controller adds: gravity compensation and a speed limit.

    A servo's action, in [-1, 1], puts its target `leads` radians ahead of the joint. The other
    actuators take their own controls. The observation leaves the fingers' joints out, and ends
    with the hand's turn from its start, and then, if it `grips`, the gap between the pads.
    """

    widest_start = 0.4

    def __init__(
        self,
        path: str,
        effector: str,
        objects: Sequence[str] = (),
        *,
        hand: str | None = None,
        mount: str | None = None,
        scene: str | None = None,
        grips: bool = False,
        joint_speed: float = 2.0,
        cube_mass: float = 2.0,
        scene_distance: float = 0.45,
        **settings: Any,
    ) -> None:
        if scene is not None and scene not in mjcf_table.SCENES:
            raise unknown("scene", scene, mjcf_table.SCENES)
        if scene and objects:
            raise InputError("a `scene` brings its own cube; leave `objects` or `scene` out")
        if min(joint_speed, cube_mass, scene_distance) <= 0:
            raise ValueError("joint_speed, cube_mass and scene_distance must be positive")
        self._hand_file, self._mount, self._scene, self._grips = hand, mount, scene, grips
        self._speed, self._cube_mass, self._distance = joint_speed, cube_mass, scene_distance
        defaults: dict[str, Any] = {"start_spread": 0.0, "object_spread": 0.0} if scene else {}
        defaults["tolerance"] = 0.05  # Fetch's
        cubes = [mjcf_table.CUBE] if scene else objects
        super().__init__(path, effector, cubes, **defaults | settings)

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
        in_air = mjcf_table.SCENES[self._scene][1]
        self._home[-7:-4], self.goal = draw_scene(
            self._centre, mjcf_table.HALF_CUBE, in_air, self.np_random
        )
        self._draw_start()
        return self._observe(), {}

    def step(self, action: np.ndarray) -> tuple[Any, float, bool, bool, dict]:
        """Hold the servos' targets, and the other controls, for one control period."""
        controls = np.array(action, np.float64)
        own = self._servos.actuators
        controls[own] = self._servos.controls(
            self._angles() + self.leads * controls[own].clip(-1, 1)
        )
        return super().step(controls)

    def inverse_kinematics(self, step: np.ndarray, opening: float) -> np.ndarray:
        """The action that moves the hand by `step` metres, and widens the gap by `opening`."""
        model, data, joints = self.model, self.data, self._servos.joints
        mujoco.mj_comPos(model, data)
        turn = -self._turn() if self._bodies else None
        rest = self._home[model.jnt_qposadr[joints]]
        change = joint_step(model, data, joints, self._point(), self._hand, step, turn, rest)
        action = data.ctrl.copy()
        if self._pads:
            wanted = self._pads.gap(model, data) + opening
            action = np.array([np.interp(wanted, self._gaps, c) for c in self._gap_controls.T])
        action[self._servos.actuators] = within_bounds(change / (self._speed * self.dt))
        return action

    def _furnish(self, spec: mujoco.MjSpec) -> None:
        for key in spec.keys if self._hand_file or self._scene else ():
            key.qvel = key.act = []  # too short for what is added
        if self._hand_file:
            mjcf_table.mount_hand(spec, self._hand_file, self._mount)
        for body in spec.bodies:
            body.gravcomp = body.gravcomp or 1e-9  # MuJoCo compiles the feature in only if used
        if self._scene:
            mjcf_table.add_table(spec, self._cube_mass)

    def _find_parts(self, effector: str, objects: Sequence[str]) -> None:
        named = {each for kind in ("site", "body") for each in names(self.model, kind)}
        mounted = effector not in named and f"hand/{effector}" in named
        effector = f"hand/{effector}" if mounted else effector
        super()._find_parts(effector, objects)
        model, chain = self.model, ancestors(self.model, self._hand)
        self._use_joints(self._joints[np.isin(model.jnt_bodyid[self._joints], chain)])
        top = next(body for body in reversed(chain) if model.body_jntnum[body])
        model.body_gravcomp[bodies_below(model, top)] = 1
        self._base, self._is_body = top, effector not in names(model, "site")

    def _arrange(self) -> None:
        model = self.model
        data = self.data
        self._servos = Servos.of(model, self._joints[model.jnt_type[self._joints] == HINGE])
        own = self._servos.actuators
        check_bounds(model, self._path, but=own)
        self.leads = self._speed * (self._servos.lags(model) + self.dt / 2)
        low, high = model.actuator_ctrlrange.T.astype(np.float32)
        low[own] = -1
        high[own] = 1
        self.action_space = gym.spaces.Box(low, high)
        if self._grips:
            self._pads = self._find_pads(self._hand)
        data.qpos = self._home
        mujoco.mj_kinematics(model, data)
        if self._scene:
            self._point_down(self._pads or Pads.find(model, data, self._hand))
        else:
            self._home = settled(model, self._home, self._object_joints, self._path)
        self._start_axes, self._start_point = self._axes().copy(), self._point().copy()
        if self._pads:
            self._measure_gripper(self._pads)

    def _draw_start(self) -> None:
        """With no objects, starts and goals lie in a box around the hand's home, as Fetch's do."""
        for _ in range(_TRIES):
            super()._draw_start()
            if self._bodies or np.abs(self._point() - self._start_point).max() < SPREAD:
                return

    def _point_down(self, pads: Pads | None) -> None:
        """Start above the scene's centre, with the fingers down, and closing along y."""
        model, data, rng = self.model, self.data, np.random.default_rng(0)
        address, base = model.jnt_qposadr[self._joints], data.xpos[self._base, :2].copy()
        heading = np.angle((self._point()[:2] - base) @ [1, 1j] + 1e-3)
        self._centre = base + self._distance * np.array([np.cos(heading), np.sin(heading)])
        target = np.append(self._centre, mjcf_table.SCENES[str(self._scene)][0])
        self._home[-7:-4] = [*(self._centre + 1), mjcf_table.HALF_CUBE]  # out of the way
        self._start_axes = self._upright(pads)
        for attempt in range(_TRIES):
            data.qpos = self._home
            data.qpos[address] += bool(attempt) * rng.uniform(-1.5, 1.5, len(address))
            data.qpos[address] = data.qpos[address].clip(*joint_limits(model, self._joints))
            for _ in range(200):
                mujoco.mj_kinematics(model, data)
                mujoco.mj_comPos(model, data)
                way, turn = 0.3 * (target - self._point()), -self._turn()
                data.qpos[address] += joint_step(
                    model, data, self._joints, self._point(), self._hand, way, turn
                )
            mujoco.mj_forward(model, data)
            if max(*np.abs(way), *np.abs(turn)) < 1e-3 and not has_overlap(data):
                self._home = data.qpos.copy()
                return
        raise InputError(
            f"the arm in {self._path} cannot hold its hand down at the table, {self._distance} m "
            "from its base, without a collision; change scene_distance, or name a point between "
            "the fingertips as the `effector`"
        )

    def _upright(self, pads: Pads | None) -> np.ndarray:
        """The hand's [3, 3] axes after the least turn that points it down. With no fingers, it
        points along the effector's z axis.
        """
        axes = self._axes()
        own = [pads.approach, pads.closing] if pads else [axes[:, 2], axes[:, 1]]
        turns = [Rotation.align_vectors([[0, 0, -1], [0, y, 0]], own)[0] for y in (1, -1)]
        return min(turns, key=Rotation.magnitude).as_matrix() @ axes

    def _measure_gripper(self, pads: Pads) -> None:
        """For `inverse_kinematics`: the gap that each setting of the other actuators gives."""
        model, data = self.model, self.data
        low, high = model.actuator_ctrlrange.T
        controls, gaps = np.linspace(low, high, 5), []
        data.qpos = self._home
        controls[:, self._servos.actuators] = self._servos.controls(self._angles())
        mujoco.mj_forward(model, data)
        hold_pose(model, data)
        for each in controls:
            data.ctrl = each
            mujoco.mj_step(model, data, int(0.5 / model.opt.timestep))
            gaps.append(pads.gap(model, data))
        self._gaps, self._gap_controls = np.sort(gaps), controls[np.argsort(gaps)]

    def _angles(self) -> np.ndarray:
        return self.data.qpos[self.model.jnt_qposadr[self._servos.joints]]

    def _axes(self) -> np.ndarray:
        return self._effector.xmat.reshape(3, 3)

    def _turn(self) -> np.ndarray:
        return turn_between(self._start_axes, self._axes())

    def _point(self) -> np.ndarray:
        """A body's origin is at the wrist, so the point between its pads stands in."""
        return self._pads.middle(self.data) if self._pads and self._is_body else super()._point()

    def _more_columns(self) -> list[Any]:
        return [*super()._more_columns(), self._turn()]
