"""What finds one object in images, and the least squares that all ways of doing so share."""

from collections.abc import Callable, Sequence
from enum import Enum, auto
from typing import NamedTuple, Protocol

import numpy as np

from dail.perception.opencv import cv
from dail.perception.view import View

_NUDGE = 1e-4  # metres or radians
_ROUNDS = 5
_SETTLED = 0.7  # pixels; a pose that fits this well is kept, so that a still object reads still


class Evidence(Enum):
    """What images say of an object that is expected somewhere."""

    SEEN = auto()
    HIDDEN = auto()  # behind the arm
    ABSENT = auto()


class Sighting(NamedTuple):
    """A [4, 4] `pose`, and the `share` of what should be in sight there that is."""

    pose: np.ndarray
    evidence: Evidence
    share: float = 0.0


class Finder(Protocol):
    """Poses are [4, 4], of the object's centre in the robot's frame, in metres."""

    @property
    def corners(self) -> np.ndarray:
        """[N, 3] points in the object's own frame, whose convex hull stands for it."""

    def search(self, view: View, floor: float) -> list[np.ndarray]:
        """The pose of each thing on the table that could be the object."""

    def follow(self, views: Sequence[View], pose: np.ndarray, doubt: np.ndarray) -> Sighting:
        """Correct an expected `pose`, which is off by about the [6] `doubt`: see `adjusted`."""


def adjusted(
    pose: np.ndarray, misses: Callable[[np.ndarray], np.ndarray], doubt: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The pose near `pose` that best explains images, by robust Gauss-Newton; and its [N] misses.

    Args:
        misses: Gives [poses, N] pixels for [poses, 4, 4] poses.
        doubt: [6], how far off `pose` may be along, and then about, the robot's axes.
    """
    free = np.flatnonzero(doubt)
    nudges = np.vstack([np.zeros(6), _NUDGE * np.eye(6)[free]])
    change = np.zeros(6)
    for turn in range(_ROUNDS + 1):
        found = misses(np.array([_changed(pose, change + each) for each in nudges]))
        if turn == _ROUNDS or (not turn and np.percentile(np.abs(found[0]), 80) < _SETTLED):
            break
        slopes = (found[1:] - found[0]) / _NUDGE * doubt[free, None]
        width = max(1.0, 1.5 * np.median(np.abs(found[0])), np.abs(found[0]).max() / 3**turn)
        # Neighbouring pixels err together, so that many count as few.
        weights = min(1, 12 / found.shape[1]) / (1 + (found[0] / width) ** 2) ** 2
        square = (slopes * weights) @ slopes.T + np.eye(len(free))
        pull = (slopes * weights) @ found[0] + change[free] / doubt[free]
        change[free] -= doubt[free] * np.linalg.solve(square, pull)
    return _changed(pose, change), found[0]


def _changed(pose: np.ndarray, change: np.ndarray) -> np.ndarray:
    changed = pose.copy()
    changed[:3, 3] += change[:3]
    changed[:3, :3] = cv.Rodrigues(change[3:])[0] @ pose[:3, :3]
    return changed


def upright(position: np.ndarray, yaw: float) -> np.ndarray:
    """The pose at a [3] `position`, turned by `yaw` radians about the vertical."""
    return _changed(np.eye(4), np.array([*position, 0, 0, yaw]))


def placed(points: np.ndarray, poses: np.ndarray) -> np.ndarray:
    """[poses, N, 3] from an object's own [N, 3] `points`."""
    return points @ poses[:, :3, :3].mT + poses[:, None, :3, 3]
