"""What a gripper's controls do, found by moving them from end to end in its model."""

import copy
from dataclasses import dataclass

import mujoco
import numpy as np

from dail.envs.builtin.mjcf_actuators import hold_pose
from dail.envs.builtin.mjcf_pads import Gripper

_STOPS = 9
_SETTLING = 0.5  # seconds


@dataclass(frozen=True)
class Sweep:
    """The model with its gripper at several `actions` in [-1, 1], from the narrowest of `gaps` up.

    `poses` have the arm where it was. Settings that open it no further, or too far, are left out.
    """

    actions: np.ndarray
    gaps: np.ndarray
    poses: list[mujoco.MjData]

    @classmethod
    def of(
        cls,
        model: mujoco.MjModel,
        start: mujoco.MjData,
        fingers: np.ndarray,
        arm: np.ndarray,
        gripper: Gripper,
    ) -> "Sweep":
        """From `start`, whose controls hold the joints `arm`, with the actuators `fingers`."""
        data = copy.copy(start)
        low, high = model.actuator_ctrlrange[fingers].T
        mujoco.mj_forward(model, data)
        hold_pose(model, data)
        actions = np.linspace(-1, 1, _STOPS)
        poses = []
        for action in actions:
            data.ctrl[fingers] = (low + high + action * (high - low)) / 2
            mujoco.mj_step(model, data, int(_SETTLING / model.opt.timestep))
            poses.append(copy.copy(data))
            poses[-1].qpos[model.jnt_qposadr[arm]] = start.qpos[model.jnt_qposadr[arm]]
            mujoco.mj_kinematics(model, poses[-1])
        gaps = np.array([gripper.gap(model, each) for each in poses])
        order = np.arange(_STOPS)[:: 1 if gaps[-1] > gaps[0] else -1]
        moves = np.diff(gaps[order]) > 0.01 * np.ptp(gaps)
        useful = np.append(moves, False) | np.append(False, moves)
        useful[2:] &= gaps[order][1:-1] < gripper.widest
        order = order[useful] if useful.any() else order
        return cls(actions[order], gaps[order], [poses[index] for index in order])

    def line(self, values: np.ndarray) -> np.ndarray:
        """[2, ...]: the slope and the zero of the [poses, ...] `values`, against the gap."""
        return np.linalg.lstsq(np.c_[self.gaps, np.ones(len(self.gaps))], values)[0]
