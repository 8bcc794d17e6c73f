"""An arm's model along the expert's paths: how near can it come, in the time that it has?"""

from collections.abc import Sequence
from typing import Protocol, runtime_checkable

import numpy as np

from dail.geometry.rotations import turn_between, turned

_TO_START = 150  # steps
_WAITING = 4  # steps for each point of a path, before the hand moves on without having got there
_NEAR = 0.5  # of the way from point to point
_SLOW_TURN = 0.005  # radians in a step
_HARMLESS_TILT = 0.25  # radians; an expert's own hand sways about that much


@runtime_checkable
class Modelled(Protocol):
    """A body controller that knows its arm's kinematics. Poses are in the expert's frame."""

    @property
    def stride(self) -> float:
        """See `ArmController`."""

    def effector(self, state: np.ndarray) -> np.ndarray:
        """See `ArmController`."""

    def joints(self, state: np.ndarray) -> np.ndarray:
        """The [N, joints] positions in [N, state_dim] states."""

    def modelled_pose(self, joints: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The hand's [N, position_dim] places, give or take a shift, and [N, 9] rotations."""

    def steady_step(self, joints: np.ndarray, way: np.ndarray, turn: np.ndarray) -> np.ndarray:
        """The [N, joints] step towards a `way` and a `turn`, within its ranges and speeds."""


def worst_misses(
    arm: Modelled,
    start: np.ndarray,
    places: Sequence[np.ndarray],
    rotations: Sequence[np.ndarray] | None,
    horizon: int,
    finger_length: float,
) -> np.ndarray:
    """For each path, the farthest that the hand stays from any of its points.

    Args:
        start: A [1, state_dim] state of the arm.
        places: Each path's [T, position_dim].
        rotations: Each one's [T, 9], if the hand is to turn as the expert's does.
        horizon: In steps. What is left of a path by then is missed.
        finger_length: A hand that tilts moves its fingertips by this much for each radian.
    """
    count = len(places)
    lanes = np.arange(count)
    ends = np.array([len(each) - 1 for each in places])
    points = _stacked(places)
    joints = np.repeat(arm.joints(start), count, axis=0).astype(np.float64)
    place, first = arm.modelled_pose(joints)
    shift = arm.effector(start)[:, : points.shape[2]] - place
    turns = np.zeros((*points.shape[:2], 3))
    if rotations:
        turns = _stacked([turn_between(each[:1], each) for each in rotations])
    near = _NEAR * np.linalg.norm(np.diff(points, axis=1), axis=2).max()

    def approach(index: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Take a step. Returns the misses after it, and whether it brought the hand nearer."""
        place, rotation = arm.modelled_pose(joints)
        way = points[lanes, index] - place - shift
        turn = turn_between(rotation, turned(first, turns[lanes, index]))
        joints[:] += arm.steady_step(joints, way, turn)
        place, reached = arm.modelled_pose(joints)
        after = np.linalg.norm(points[lanes, index] - place - shift, axis=1)
        askew = np.linalg.norm(turn_between(reached, turned(rotation, turn)), axis=1)
        tilt = np.maximum(askew - _HARMLESS_TILT, 0)
        comes_round = (tilt > 0) & (np.linalg.norm(turn, axis=1) - askew > _SLOW_TURN)
        gains = comes_round | (np.linalg.norm(way, axis=1) - after > near / 10)
        return after + finger_length * tilt, gains

    index = np.zeros(count, int)
    for _ in range(_TO_START):
        if not approach(index)[1].any():
            break
    worst, waited = np.zeros((2, count))
    for _ in range(horizon):
        miss, gains = approach(index)
        waited = np.where(gains, 0, waited + 1)
        moves_on = (miss < near) | (waited >= _WAITING)
        worst = np.where(moves_on & (miss >= near), np.maximum(worst, miss), worst)
        if (moves_on & (index == ends)).all():
            break
        index = np.minimum(index + moves_on, ends)
    left = [np.linalg.norm(p[i:] - p[i], axis=1).max() for p, i in zip(places, index, strict=True)]
    return np.maximum(worst, left)


def _stacked(paths: Sequence[np.ndarray]) -> np.ndarray:
    """[paths, T, columns]. Shorter ones stay at their ends."""
    longest = max(2, *map(len, paths))
    return np.stack([np.pad(each, [(0, longest - len(each)), (0, 0)], "edge") for each in paths])
