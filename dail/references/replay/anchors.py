"""Anchors: the frames that a piece of a demonstration can be tied to.

Everything is in three dimensions; a planar robot lies at height zero. A *pose* is [N, 12]: a
position, and then a rotation.
"""

from dataclasses import dataclass

import numpy as np

from dail.core.arrays import Affine, Array, join, length, namespace
from dail.geometry.rotations import atan2, compose, constant, inverse, rotate, to_matrix, turned

WORLD, START, FIRST_OBJECT = 0, 1, 2  # START is where the hand begins an episode


@dataclass(frozen=True)
class Anchors:
    """`read` gives the poses of the world, the hand, each object and any goal, side by side.

    Where nothing has a rotation but the skill depends on the way to the goal, as pushing does,
    `aimed` is the index of the object whose heading to the goal serves as everything's rotation.
    """

    read: Affine
    aimed: int | None = None

    @property
    def count(self) -> int:
        """The number of anchors."""
        return self.read.size // 12

    def __call__(self, states: Array) -> Array:
        """[N, count, 12]."""
        xp = namespace(states)
        poses = xp.reshape(self.read(states), (-1, self.count, 12))
        if self.aimed is None:
            return poses
        way = poses[:, -1, :2] - poses[:, self.aimed, :2]
        heading = to_matrix(atan2(way[:, 1:], way[:, :1]), "angle")
        aims = constant(np.outer(np.arange(self.count) >= FIRST_OBJECT, np.arange(12) >= 3), states)
        return poses + aims * (join(poses[:, 0, :3], heading)[:, None, :] - poses)


def placed(anchor: Array, pose: Array) -> Array:
    """A `pose` that is relative to `anchor`, in the world."""
    rotation = anchor[:, 3:]
    return join(anchor[:, :3] + rotate(rotation, pose[:, :3]), compose(rotation, pose[:, 3:]))


def relative(anchor: Array, pose: Array) -> Array:
    """The inverse of `placed`."""
    back = inverse(anchor[:, 3:])
    return join(rotate(back, pose[:, :3] - anchor[:, :3]), compose(back, pose[:, 3:]))


def unturned(pose: Array) -> Array:
    """The same place, with the world's axes."""
    return join(pose[:, :3], 0.0 * pose[:, 3:] + constant(np.eye(3).ravel(), pose))


def upright(pose: Array, up: Array) -> Array:
    """`pose`, tipped back until its own [N, 3] direction `up` is vertical, unless that is 0."""
    xp = namespace(pose)
    rotation = pose[:, 3:]
    leaning = rotate(rotation, up)
    axis = join(leaning[:, 1:2], -leaning[:, :1], 0.0 * leaning[:, :1])
    angle = atan2(length(axis), leaning[:, 2:]) * length(up)
    # Upside down, it could be tipped back any way: about one of its own level axes, then.
    own = xp.where(xp.abs(rotation[:, 6:7]) < 0.7, rotation[:, 0::3], rotation[:, 1::3])
    axis = xp.where(leaning[:, 2:] < -0.9, own, axis)
    return join(pose[:, :3], turned(rotation, axis * angle / (length(axis) + 1e-9)))
