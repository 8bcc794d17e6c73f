"""What a MuJoCo actuator's control means, by the model's own force law.

With a fixed gain and an affine bias, the force is gain * input + b0 + b1 * length + b2 * speed,
where the length is the joint's position times the gear. The input is the control itself, or a
filter or an integral of it.
"""

from dataclasses import dataclass

import mujoco
import numpy as np

from dail.core.errors import InputError

_FILTERS = (mujoco.mjtDyn.mjDYN_FILTER.value, mujoco.mjtDyn.mjDYN_FILTEREXACT.value)


@dataclass(frozen=True)
class Servos:
    """`actuators` whose control, `scale` * position + `offset`, is a target for their `joints`."""

    actuators: np.ndarray
    joints: np.ndarray
    scale: np.ndarray
    offset: np.ndarray

    @classmethod
    def of(cls, model: mujoco.MjModel, joints: np.ndarray) -> "Servos":
        """The position servos on these `joints`, by id."""
        is_servo = (
            _pulls_to_a_length(model)
            & (model.actuator_trntype == mujoco.mjtTrn.mjTRN_JOINT.value)
            & np.isin(model.actuator_dyntype, (mujoco.mjtDyn.mjDYN_NONE.value, *_FILTERS))
            & np.isin(model.actuator_trnid[:, 0], joints)
        )
        found = np.flatnonzero(is_servo)
        gain = model.actuator_gainprm[found, 0]
        bias = model.actuator_biasprm[found]
        scale = -bias[:, 1] * model.actuator_gear[found, 0] / gain
        return cls(found, model.actuator_trnid[found, 0], scale, -bias[:, 0] / gain)

    def controls(self, positions: np.ndarray) -> np.ndarray:
        """The controls that ask for these [..., servos] `positions`, in radians or metres."""
        return self.scale * positions + self.offset

    def holding(self, model: mujoco.MjModel, pose: np.ndarray) -> np.ndarray:
        """The controls that keep them where the [nq] `pose` has them."""
        return self.controls(pose[model.jnt_qposadr[self.joints]])

    def spans(self, model: mujoco.MjModel) -> np.ndarray:
        """How far apart each servo's least and greatest target lie; infinite with no ctrlrange."""
        spans = np.ptp(model.actuator_ctrlrange[self.actuators], axis=1) / np.abs(self.scale)
        return np.where(model.actuator_ctrllimited[self.actuators], spans, np.inf)

    def lags(self, model: mujoco.MjModel) -> np.ndarray:
        """The seconds by which each joint trails a target that moves steadily."""
        own = self.actuators
        bias = model.actuator_biasprm[own] * model.actuator_gear[own, :1] ** 2
        damping = model.dof_damping[model.jnt_dofadr[self.joints]]
        filters = np.isin(model.actuator_dyntype[own], _FILTERS) * model.actuator_dynprm[own, 0]
        return (damping - bias[:, 2]) / -bias[:, 1] + filters


def hold_pose(model: mujoco.MjModel, data: mujoco.MjData) -> None:
    """Start each filtered or integrated target at the present pose, where it exerts no force."""
    own = np.flatnonzero(_pulls_to_a_length(model) & (model.actuator_actadr >= 0))
    bias = model.actuator_biasprm[own]
    pull = bias[:, 0] + bias[:, 1] * data.actuator_length[own]
    data.act[model.actuator_actadr[own]] = -pull / model.actuator_gainprm[own, 0]


def check_bounds(model: mujoco.MjModel, path: str, but: np.ndarray | tuple = ()) -> None:
    """Refuse a model whose controls would have no bounds, `but` for those of these actuators."""
    if not model.nu:
        raise InputError(f"{path} has no actuators; add some, each with a ctrlrange")
    free = np.setdiff1d(np.flatnonzero(model.actuator_ctrllimited == 0), but)
    if free.size:
        listed = ", ".join(model.actuator(each).name or f"number {each + 1}" for each in free)
        raise InputError(f"in {path}, these actuators have no ctrlrange: {listed}; give each one")


def _pulls_to_a_length(model: mujoco.MjModel) -> np.ndarray:
    return (
        (model.actuator_gaintype == mujoco.mjtGain.mjGAIN_FIXED.value)
        & (model.actuator_biastype == mujoco.mjtBias.mjBIAS_AFFINE.value)
        & (model.actuator_gainprm[:, 0] != 0)
        & (model.actuator_biasprm[:, 1] < 0)
    )
