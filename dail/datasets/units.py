"""Units that a recording names for its columns."""

import math
from collections.abc import Sequence

import numpy as np

DEGREES = ("deg", "degrees", "°")
_METRES = {"m": 1.0, "cm": 0.01, "mm": 0.001, "in": 0.0254}
_METRES |= {"metres": 1.0, "meters": 1.0, "inch": 0.0254, "inches": 0.0254}
_RADIANS = dict.fromkeys(("rad", "radians"), 1.0)
_RADIANS |= dict.fromkeys(DEGREES, math.pi / 180)


def factors(units: Sequence[str], wanted: Sequence[str]) -> np.ndarray:
    """What turns each of `units` into the `wanted` one; 1 unless both are lengths, or angles."""
    result = np.ones(len(units))
    for index, pair in enumerate(zip(units, wanted, strict=True)):
        for sizes in (_METRES, _RADIANS):
            if sizes.keys() >= set(pair):
                result[index] = sizes[pair[0]] / sizes[pair[1]]
    return result
