"""Linear regression that outliers do not upset."""

import numpy as np

_TOLERATED = 0.1  # a miss of this size halves the weight of its row


def robust_fit(inputs: np.ndarray, outputs: np.ndarray) -> np.ndarray:
    """Reweighted least squares (Cauchy's loss), which all but ignores the rows that it misses."""
    weights = np.ones(len(inputs))
    for _ in range(8):
        weighted = inputs.T * weights
        found = np.linalg.lstsq(weighted @ inputs, weighted @ outputs)[0]
        weights = 1 / (1 + np.square((inputs @ found - outputs) / _TOLERATED))
    return found
