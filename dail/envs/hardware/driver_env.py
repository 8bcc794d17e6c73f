"""An arm with LeRobot's `Robot` interface, as a Gymnasium environment."""

import logging
import math
import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import gymnasium as gym
import numpy as np

from dail.core.errors import InputError, RunError, unknown
from dail.core.user_code import import_object
from dail.envs.builtin.mjcf_arm import MjcfArmEnv
from dail.envs.hardware.drivers import lock_for, make_driver
from dail.envs.hardware.homing import way_home
from dail.envs.hardware.motors import Motors
from dail.robots.arm import JOINT_SPEED, ArmModel
from dail.robots.careful import CONTACT, SENT
from dail.robots.guard import SUCCESS_KEYS

log = logging.getLogger(__name__)

_REPORTS = (*SUCCESS_KEYS, CONTACT)  # which go into `info`, where no policy sees them
_HOMING = 0.5  # of the speed limit
_HELD_UP = 0.3  # radians behind its target, besides what a delay explains
_BURIED = 0.04  # metres under the floor; a parked arm is never that deep
_SETTLING = 0.3  # seconds
_MOST_NUMBERS = 10_000  # in one feature; more are an image
_LOOSE = 0.4  # of a full squeeze
_GIVE = 0.1  # radians, until play has shown the arm's sag


