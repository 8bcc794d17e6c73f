"""A planar MuJoCo arm with any number of links, stepped in batches."""

from collections.abc import Sequence
from dataclasses import dataclass

import mujoco
import mujoco.rollout
import numpy as np

from dail.core.locations import DATA
from dail.envs.kinematics import DAMPING, action_for_rates, damped_least_squares

TIP_RADIUS = 0.02
PUCK_RADIUS = 0.03
_SERVO_REACH = 0.4  # radians that a full action puts a servo's target ahead of its joint


@dataclass(frozen=True)
class Arm:
    """The robot's settings, which are the keyword arguments of every planar environment."""

    links: int = 2
    length: float = 0.3
    gear: float | Sequence[float] = 1.0
    damping: float = 0.2
    armature: float = 0.02
    base_degrees: float = 0.0
    control_period: float = 0.04
    servos: bool = False
    velocities: bool = True
    camera_degrees: float = 0.0
    tip_observed: bool = True

    def __post_init__(self) -> None:
        if not isinstance(self.links, int) or self.links < 1:
            raise ValueError(f"links must be a whole number from 1 up, not {self.links!r}")
        if np.size(self.gear) not in (1, self.links):
            raise ValueError(f"gear must be one number or {self.links}, not {self.gear!r}")
        if min(self.length, self.armature, self.control_period) <= 0 or self.damping < 0:
            raise ValueError("length, armature and control_period must be positive, damping >= 0")

    def tip(self, angles: np.ndarray) -> np.ndarray:
        """[..., 2] positions in metres for [..., links] joint angles."""
        heading = np.cumsum(angles, axis=-1) + np.radians(self.base_degrees)
        directions = np.stack([np.cos(heading).sum(-1), np.sin(heading).sum(-1)], axis=-1)
        return directions * self.length / self.links


class Physics:
    """Advances many copies of one arm. A row of state is time, positions, velocities."""

    def __init__(self, arm: Arm, *, puck: bool, markers: int) -> None:
        self.arm = arm
        self.substeps = int(np.ceil(arm.control_period / (0.01 if puck else 0.02) - 1e-9))
        self.model = _build(arm, puck, markers)
        self.model.opt.timestep = arm.control_period / self.substeps
        self.data = mujoco.MjData(self.model)
        self._rollout = mujoco.rollout.Rollout(nthread=0)

    def at_rest(self, positions: np.ndarray) -> np.ndarray:
        """States with these [N, nq] positions and no velocity."""
        return np.hstack([np.zeros((len(positions), 1)), positions, np.zeros_like(positions)])

    def split(self, state: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Positions and velocities: the joints first, then the puck."""
        return state[:, 1 : 1 + self.model.nq], state[:, 1 + self.model.nq :]

    def inverse_kinematics(self, state: np.ndarray, steps: np.ndarray) -> np.ndarray:
        """The [N, links] actions that move the tips of N states by [N, 2] `steps`, in metres."""
        arm, links = self.arm, self.arm.links
        heading = np.cumsum(state[:, 1 : 1 + links], axis=1) + np.radians(arm.base_degrees)
        sideways = np.stack([-np.sin(heading), np.cos(heading)], axis=1) * arm.length / links
        jacobian = np.cumsum(sideways[..., ::-1], axis=2)[..., ::-1]
        rates = damped_least_squares(jacobian, steps, DAMPING * arm.length) / arm.control_period

        def simulate(actions: np.ndarray) -> np.ndarray:
            after = self.step(np.repeat(state, len(actions), 0), np.tile(actions, (len(state), 1)))
            return self.split(after)[1][:, :links].reshape(len(state), len(actions), links)

        return action_for_rates(simulate, rates, links)

    def step(self, state: np.ndarray, actions: np.ndarray) -> np.ndarray:
        """The states one control period later, for [N, links] actions in [-1, 1]."""
        control = np.clip(actions, -1, 1).astype(np.float64) * self.arm.gear
        if self.arm.servos:
            control = self.split(state)[0][:, : self.arm.links] + _SERVO_REACH * control
        held = np.repeat(control[:, None], self.substeps, axis=1)
        states, _ = self._rollout.rollout(self.model, self.data, state, held)
        return states[:, -1]


def _build(arm: Arm, puck: bool, markers: int) -> mujoco.MjModel:
    spec = mujoco.MjSpec.from_file(str(DATA / "robots" / "planar.xml"))
    spec.camera("top").quat = _yaw(arm.camera_degrees)
    link = arm.length / arm.links
    body = spec.worldbody
    for index in range(arm.links):
        body = body.add_body(
            pos=[link if index else 0, 0, 0], quat=_yaw(0 if index else arm.base_degrees)
        )
        name = f"joint{index}"
        body.add_joint(name=name, axis=[0, 0, 1], damping=arm.damping, armature=arm.armature)
        body.add_geom(
            type=mujoco.mjtGeom.mjGEOM_CAPSULE,
            fromto=[0, 0, 0.045, link, 0, 0.045],  # above the puck, which only the tip touches
            size=[0.011, 0, 0],
            mass=0.4 * link,
            rgba=[0.15, 0.35 + 0.3 * (index % 2), 0.8, 1],
        )
        motor = spec.add_actuator(target=name, trntype=mujoco.mjtTrn.mjTRN_JOINT)
        if arm.servos:
            make_servo(motor, 4.0, 0.1)
    touching = {"contype": 1, "conaffinity": 1}
    body.add_geom(
        pos=[link, 0, 0], size=[TIP_RADIUS, 0, 0], mass=0.02, rgba=[0.1, 0.1, 0.15, 1], **touching
    )
    if puck:
        body = spec.worldbody.add_body()
        for axis in ([1, 0, 0], [0, 1, 0]):
            body.add_joint(type=mujoco.mjtJoint.mjJNT_SLIDE, axis=axis, damping=3.0)
        body.add_geom(size=[PUCK_RADIUS, 0, 0], mass=0.05, rgba=[0.95, 0.55, 0.1, 1], **touching)
    for _ in range(markers):
        spec.worldbody.add_site(
            type=mujoco.mjtGeom.mjGEOM_CYLINDER, size=[0.02, 0.001, 0], rgba=[0.2, 0.75, 0.3, 1]
        )
    return spec.compile()


def make_servo(actuator: mujoco.MjsActuator, stiffness: float, damping: float) -> None:
    """Turn a motor into a position servo. MuJoCo 3.3 has no shortcut for it."""
    actuator.biastype = mujoco.mjtBias.mjBIAS_AFFINE
    actuator.gainprm[0], actuator.biasprm[1:3] = stiffness, (-stiffness, -damping)


def _yaw(degrees: float) -> list[float]:
    half = np.radians(degrees) / 2
    return [np.cos(half), 0, 0, np.sin(half)]
