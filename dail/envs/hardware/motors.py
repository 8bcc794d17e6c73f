"""A driver's motors, matched to a model's joints: their keys, units and calibration."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from dail.core.errors import InputError
from dail.envs.builtin.mjcf_arm import MjcfArmEnv
from dail.envs.builtin.mjcf_model import find, names
from dail.envs.kinematics import joint_limits

_BEYOND = np.radians(12)  # past a joint's stop; a calibration by hand is off by a few degrees
_OTHER_SPAN = np.radians(35)
_TICKS = 4095  # in a turn of the servos that LeRobot calibrates


@dataclass(frozen=True)
class Motors:
    """Each channel (radians, or a gripper's opening in metres) is `scale` * its key + `zero`.

    `bounds` are [2, channels], in the driver's units. `readings` are the gripper's channel in the
    poses of the model's sweep.
    """

    keys: list[str]
    scale: np.ndarray
    zero: np.ndarray
    bounds: np.ndarray
    readings: np.ndarray

    @classmethod
    def match(cls, twin: MjcfArmEnv, gripper: str | None, units: str, driver: Any) -> "Motors":
        """Of the arm that `twin` simulates. `gripper` names its joint."""
        model = twin.model
        joints = np.sort(twin.servos.joints)
        keys = [f"{model.joint(each).name}.pos" for each in joints]
        ranges = joint_limits(model, joints).clip(-2 * np.pi, 2 * np.pi)
        zero = ranges.mean(axis=0) * (units == "percent")
        scale = {"radians": 1.0, "degrees": np.pi / 180, "percent": np.ptp(ranges, axis=0) / 200}[
            units
        ]
        scale = np.broadcast_to(scale, zero.shape)
        bounds = (ranges - zero) / scale
        readings = np.zeros(0)
        if gripper and twin.sweep:
            mounted = f"hand/{gripper}"
            joint = find(model, mounted if mounted in names(model, "joint") else gripper, "joint")[
                1
            ]
            positions = np.array([each.qpos[model.jnt_qposadr[joint]] for each in twin.sweep.poses])
            if np.ptp(positions) < 1e-3:
                raise InputError(
                    f"{gripper} does not open the fingers; name the gripper's own joint"
                )
            slope, closed = twin.sweep.line(positions)
            low, high = model.jnt_range[joint]
            keys.append(f"{gripper}.pos")
            scale = np.append(scale, (high - low) / 100 / slope)
            zero = np.append(zero, (low - closed) / slope)
            bounds = np.c_[bounds, [0, 100]]
            readings = (positions - closed) / slope
        for features in (driver.observation_features, driver.action_features):
            if missing := [key for key in keys if key not in features]:
                raise InputError(
                    f"the `driver` has no {missing[0]}, only {', '.join(features)}; its joints "
                    "must have the names of the `model`'s"
                )
        return cls(keys, scale, zero, bounds, readings)

    def read(self, observation: dict[str, Any]) -> np.ndarray:
        """The [channels] values."""
        return self.scale * np.array([observation[key] for key in self.keys], float) + self.zero

    def command(self, values: np.ndarray) -> dict[str, float]:
        """The driver's action for these [channels] targets."""
        return dict(zip(self.keys, ((values - self.zero) / self.scale).tolist(), strict=True))

    def check(self, driver: Any, observation: dict[str, Any], joints: int) -> None:
        """Refuse an arm whose readings or recorded ranges cannot be those of its model."""
        fix = "check `units` and `model`, or calibrate the arm again"
        low, high = np.sort(self.scale * self.bounds + self.zero, axis=0)
        calibration = getattr(driver, "calibration", None) or {}
        for index, value in enumerate(self.read(observation)[:joints]):
            key = self.keys[index]
            if not low[index] - _BEYOND < value < high[index] + _BEYOND:
                raise InputError(
                    f"{key} reads {observation[key]:.4g}, and the model's joint goes from "
                    f"{self.bounds[0, index]:.4g} to {self.bounds[1, index]:.4g}; {fix}"
                )
            own: Any = calibration.get(key.removesuffix(".pos"))
            ticks = own.range_max - own.range_min if hasattr(own, "range_max") else _TICKS
            span = 2 * np.pi * ticks / _TICKS
            if ticks < _TICKS and abs(span - (high[index] - low[index])) > _OTHER_SPAN:
                raise InputError(
                    f"{key} was calibrated over {np.degrees(span):.0f} degrees, and the model's "
                    f"joint has {np.degrees(high[index] - low[index]):.0f}, so its zero is off; "
                    f"{fix}"
                )
