"""Rotations of batches, for any array of the array API standard, so that they export to ONNX.

A *rotation* is [N, 9]: a matrix, row by row, whose columns are a body's axes in the world. It has
no sign to flip and no angle to wrap. A *turn* is a [N, 3] rotation vector in the world's axes, in
radians. Quaternions are wxyz unless a format says otherwise.
"""

import math
from functools import cache

import numpy as np

from dail.core.arrays import Array, join, length, namespace, times

# How many columns each way of writing a rotation has.
FORMATS = {"wxyz": 4, "xyzw": 4, "rotvec": 3, "euler_xyz": 3, "matrix": 9, "angle": 1}
FORMATS |= {"euler_xyz_degrees": 3, "angle_degrees": 1, "6d_rows": 6, "6d_columns": 6}
DEGREES = "_degrees"
_TINY = 1e-12


def _products_to_matrix() -> np.ndarray:
    """[16, 9]: a unit quaternion's matrix is linear in the products of its entries."""
    table = np.zeros((4, 4, 3, 3))
    table[0, 0] = np.eye(3)
    for i, axis in enumerate(np.eye(3)):
        table[0, 1 + i] = table[1 + i, 0] = np.cross(np.eye(3), axis)
        for j, other in enumerate(np.eye(3)):
            table[1 + i, 1 + j] = np.outer(axis, other) + np.outer(other, axis)
        table[1 + i, 1 + i] -= np.eye(3)
    return table.reshape(16, 9)


_PRODUCTS = _products_to_matrix()


def constant(values: object, like: Array) -> Array:
    """`values` as an array of the kind and type of `like`."""
    if type(like) is np.ndarray:
        return np.asarray(values, like.dtype)
    xp = namespace(like)
    return xp.astype(xp.asarray(np.asarray(values, np.float64)), like.dtype)


@cache
def identity(size: int) -> np.ndarray:
    """The read-only [size, size] matrix."""
    return np.broadcast_to(np.eye(size), (size, size))


def cos(angles: Array) -> Array:
    """By the sine, which ONNX Runtime alone has in double precision."""
    return namespace(angles).sin(angles + math.pi / 2)


def atan2(y: Array, x: Array) -> Array:
    """The angle of (x, y), in double precision in ONNX too: a guess, and two of Newton's steps."""
    xp = namespace(y)
    if xp is np:
        return np.arctan2(y + 0.0, x)  # which makes -0 a zero, as below
    angle = _sign(y) * (math.pi / 2) * (1 - (x + _TINY) / (xp.abs(x) + xp.abs(y) + _TINY))
    for _ in range(2):
        angle = angle + (y * cos(angle) - x * xp.sin(angle)) / xp.sqrt(x * x + y * y + _TINY**2)
    return angle


def product(first: Array, second: Array) -> Array:
    """Of two batches of small matrices. NumPy is fastest with `@`, which is slow to export."""
    if isinstance(first, np.ndarray) and isinstance(second, np.ndarray):
        return first @ second
    return namespace(first).sum(first[:, :, :, None] * second[:, None, :, :], axis=2)


def compose(first: Array, second: Array) -> Array:
    """The matrix product of two rotations."""
    xp = namespace(first)
    return xp.reshape(
        product(xp.reshape(first, (-1, 3, 3)), xp.reshape(second, (-1, 3, 3))), (-1, 9)
    )


def inverse(rotation: Array) -> Array:
    """The transpose."""
    xp = namespace(rotation)
    return xp.reshape(xp.permute_dims(xp.reshape(rotation, (-1, 3, 3)), (0, 2, 1)), (-1, 9))


def rotate(rotation: Array, vectors: Array) -> Array:
    """[N, 3] `vectors` in a body's axes, as the world sees them."""
    xp = namespace(rotation)
    return xp.sum(xp.reshape(rotation, (-1, 3, 3)) * vectors[:, None, :], axis=2)


def turned(rotation: Array, turn: Array) -> Array:
    """`rotation` after `turn`."""
    return compose(to_matrix(turn, "rotvec"), rotation)


def turn_between(start: Array, end: Array) -> Array:
    """The shortest turn that takes the rotation `start` to `end`."""
    return _rotation_vector(_quaternion(compose(end, inverse(start))))


def nearest_rotation(matrix: Array) -> Array:
    """A true rotation near a `matrix` that has been averaged, or predicted by a model."""
    return to_matrix(_quaternion(matrix), "wxyz")


def nearer_half_turn(rotation: Array, other: Array) -> Array:
    """`rotation`, or the same after half a turn about its own z axis: what is nearer `other`."""
    xp = namespace(rotation)
    across = rotation * constant([1, 1, 0] * 3, rotation)
    return rotation + (_sign(xp.sum(across * other, axis=1, keepdims=True)) - 1) * across