class DriverEnv(gym.Env):
    """Observations are the driver's numbers, and actions its targets for the `motors`' keys.

    It connects at the first reset, which homes the arm and then has the scene reset.

    Args:
        options: For the function that makes the `driver`.
        path: The model, whose `effector` and `gripper` joint are named; with any `hand`.
        between: "ask", "none" or "module:function".
        limits: The scenario's table.
        images: The keys of those that are observed too. They are passed on as they come.
    """

    def __init__(
        self,
        *,
        driver: str | Mapping[str, Any],
        options: Mapping[str, Any],
        path: str,
        effector: str,
        gripper: str | None,
        units: str,
        rate: float,
        between: str,
        limits: Mapping[str, Any],
        folder: str,
        hand: str | None = None,
        images: Sequence[str] = (),
    ) -> None:
        self.dt = 1 / rate
        self.twin = MjcfArmEnv(
            path,
            effector,
            hand=hand,
            scene="pick",
            grips=bool(gripper),
            control_period=self.dt,
            table_height=limits.get("floor", 0.0),
        )
        if self.twin.dail_arm is None:
            raise InputError(f"every joint up to {effector} in {path} needs a position servo")
        self._between = {"ask": _ask, "none": lambda: None}.get(between) or import_object(
            between, folder, ["__call__"]
        )
        self._lock = lock_for(driver, options, folder)  # a function may open the port at once
        try:
            self.driver = make_driver(driver, options, units, folder)
            self.motors = Motors.match(self.twin, gripper, units, self.driver)
        except BaseException:
            self._lock.release()
            raise
        self._is_simulated = getattr(self.driver, "is_simulated", False)
        if self._is_simulated:
            self._lock.release()
        self.dail_arm = self._driven(self.twin.dail_arm)
        self._limits = limits
        self._is_connected = False
        self._targets: np.ndarray | None = None
        self._tick = 0.0
        self.action_space = gym.spaces.Box(*self.motors.bounds.astype(np.float32))
        features = self.driver.observation_features.items()
        shapes = {
            key: each if isinstance(each, tuple) else ()
            for key, each in features
            if each is not str
        }
        cameras = [
            key
            for key, shape in shapes.items()
            if math.prod(shape) > _MOST_NUMBERS or (key in images and len(shape) > 1)
        ]
        if missing := [key for key in images if key not in cameras]:
            self._lock.release()
            raise unknown("camera", missing[0], cameras or ["none; add one to the `driver`"])
        self._images = images
        self.observation_space = gym.spaces.Dict(
            {
                key: gym.spaces.Box(-np.inf, np.inf, shape, np.float64)
                for key, shape in shapes.items()
                if key in images or not (len(shape) > 2 or key in (*cameras, *_REPORTS))
            }
        )

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict]:
        """Go home with the grip as it is, have the scene reset, and then open the fingers."""
        super().reset(seed=seed)
        if not self._is_connected:
            self._connect()
        arm = self.dail_arm
        count = len(arm.endless)
        step = _HOMING * self._limits.get("joint_speed", JOINT_SPEED) * self.dt
        start = self._first_reading() if self._targets is None else self._targets
        way = way_home(
            arm.clearance_under(self._limits),
            arm.joint_ranges(self._limits),
            start[:count],
            step,
        )
        self._follow(np.hstack([way, np.tile(start[count:], (len(way), 1))]))
        if arm.drive and len(start) > count:  # or the fingers would snap shut as it is taken
            gap = self.motors.read(self.driver.get_observation())[count:]
            self._move_fingers(np.fmax(start[count:], gap - _LOOSE * arm.drive.give[count:]), step)
        self._between()
        self._move_fingers(arm.ranges[1, count:], step)
        return self._observe()

    def step(self, action: np.ndarray) -> tuple[Any, float, bool, bool, dict]:
        """Send the targets, and wait for the next tick."""
        sent = self._send(self.motors.scale * np.asarray(action, float) + self.motors.zero)
        observation, info = self._observe()
        return observation, np.nan, False, False, info | {SENT: sent}

    def close(self) -> None:
        """Disconnect. The servos keep their last targets."""
        try:
            if self._is_connected:
                self._is_connected = False
                self.driver.disconnect()
        finally:
            self._lock.release()

    def _driven(self, arm: ArmModel) -> ArmModel:
        """The twin's arm, with the driver's absolute targets in place of the twin's speeds."""
        assert arm.drive
        motors = self.motors
        size = len(motors.keys)
        arrays = {
            "mixing": np.eye(size),
            "scale": motors.scale * np.ptp(motors.bounds, axis=0) / 2,
            "zero": motors.scale * motors.bounds.mean(axis=0) + motors.zero,
            "absolute": np.ones(size),
            "response": np.full(size, 0.6),
            "give": np.append(np.full(arm.drive.joints, _GIVE), arm.drive.give[arm.drive.joints :]),
        }
        drive = replace(arm.drive, **{key: each.astype("f") for key, each in arrays.items()})
        return replace(arm.as_built(), drive=drive, floor=self.twin.table_height)

    def _connect(self) -> None:
        if not getattr(self.driver, "is_connected", False):
            self.driver.connect(calibrate=False)
        self._is_connected = True
        if not getattr(self.driver, "is_calibrated", True):
            raise InputError(
                "the arm is not calibrated; run lerobot-calibrate with this `id` first"
            )

    def _first_reading(self) -> np.ndarray:
        """The [channels] pose in which the arm is found, if its model can be in that pose."""
        arm = self.dail_arm
        count = len(arm.endless)
        observation = self.driver.get_observation()
        self.motors.check(self.driver, observation, count)
        values = self.motors.read(observation)
        outline = arm.clearance
        ups = outline.chain.links(values[None, :count])[0, outline.corner_links, 2]
        if (depth := arm.floor - (ups * outline.corners).sum(axis=1).min()) > _BURIED:
            raise InputError(
                f"by its readings the arm is {depth:.2f} m under the floor; check `units`, `model` "
                "and limits.floor, or calibrate it again"
            )
        return values

    def _move_fingers(self, opening: np.ndarray, step: float) -> None:
        """To any [1] `opening` in metres, with their joint moving `step` radians at a time."""
        if len(opening) and self._targets is not None:
            steps = abs(opening[0] - self._targets[-1]) / (step * self.dail_arm.gap_per_radian)
            self._follow(
                np.linspace(self._targets, [*self._targets[:-1], *opening], int(steps) + 2)
            )

    def _follow(self, way: np.ndarray) -> None:
        """Send each row of targets in turn, and stop if the joints do not come along."""
        count = len(self.dail_arm.endless)
        waiting = np.tile(way[-1], (round(_SETTLING / self.dt), 1))
        allowed = _HELD_UP + 0.25 * _HOMING * self._limits.get("joint_speed", JOINT_SPEED)
        misses = 0
        for targets in np.vstack([way, waiting]):
            self._send(targets)
            behind = np.abs(self.motors.read(self.driver.get_observation()) - targets)[:count]
            misses = 0 if behind.max() < allowed else misses + 1
            if misses > 2:
                key = self.motors.keys[np.nan_to_num(behind, nan=np.inf).argmax()]
                raise RunError(
                    f"{key} does not follow on the way home; see what holds it, or its cable"
                )

    def _send(self, targets: np.ndarray) -> np.ndarray:
        """Returns what the driver says that it sent, in its own units."""
        action = self.motors.command(targets)
        action |= self.driver.send_action(dict(action)) or {}
        self._targets = targets
        if not self._is_simulated:
            now = time.monotonic()
            self._tick = (
                max(self._tick + self.dt, now) if now < self._tick + 2 * self.dt else now + self.dt
            )
            time.sleep(self._tick - now)
        return np.array([action[key] for key in self.motors.keys], float)

    def _observe(self) -> tuple[dict[str, Any], dict[str, Any]]:
        seen = self.driver.get_observation()
        spaces: Any = self.observation_space
        observation: dict[str, Any] = {
            key: np.full(space.shape, np.nan)
            if seen.get(key) is None
            else np.array(seen[key], float)
            for key, space in spaces.items()
            if key not in self._images
        }
        observation |= {key: seen.get(key) for key in self._images}
        return observation, {key: seen[key] for key in _REPORTS if key in seen}


def _ask() -> None:
    log.warning(
        "The arm is home. Take anything that it holds, set up a new scene, and press Enter."
    )
    try:
        input()
    except EOFError:
        raise InputError(
            'nobody can be asked to reset the scene; set reset = "none" or "module:function"'
        ) from None
