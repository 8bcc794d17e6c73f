"""How much room an arm has left, in the robot's own frame and unit of length."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from dail.core.arrays import Array, join, namespace
from dail.geometry.chain import Chain


class Clearance(Protocol):
    """The distance to the nearest thing that the arm must keep from."""

    @property
    def box(self) -> "Box":
        """The effector's workspace."""

    def __call__(self, joints: Array, measured: Array, effector: Array) -> Array:
        """[N, K] distances for [N, K, joints] poses; negative where one is too near.

        The arm's [N, position_dim] `effector` was seen with its joints at `measured`.
        """


@dataclass(frozen=True)
class Box:
    """The effector stays between the corners `low` and `high`."""

    low: np.ndarray
    high: np.ndarray

    def __call__(self, places: Array) -> Array:
        xp = namespace(places)
        return xp.min(xp.minimum(places - self.low, self.high - places), axis=-1)


@dataclass(frozen=True, kw_only=True)
class ModelClearance:
    """From a model: of the links from the floor and each other, and of the hand from a `box`.

    Points are homogeneous, [count, 4], where they lie with the `chain` at rest.

    Attributes:
        corners: The outermost points of each link, and `corner_links` those links' indices.
        heights: How high each corner must stay.
        centres: Of spheres that cover the links, and `centre_links` those links' indices.
        first: With `second`, the pairs of spheres that can meet.
        distances: How far apart each pair must stay.
    """

    chain: Chain
    box: Box
    corners: np.ndarray
    corner_links: np.ndarray
    heights: np.ndarray
    centres: np.ndarray
    centre_links: np.ndarray
    first: np.ndarray
    second: np.ndarray
    distances: np.ndarray

    def __call__(self, joints: Array, measured: Array, effector: Array) -> Array:
        xp = namespace(joints)
        links = self.chain.links(xp.reshape(joints, (-1, self.chain.rest.shape[0])))
        ups = xp.take(links[:, :, 2, :], self.corner_links, axis=1)
        centres = xp.take(links[:, :, :3, :], self.centre_links, axis=1)
        centres = xp.sum(centres * self.centres[:, None, :], axis=3)
        gaps = xp.take(centres, self.first, axis=1) - xp.take(centres, self.second, axis=1)
        hand = xp.sum(links[:, -1, :3, :] * self.chain.home[:, 3], axis=2)
        rooms = join(
            xp.sum(ups * self.corners, axis=2) - self.heights,
            xp.sqrt(xp.sum(gaps * gaps, axis=2)) - self.distances,
            self.box(hand)[:, None],
        )
        return xp.reshape(xp.min(rooms, axis=1), (-1, joints.shape[1]))


@dataclass(frozen=True)
class FittedClearance:
    """With no model: of the effector from a `box`, by a quadratic in the joints about `centre`.

    Only its change is believed. `weights` are [joints + joints², position_dim].
    """

    box: Box
    centre: np.ndarray
    weights: np.ndarray

    @classmethod
    def fit(cls, box: Box, joints: np.ndarray, places: np.ndarray) -> "FittedClearance":
        """To the effector's [N, position_dim] `places` at [N, joints] positions."""
        centre = joints.mean(axis=0, dtype=np.float64)
        terms = _terms(joints - centre)
        terms -= terms.mean(axis=0)
        ridge = 1e-4 * np.square(terms[:, : len(centre)]).sum(axis=0).mean() + 1e-12
        square = terms.T @ terms + ridge * np.eye(terms.shape[1])
        return cls(box, centre.astype("f"), np.linalg.solve(square, terms.T @ places).astype("f"))

    def __call__(self, joints: Array, measured: Array, effector: Array) -> Array:
        return self.box(self.places(joints, measured, effector))

    def places(self, joints: Array, measured: Array, effector: Array) -> Array:
        """The effector's [N, K, position_dim] for the poses of a call."""
        xp = namespace(joints)
        there = _terms(xp.reshape(joints, (-1, self.centre.shape[0])) - self.centre) @ self.weights
        there = xp.reshape(there, (-1, joints.shape[1], self.weights.shape[1]))
        return there + (effector - _terms(measured - self.centre) @ self.weights)[:, None, :]


def _terms(joints: Array) -> Array:
    xp = namespace(joints)
    pairs = joints[:, :, None] * joints[:, None, :]
    return join(joints, xp.reshape(pairs, (-1, joints.shape[1] ** 2)))
