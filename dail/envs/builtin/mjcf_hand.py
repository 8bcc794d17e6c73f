"""Where a robot's hand was, from its recorded joint positions and its MJCF."""

from collections.abc import Sequence

import mujoco
import numpy as np

from dail.core.errors import InputError
from dail.envs.builtin.mjcf_model import HINGE, SLIDE, find, loading, read_spec
from dail.envs.kinematics import joint_limits

_BEYOND = 0.5  # of a joint's range; no calibration is this far off, but another unit is


class Hand:
    """The site or body `name` in the model at `path`, moved by the joints called `joint_names`.

    By default those are the hinges and slides from the base to it. Hinges may read `degrees`.
    """

    def __init__(self, path: str, name: str, joint_names: Sequence[str], degrees: bool) -> None:
        with loading(path):
            self.model = model = read_spec(path)[0].compile()
        self.kind, self.id = find(model, name, "site", "body")
        above, body = set(), model.site_bodyid[self.id] if self.kind == "site" else self.id
        while body:
            above.add(body)
            body = model.body_parentid[body]
        single = np.isin(model.jnt_type, (HINGE, SLIDE))
        self.joints = np.flatnonzero(single & np.isin(model.jnt_bodyid, list(above)))
        if joint_names:
            self.joints = np.array([find(model, each, "joint")[1] for each in joint_names])
        if not single[self.joints].all():
            raise InputError("columns.joint_names must be hinges and slides")
        self.units = np.where((model.jnt_type[self.joints] == HINGE) & degrees, np.pi / 180, 1)

    def check(self, recorded: np.ndarray) -> None:
        """Refuse [N, joints] positions that cannot be this robot's, in this unit."""
        model = self.model
        names = [model.joint(index).name for index in self.joints]
        if recorded.shape[1] != len(names):
            raise InputError(
                f"columns.joints has {recorded.shape[1]} columns, and the hand is moved by "
                f"{len(names)} joints ({', '.join(names)}); correct it, or give columns.joint_names"
            )
        positions, (low, high) = recorded * self.units, joint_limits(model, self.joints)
        beyond = np.maximum(low - positions, positions - high).max(axis=0) > _BEYOND * (high - low)
        if beyond.any():
            index = int(beyond.argmax())
            raise InputError(
                f"{names[index]} is recorded from {recorded[:, index].min():.3g} to "
                f"{recorded[:, index].max():.3g}, and its range is {low[index]:.3g} to "
                f"{high[index]:.3g}; check columns.degrees, and the order of columns.joints"
            )
        hinges = model.jnt_type[self.joints] == HINGE
        past_a_turn = np.abs(recorded[:, hinges]).max(axis=0) > 2.1 * np.pi
        if (self.units != 1).any() and hinges.sum() > 1 and not past_a_turn.any():
            raise InputError(
                "no hinge is recorded beyond 6.6, so they read radians; leave columns.degrees out"
            )
        if (self.units == 1).all() and 2 * past_a_turn.sum() > max(hinges.sum(), 2):
            raise InputError(
                f"hinges are recorded up to {np.abs(recorded[:, hinges]).max():.3g}, which is not "
                "in radians; set columns.degrees = true"
            )

    def poses(self, recorded: np.ndarray) -> np.ndarray:
        """From [T, joints] positions to [T, 12]: the hand's place in metres, and its matrix."""
        model = self.model
        data = mujoco.MjData(model)
        hand = getattr(data, self.kind)(self.id)
        poses = np.zeros((len(recorded), 12))
        for pose, row in zip(poses, recorded * self.units, strict=True):
            data.qpos[model.jnt_qposadr[self.joints]] = row
            mujoco.mj_kinematics(model, data)
            pose[:3], pose[3:] = hand.xpos, hand.xmat
        return poses
