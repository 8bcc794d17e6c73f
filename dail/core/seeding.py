"""Named random streams, so that no stage's draws depend on which other stages ran."""

import zlib

import numpy as np

Rng = np.random.Generator


def stream(seed: int, *names: str | int) -> np.random.Generator:
    """The generator that `seed` gives to the purpose called `names`."""
    return np.random.default_rng([seed, *(zlib.crc32(str(name).encode()) for name in names)])


def draw_seeds(rng: np.random.Generator, count: int) -> list[int]:
    """Seeds for environment resets."""
    return rng.integers(2**31, size=count).tolist()
