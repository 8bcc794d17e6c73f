"""Posed states, in which every rotation is a matrix. Methods see no others.

Whatever a scenario says of a rotation is then linear in the state: the frame's turn, the hand's
own axes, and a point that is offset along them.
"""

from dataclasses import dataclass

import numpy as np

from dail.controllers.wrappers import Wrapper
from dail.core.arrays import Array, join, namespace
from dail.geometry.rotations import from_matrix, to_matrix


@dataclass(frozen=True)
class Conversion:
    """One rotation: its `columns` in a domain's own states, and its `matrix` columns in posed ones.

    `usual` are values in its `format` whose sign and range the domain's expert is used to.
    """

    columns: np.ndarray
    matrix: np.ndarray
    format: str
    usual: np.ndarray


@dataclass(frozen=True)
class Poses:
    """From a domain's own states to posed ones, and back.

    A posed state is the columns `forth` of a state with all matrices after it. A state is the
    columns `back` of a posed state with all rotations, in their own formats, after it.
    """

    conversions: tuple[Conversion, ...]
    forth: np.ndarray
    back: np.ndarray

    def __call__(self, states: Array) -> Array:
        take = namespace(states).take
        added = [to_matrix(take(states, c.columns, axis=1), c.format) for c in self.conversions]
        return take(join(states, *added), self.forth, axis=1)

    def undo(self, posed: Array) -> Array:
        """The domain's own [N, state_dim] states."""
        take = namespace(posed).take
        added = [
            from_matrix(take(posed, c.matrix, axis=1), c.format, c.usual) for c in self.conversions
        ]
        return take(join(posed, *added), self.back, axis=1)


@dataclass(frozen=True)
class Unposed(Wrapper):
    """A controller of a domain's own states, such as its expert, for posed ones."""

    poses: Poses

    def seen(self, state: Array) -> Array:
        return self.poses.undo(state)
