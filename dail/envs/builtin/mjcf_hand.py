"""Where a robot's hand was, from its recorded joint positions and its MJCF."""

from collections.abc import Sequence
from dataclasses import dataclass

import mujoco
import numpy as np

from dail.core.errors import InputError
from dail.envs.builtin.mjcf_model import HINGE, SLIDE, find, loading, read_spec
from dail.envs.kinematics import joint_limits

_BEYOND = 0.1  # of a joint's range; no calibration is this far off, but another unit or zero is
_ADVICE = "check columns.degrees, percent, signs and zeros, and the order of columns.joints"


@dataclass(frozen=True)
class Convention:
    """How joints were recorded: a position is `sign * (reading - zero)`, in the `unit`.

    The unit is "radians", "degrees" for hinges, or "percent": -100 to 100 over each joint's range.
    """

    unit: str = "radians"
    signs: Sequence[float] = ()
    zeros: Sequence[float] = ()


class Hand:
    """The site or body `name` in the model at `path`, moved by the joints called `joint_names`.

    By default those are the hinges and slides from the base to it.
    """

    def __init__(
        self, path: str, name: str, joint_names: Sequence[str], convention: Convention
    ) -> None:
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
        self.convention = convention
        self.names = [model.joint(index).name for index in self.joints]
        self.hinges = model.jnt_type[self.joints] == HINGE
        self.low, self.high = joint_limits(model, self.joints)

    def check(self, recorded: np.ndarray) -> None:
        """Refuse [N, joints] readings that cannot be this robot's, under this convention."""
        names, convention = self.names, self.convention
        counts = {"joints": recorded.shape[1], "signs": len(convention.signs)}
        for key, count in (counts | {"zeros": len(convention.zeros)}).items():
            if count not in (0, len(names)):
                raise InputError(
                    f"columns.{key} has {count} columns, and the hand is moved by {len(names)} "
                    f"joints ({', '.join(names)}); correct it, or give columns.joint_names"
                )
        if convention.unit == "percent" and not np.isfinite(self.high).all():
            endless = names[np.isinf(self.high).argmax()]
            raise InputError(f"columns.percent needs a range for {endless}; give the model one")
        positions = self.positions(recorded)
        beyond = np.maximum(self.low - positions, positions - self.high).max(axis=0)
        if (is_beyond := beyond > _BEYOND * (self.high - self.low)).any():
            index = int(is_beyond.argmax())
            raise InputError(
                f"{names[index]} is recorded from {recorded[:, index].min():.3g} to "
                f"{recorded[:, index].max():.3g}, and its range is {self.low[index]:.3g} to "
                f"{self.high[index]:.3g}; {_ADVICE}"
            )
        self._check_unit(np.abs(recorded).max(axis=0))

    def _check_unit(self, greatest: np.ndarray) -> None:
        unit, hinges = self.convention.unit, self.hinges
        past_a_turn = greatest[hinges] > 2.1 * np.pi
        if unit != "radians" and hinges.sum() > 1 and not past_a_turn.any():
            raise InputError(
                f"no hinge is recorded beyond 6.6, so they read radians; leave columns.{unit} out"
            )
        if unit == "radians" and 2 * past_a_turn.sum() > max(hinges.sum(), 2):
            raise InputError(
                f"hinges are recorded up to {greatest[hinges].max():.3g}, which is not "
                "in radians; set columns.degrees = true"
            )
        stops_there = np.isclose(np.degrees(np.abs([self.low, self.high])), 100, atol=0.5).any(0)
        pinned = (np.abs(greatest - 100) < 1e-3) & ~stops_there
        if unit == "degrees" and pinned.any() and greatest.max() < 100.001:
            raise InputError(
                f"{self.names[pinned.argmax()]} stops at exactly 100, where its range does not "
                "end, as readings from -100 to 100 do; set columns.percent in place of degrees"
            )

    def positions(self, recorded: np.ndarray) -> np.ndarray:
        """In radians and metres. Readings that all lie within one turn may have been wrapped."""
        convention = self.convention
        read = np.array(convention.signs or 1) * (recorded - np.array(convention.zeros or 0))
        if convention.unit == "percent":
            return self.low + (read + 100) / 200 * (self.high - self.low)
        read = read * np.where(self.hinges & (convention.unit == "degrees"), np.pi / 180, 1)
        wraps = self.hinges & np.isfinite(self.high) & (np.abs(read).max(axis=0) < 2.001 * np.pi)
        middle = np.where(wraps, self.low, 0) / 2 + np.where(wraps, self.high, 0) / 2
        return np.where(wraps, middle + (read - middle + np.pi) % (2 * np.pi) - np.pi, read)

    def poses(self, recorded: np.ndarray) -> np.ndarray:
        """From [T, joints] positions to [T, 12]: the hand's place in metres, and its matrix."""
        model = self.model
        data = mujoco.MjData(model)
        hand = getattr(data, self.kind)(self.id)
        poses = np.zeros((len(recorded), 12))
        for pose, row in zip(poses, self.positions(recorded), strict=True):
            data.qpos[model.jnt_qposadr[self.joints]] = row
            mujoco.mj_kinematics(model, data)
            pose[:3], pose[3:] = hand.xpos, hand.xmat
        return poses
