"""Running means and standard deviations."""

import numpy as np


class Moments:
    """Per column, over every row added. `sums` is the whole state: count, sum, sum of squares."""

    def __init__(self, columns: int) -> None:
        self.sums = np.zeros((3, columns))

    def add(self, rows: np.ndarray) -> None:
        """Count [N, columns] more rows."""
        rows = rows.astype(np.float64)
        self.sums = self.sums + [np.full(rows.shape[1], len(rows)), rows.sum(0), (rows**2).sum(0)]

    @property
    def mean(self) -> np.ndarray:
        """[columns] means; zeros before any row."""
        return self.sums[1] / np.maximum(self.sums[0], 1)

    @property
    def std(self) -> np.ndarray:
        """[columns] standard deviations."""
        return np.sqrt(np.maximum(self.sums[2] / np.maximum(self.sums[0], 1) - self.mean**2, 0))
