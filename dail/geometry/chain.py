"""Forward kinematics and Jacobians of a serial arm."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from dail.core.arrays import Array, namespace
from dail.geometry.rotations import constant, cos, identity, product


@dataclass(frozen=True)
class Chain:
    """A product of exponentials (Lynch and Park, Modern Robotics, chapter 4), base first.

    Joints count from `rest`, in units of `spread`. `twists` is [joints, 4, 4], one matrix for each
    hinge or slide, and `home` the hand's [4, 4] pose at rest, in the expert's frame.
    """

    rest: np.ndarray
    spread: np.ndarray
    twists: np.ndarray
    home: np.ndarray

    def links(self, joints: Array) -> Array:
        """[N, joints + 1, 4, 4]: how the base and each link have moved from where they rest."""
        return self._links(self._moves(joints)[0])

    def _links(self, moves: Array) -> Array:
        poses = [0.0 * moves[:, 0, :, :] + constant(identity(4), moves)]
        for index in range(self.twists.shape[0]):
            poses.append(product(poses[-1], moves[:, index, :, :]))
        return namespace(moves).stack(poses, axis=1)

    def lever(self, joints: np.ndarray) -> float:
        """The hand's distance from the farthest hinge's axis, at these [joints] positions."""
        return float(np.linalg.norm(self(joints[None])[1][0, :3], axis=0).max())

    @cached_property
    def _screws(self) -> tuple[Array, ...]:
        """The joints' axes and rates of turning, and their twists' first three powers."""
        xp = namespace(self.twists)
        twists = xp.astype(self.twists, xp.float64)
        axes = xp.stack([twists[:, 2, 1], twists[:, 0, 2], twists[:, 1, 0]], axis=1)
        rates = xp.sqrt(xp.sum(axes * axes, axis=1) + 1e-6)  # a slide's would be zero
        squares = product(twists, twists)
        return axes, rates, twists, squares, product(squares, twists)

    def _moves(self, joints: Array) -> tuple[Array, Array, Array]:
        """Each joint's own [N, joints, 4, 4] motion; and the twists and their [joints, 3] axes."""
        xp = namespace(joints)
        axes, rates, *powers = (xp.astype(e, joints.dtype, copy=False) for e in self._screws)
        travel = (joints - self.rest) / self.spread
        angles = travel * rates
        terms = (
            travel,
            (1 - cos(angles)) / (rates * rates),
            (angles - xp.sin(angles)) / (rates * rates * rates),
        )
        moves = constant(identity(4), joints)
        for term, power in zip(terms, powers, strict=True):
            moves = moves + term[:, :, None, None] * power
        return moves, powers[0], axes

    def __call__(self, joints: Array) -> tuple[Array, Array]:
        """The hand's [N, 4, 4] poses, and [N, 6, joints] Jacobians: its step, then its turn."""
        xp = namespace(joints)
        moves, twists, axes = self._moves(joints)
        links = self._links(moves)
        pose = product(links[:, -1, :, :], 0.0 * joints[:, :1, None] + self.home)
        rotations = links[:, 1:, :3, :3]
        # Each twist acts on the hand as that joint's own link sees it.
        arms = pose[:, None, :3, 3] - links[:, 1:, :3, 3]
        arms = xp.sum(rotations * arms[:, :, :, None], axis=2)
        steps = xp.sum(twists[:, :3, :3] * arms[:, :, None, :], axis=3) + twists[:, :3, 3]
        columns = [xp.sum(rotations * each[..., None, :], axis=3) for each in (steps, axes)]
        return pose, xp.permute_dims(xp.concat(columns, axis=2), (0, 2, 1)) / self.spread
