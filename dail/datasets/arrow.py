"""Arrow columns of numbers, however deeply they are nested in lists."""

import numpy as np

from dail.core.errors import InputError, require_extra

with require_extra("lerobot", "reading Arrow or Parquet recordings"):
    import pyarrow as pa
    import pyarrow.compute as pc
    import pyarrow.parquet as pq

__all__ = ["depth_of_numbers", "pa", "pq", "rows"]


def depth_of_numbers(kind: "pa.DataType") -> int | None:
    """How many lists lie around the numbers of this type; None if it holds anything else."""
    kind = getattr(kind, "storage_type", kind)
    if hasattr(kind, "value_field"):
        inner = depth_of_numbers(kind.value_type)
        return None if inner is None else 1 + inner
    tests = (pa.types.is_integer, pa.types.is_floating, pa.types.is_boolean)
    return 0 if any(test(kind) for test in tests) else None


class RaggedError(InputError):
    """The list in `row` has another length than the first."""

    def __init__(self, row: int, found: int, usual: int) -> None:
        super().__init__(f"row {row} has {found} values, not {usual}")
        self.row, self.found, self.usual = row, found, usual


def rows(values: "pa.Array") -> np.ndarray:
    """[len(values), width] numbers, with NaN for those that are missing."""
    count = len(values)
    while hasattr((values := getattr(values, "storage", values)).type, "value_field"):
        widths = pc.list_value_length(values).fill_null(0).to_numpy()
        if (odd := np.flatnonzero(widths != widths[:1])).size:
            raise RaggedError(int(odd[0]) * count // len(values), widths[odd[0]], widths[0])
        values = values.flatten()
    return values.to_numpy(zero_copy_only=False).reshape(count, len(values) // max(count, 1))
