"""The rotation of a hand that is only held upright, and observed as a small rotation vector."""

import numpy as np

from dail.core.arrays import Affine, picking
from dail.geometry.feature import Rotation
from dail.geometry.rotations import to_matrix
from dail.scenarios.layout import Layout
from dail.scenarios.posing import NEAR_ZERO

_SKEW = np.cross(np.eye(3), np.eye(3)[:, None]).reshape(3, 9).astype(np.float32)


def upright_columns(layout: Layout) -> list[int]:
    """Three columns that may hold it. Whether `steady` ones do is seen when a chain is fitted."""
    hand = layout.hand.rotation
    if hand:
        return list(hand.columns) if hand.format == "rotvec" and not hand.posed else []
    return layout.body.steady if len(layout.body.steady) == layout.position_dim == 3 else []


def starts_upright(layout: Layout, first_states: np.ndarray) -> bool:
    """Whether those columns start near zero, where `hand_reader` holds."""
    return bool(np.abs(first_states[:, upright_columns(layout)]).max() < NEAR_ZERO)


def hand_rotations(layout: Layout, states: np.ndarray) -> np.ndarray:
    """The hand's [N, 9] matrices in the expert's axes, posed or not."""
    if posed := layout.rotation(0):
        return posed(states)
    to_expert = Rotation(picking(list(range(9)), 9)).transform(layout.frame).read
    return to_expert(to_matrix(states[:, upright_columns(layout)], "rotvec"))


def hand_reader(layout: Layout) -> Affine:
    """The same as an affine map. For a rotation vector, it is right to the first order."""
    if posed := layout.rotation(0):
        return posed
    matrix = layout.pick(upright_columns(layout)).then(Affine(_SKEW, np.eye(3, dtype="f").ravel()))
    return Rotation(matrix).transform(layout.frame).read
