"""Small linear systems, for any array of the array API standard."""

import numpy as np

from dail.core.arrays import Array, namespace
from dail.geometry.rotations import constant


def solve(square: Array, right: Array) -> Array:
    """X in square @ X = right, for a positive definite [N, n, n] and an [N, n, k]."""
    xp = namespace(square)
    if xp is np:
        return np.linalg.solve(square, right)
    size = square.shape[1]
    eye = constant(np.eye(size), square)
    system = xp.concat([square, right], axis=2)
    for index in range(size):  # Gauss-Jordan elimination, since ONNX has no solver
        at = slice(index, index + 1)
        row = system[:, at, :] / system[:, at, at]
        system = system - (system[:, :, at] - eye[:, at]) * row
    return system[:, :, size:]
