"""The statistics by which LeRobot's policies normalise: of one episode, and of a whole dataset."""

from typing import Any

import numpy as np

QUANTILES = {"q01": 0.01, "q10": 0.1, "q50": 0.5, "q90": 0.9, "q99": 0.99}
_MOST_KEPT = 2_000_000  # numbers, of which the quantiles are taken


class Statistics:
    """Of each column of all rows so far. The quantiles are of an evenly drawn sample."""

    def __init__(self) -> None:
        self._rows = 0
        self._frames = 0
        self._sums: Any = 0.0
        self._low: Any = np.inf
        self._high: Any = -np.inf
        self._kept: list[np.ndarray] = []
        self._size = 0
        self._share = 1.0
        self._rng = np.random.default_rng(0)

    def add(self, rows: np.ndarray, frames: int) -> "Statistics":
        """Count in [N, ...] `rows`, which come from so many `frames`."""
        rows = rows.reshape(len(rows), -1).astype(np.float64)
        self._rows += len(rows)
        self._frames += frames
        self._sums = self._sums + np.array([rows.sum(axis=0), np.square(rows).sum(axis=0)])
        self._low = np.minimum(self._low, rows.min(axis=0))
        self._high = np.maximum(self._high, rows.max(axis=0))
        self._kept.append(rows[self._rng.random(len(rows)) < self._share])
        self._size += self._kept[-1].size
        if self._size > _MOST_KEPT:
            kept = np.concatenate(self._kept)
            self._kept = [kept[self._rng.random(len(kept)) < 0.5]]
            self._size = self._kept[0].size
            self._share /= 2
        return self

    def listed(self, *shape: int) -> dict[str, list]:
        """By LeRobot's names. Each column's value has this `shape`."""
        mean, square = self._sums / self._rows
        std = np.sqrt((square - mean**2).clip(0))
        quantiles = np.quantile(np.concatenate(self._kept), list(QUANTILES.values()), axis=0)
        values = {"min": self._low, "max": self._high, "mean": mean, "std": std}
        values |= dict(zip(QUANTILES, quantiles, strict=True))
        lists = {name: each.reshape(-1, *shape).tolist() for name, each in values.items()}
        return lists | {"count": [self._frames]}
