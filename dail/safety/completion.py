"""Columns that a robot does not report, worked out from its model or given by its scenario."""

from dataclasses import dataclass

import numpy as np

from dail.core.arrays import Affine, Array, join, namespace
from dail.geometry.chain import Chain


@dataclass(frozen=True)
class Completion:
    """Writes them into a state.

    Attributes:
        linear: Gives the joints in radians, then the opening in metres (or 0), then any goal.
        chain: Gives the hand's pose, if there is a model.
        shift: [3], how far the point between the pads moves with a metre of opening, in its axes.
        places: [derived, state_dim], where those go, followed by the hand's position and matrix.
    """

    linear: Affine
    chain: Chain | None
    shift: np.ndarray
    places: np.ndarray

    def derived(self, state: Array) -> Array:
        """The [N, derived] values."""
        values = self.linear(state)
        if self.chain is None:
            return values
        xp = namespace(state)
        count = self.chain.rest.shape[0]
        pose = self.chain(values[:, :count])[0]
        sideways = xp.sum(pose[:, :3, :3] * self.shift, axis=2) * values[:, count : count + 1]
        return join(values, pose[:, :3, 3] + sideways, xp.reshape(pose[:, :3, :3], (-1, 9)))

    def __call__(self, state: Array) -> Array:
        xp = namespace(state)
        return state * (1 - xp.sum(self.places, axis=0)) + self.derived(state) @ self.places
