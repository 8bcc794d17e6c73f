"""What is known of an arm before it moves, from its model and its scenario."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from dail.core.arrays import Affine, picking, side_by_side
from dail.core.errors import InputError
from dail.safety.arm_limits import ArmLimits
from dail.safety.drive import Drive, Reading
from dail.safety.room import Box, ModelClearance

JOINT_SPEED = 1.5  # radians a second
FAR = 1e6  # stands for no limit; infinity would make NaNs
_CALIBRATION = np.radians(1.1)
_SLOP = 0.006  # metres by which backlash lets a hand hang lower than its encoders say
_OFF_THE_STOP = 0.05  # radians


@dataclass(frozen=True, kw_only=True)
class ArmModel:
    """What an environment with a model offers as its `dail_arm`. Lengths are in metres.

    Attributes:
        columns: Its scenario keys `joints`, `effector` and any `gripper`.
        endless: [joints], flags of those that are observed as cosine and, after all joints, sine.
        ranges: [2, channels], the least and greatest value of each.
        speed: Radians a second, unless the scenario says otherwise.
        gap_per_radian: Of the gripper's own joint, which obeys that speed too.
        clearance: With its floor at zero.
        floor: Its height, unless the scenario says otherwise.
        closing: [3], the direction in which the fingers close at home; or zeros.
        drive: If it is known how the actions move it.
    """

    columns: Mapping[str, str]
    endless: np.ndarray
    ranges: np.ndarray
    speed: float
    gap_per_radian: float
    clearance: ModelClearance
    floor: float
    closing: np.ndarray
    drive: Drive | None

    def reading(self, joints: Sequence[int], opening: Affine | None, width: int) -> Reading:
        """For states of this `width`, whose `joints` columns are those that `columns` names."""
        count = len(self.endless)
        linear = side_by_side(picking(joints[:count], width), opening or picking([], width))
        endless = np.pad(self.endless, (0, linear.size - count)).astype("f")
        sines = np.zeros_like(linear.matrix)
        sines[list(joints[count:]), np.flatnonzero(endless)] = 1
        centre = np.pad(self.clearance.chain.rest, (0, linear.size - count))
        return Reading(
            linear, Affine(sines, 0 * endless) if endless.any() else None, endless, centre
        )

    def limits(
        self,
        drive: Drive,
        reading: Reading,
        effector: Affine,
        table: Mapping[str, Any],
        period: float,
    ) -> ArmLimits:
        """Under a scenario's `limits` `table`, for steps of this `period` in seconds."""
        count = len(self.endless)
        size = len(drive.scale)
        ranges = np.hstack([self.ranges, [[-FAR], [FAR]]])[:, :size]
        ranges[:, :count] = self.joint_ranges(table)
        step = (table.get("joint_speed") or self.speed) * period
        steps = step * np.append(np.ones(count), self.gap_per_radian or FAR)[:size]
        return arm_limits(drive, reading, effector, ranges, steps, self.clearance_under(table))

    def joint_ranges(self, table: Mapping[str, Any]) -> np.ndarray:
        """[2, joints], clear of the stops and within any `joint_range` of a `limits` table."""
        ranges = self.ranges[:, : len(self.endless)]
        return narrowed(ranges + [[_OFF_THE_STOP], [-_OFF_THE_STOP]], table)

    def as_built(self) -> "ArmModel":
        """For the real arm: higher above the floor, by what an error in each joint's zero makes."""
        outline = self.clearance
        rises = outline.chain(outline.chain.rest[None])[1][0, 2]
        heights = outline.heights + np.float32(_CALIBRATION * np.linalg.norm(rises) + _SLOP)
        return replace(self, clearance=replace(outline, heights=heights), speed=JOINT_SPEED)

    def clearance_under(self, table: Mapping[str, Any]) -> ModelClearance:
        """With the `floor` and the `workspace` of a `limits` table."""
        heights = self.clearance.heights + np.float32(table.get("floor", self.floor))
        return replace(self.clearance, heights=heights, box=workspace(table, 3))


def arm_limits(
    drive: Drive,
    reading: Reading,
    effector: Affine,
    ranges: np.ndarray,
    steps: np.ndarray,
    clearance: Any,
) -> ArmLimits:
    """With [2, channels] `ranges`, and [channels] `steps` that the drive may be too slow for."""
    steps = np.where(drive.absolute, steps, np.minimum(steps, np.abs(drive.scale)))
    low, high = ranges.astype("f")
    return ArmLimits(
        drive=drive,
        reading=reading,
        effector=effector,
        low=low,
        high=high,
        steps=steps.astype("f"),
        presses=drive.give,
        clearance=clearance,
    )


def narrowed(ranges: np.ndarray, table: Mapping[str, Any]) -> np.ndarray:
    """[2, joints] `ranges`, within any `joint_range` of a `limits` table."""
    if not table.get("joint_range"):
        return ranges
    low, high = np.transpose(table["joint_range"])
    if len(low) != ranges.shape[1]:
        raise InputError(
            f"limits.joint_range has {len(low)} pairs, and the arm {ranges.shape[1]} joints; give "
            "one [least, greatest] for each, from the base outwards"
        )
    return np.array([np.maximum(ranges[0], low), np.minimum(ranges[1], high)])


def workspace(table: Mapping[str, Any], size: int) -> Box:
    """The `workspace` of a `limits` table, for positions of this `size`."""
    corners = np.array(table.get("workspace") or [[-FAR] * size, [FAR] * size], np.float32)
    if corners.shape != (2, size):
        raise InputError(f"limits.workspace must be two corners of {size} numbers each")
    return Box(corners.min(axis=0), corners.max(axis=0))
