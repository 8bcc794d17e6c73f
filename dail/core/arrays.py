"""Batches of rows, for any array of the array API standard, and affine maps between them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

Array = Any  # any array of the array API standard


def namespace(values: Array) -> Any:
    """The array API of `values`. NumPy's own method for this takes as long as an addition."""
    return np if type(values) is np.ndarray else values.__array_namespace__()


def join(*parts: Array) -> Array:
    """Batches side by side."""
    return namespace(parts[0]).concat(list(parts), axis=1)


def times(rows: Array, matrix: Array) -> Array:
    """`rows @ matrix`. ndonnx's own `@` allows for an empty batch, and takes long to trace that."""
    if not hasattr(rows, "unwrap_spox") or 0 in matrix.shape:
        return rows @ matrix
    from spox.opset.ai.onnx.v21 import matmul

    xp = namespace(rows)
    kind = xp.result_type(rows, matrix := xp.asarray(matrix))
    return xp.asarray(matmul(*(xp.astype(each, kind).unwrap_spox() for each in (rows, matrix))))


def clip(values: Array, low: Any, high: Any) -> Array:
    """`values` kept between `low` and `high`, which may be numbers or arrays."""
    xp = namespace(values)
    return xp.minimum(xp.maximum(values, low), high)


@dataclass(frozen=True)
class Affine:
    """x @ matrix + offset: picks columns, sums them, or changes their frame."""

    matrix: np.ndarray
    offset: np.ndarray

    def __call__(self, inputs: Array) -> Array:
        if type(inputs) is np.ndarray and inputs.dtype == np.float64:
            matrix, offset = self._doubled
            return inputs @ matrix + offset
        return times(inputs, self.matrix) + self.offset

    @cached_property
    def _doubled(self) -> tuple[np.ndarray, np.ndarray]:
        """A policy acts in float64, and converting takes longer than multiplying."""
        return np.asarray(self.matrix, np.float64), np.asarray(self.offset, np.float64)

    @property
    def size(self) -> int:
        """The number of output columns."""
        return self.matrix.shape[1]

    def then(self, other: "Affine") -> "Affine":
        """This map followed by `other`, as one."""
        return Affine(self.matrix @ other.matrix, other(self.offset))


def side_by_side(*maps: Affine) -> Affine:
    """One map whose output is those of `maps`, joined."""
    return Affine(np.hstack([m.matrix for m in maps]), np.hstack([m.offset for m in maps]))


def length(vectors: Array) -> Array:
    """[N, 1] Euclidean lengths."""
    xp = namespace(vectors)
    total = np.add.reduce if xp is np else xp.sum  # the same, in half the time
    return xp.sqrt(total(vectors * vectors, axis=1, keepdims=True))


def picking(columns: Sequence[int], width: int) -> Affine:
    """The map that takes these `columns` out of `width`."""
    matrix = np.zeros((width, len(columns)), np.float32)
    matrix[list(columns), range(len(columns))] = 1
    return Affine(matrix, np.zeros(len(columns), np.float32))


def no_longer_than(vectors: Array, most: Any) -> Array:
    """[N, size] `vectors`, shortened to a length of `most` where they are longer."""
    return vectors * (most / namespace(vectors).maximum(length(vectors), most))


def ramp(values: Array, slope: float, threshold: float) -> Array:
    """slope * values - threshold, kept between 0 and 1: a switch without a jump."""
    return clip(slope * values - threshold, 0.0, 1.0)