def to_matrix(values: Array, format: str) -> Array:
    """The rotations that [N, FORMATS[format]] `values` stand for.

    An `angle` is about z. `euler_xyz` turns about the world's x, y and z axes, in that order. The
    6D formats are a matrix's first two rows or columns, one after the other.
    """
    xp = namespace(values)
    if format.endswith(DEGREES):
        return to_matrix(values * (math.pi / 180), format.removesuffix(DEGREES))
    if format.startswith("6d"):
        rows = _completed(values[:, :3], values[:, 3:])
        return rows if format == "6d_rows" else inverse(rows)
    if format == "matrix":
        return values
    if format == "angle":
        return to_matrix(join(0.0 * values, 0.0 * values, values), "rotvec")
    if format == "euler_xyz":
        x, y, z = (to_matrix(values * constant(axis, values), "rotvec") for axis in np.eye(3))
        return compose(z, compose(y, x))
    if format == "rotvec":
        angle = length(values) + _TINY
        values = join(cos(angle / 2), values * (xp.sin(angle / 2) / angle))
    if format == "xyzw":
        values = join(values[:, 3:], values[:, :3])
    unit = values / (length(values) + _TINY)
    pairs = xp.reshape(unit[:, :, None] * unit[:, None, :], (-1, 16))
    return times(pairs, constant(_PRODUCTS, values))


def from_matrix(rotation: Array, format: str, usual: Array) -> Array:
    """The inverse of `to_matrix`. Of the values that mean the same, it gives those near `usual`."""
    xp = namespace(rotation)
    if format.endswith(DEGREES):
        radians = from_matrix(rotation, format.removesuffix(DEGREES), usual * (math.pi / 180))
        return radians * (180 / math.pi)
    quaternion = _quaternion(rotation)
    if format in ("wxyz", "xyzw"):
        values = quaternion if format == "wxyz" else join(quaternion[:, 1:], quaternion[:, :1])
        return values * _sign(xp.sum(values * usual, axis=1, keepdims=True))
    if format == "rotvec":
        short = _rotation_vector(quaternion)
        long = short * (1 - 2 * math.pi / (length(short) + 1e-6))
        return xp.where(length(long - usual) < length(short - usual), long, short)
    matrix = to_matrix(quaternion, "wxyz")
    if format == "matrix":
        return matrix
    if format.startswith("6d"):
        return (matrix if format == "6d_rows" else inverse(matrix))[:, :6]
    xx, yx, zx, zy, zz = (matrix[:, index : index + 1] for index in (0, 3, 6, 7, 8))
    angles = atan2(yx, xx)
    if format == "euler_xyz":
        angles = join(atan2(zy, zz), atan2(-zx, length(join(zy, zz))), angles)
    return usual + atan2(xp.sin(angles - usual), cos(angles - usual))


def _completed(first: Array, second: Array) -> Array:
    """The matrix whose first rows are nearest these two [N, 3] vectors, by Gram-Schmidt."""
    xp = namespace(first)
    x = first / (length(first) + _TINY)
    y = second - xp.sum(x * second, axis=1, keepdims=True) * x
    y = y / (length(y) + _TINY)
    pairs = xp.reshape(x[:, :, None] * y[:, None, :], (-1, 9))
    return join(x, y, pairs @ constant(np.cross(np.eye(3)[:, None], np.eye(3)).reshape(9, 3), x))


def _quaternion(rotation: Array) -> Array:
    """Each row of 4 q qᵀ is a multiple of q, and that with the largest diagonal the most exact."""
    xp = namespace(rotation)
    eye = constant(identity(4), rotation)
    products = xp.reshape(times(rotation, constant(_PRODUCTS.T, rotation)), (-1, 4, 4)) + eye
    if xp is np:
        row = products[np.arange(len(products)), products.diagonal(0, 1, 2).argmax(1)]
    else:
        best = xp.argmax(xp.sum(products * eye, axis=2), axis=1)
        row = xp.sum(xp.take(eye, best, axis=0)[:, :, None] * products, axis=1)
    return row / length(row)


def _rotation_vector(quaternion: Array) -> Array:
    quaternion = quaternion * _sign(quaternion[:, :1])
    sine = length(quaternion[:, 1:])
    return quaternion[:, 1:] * (2 * atan2(sine, quaternion[:, :1]) / (sine + _TINY))


def _sign(values: Array) -> Array:
    """Never zero."""
    xp = namespace(values)
    return xp.where(values < 0, constant(-1, values), constant(1, values))
