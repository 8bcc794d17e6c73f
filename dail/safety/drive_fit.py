"""Fitting a `Drive` to motion, on the actions that were executed."""

from collections.abc import Sequence
from itertools import product

import numpy as np
import scipy

from dail.safety.drive import LONGEST_DELAY, Drive

POOR_DRIVE = 0.45  # of a joint's motion left unexplained; servos leave under 0.3, torques far more
_RESPONSES = np.array([0.07, 0.1, 0.15, 0.22, 0.3, 0.4, 0.5, 0.62, 0.75, 0.88, 1.0])
_LEAST_GIVE = 0.04  # radians: more than a cheap servo's backlash and friction
_PER_DELAY = 1.02  # a longer delay must fit this much better


def fit_drive(
    values: Sequence[np.ndarray], actions: Sequence[np.ndarray], joints: int, known: Drive | None
) -> tuple[Drive, np.ndarray]:
    """The drive, and the [channels] share of each channel's motion that it does not explain.

    Args:
        values: Each episode's [T + 1, channels].
        actions: Each episode's [T, action_dim].
        joints: How many channels are joints.
        known: For the first channels: which columns drive them, and how.
    """
    moves = np.concatenate([np.diff(each, axis=0) for each in values]).astype(np.float64)
    size = moves.shape[1]
    count = 0 if known is None else len(known.scale)
    delays = range(LONGEST_DELAY - 1)
    inputs = {
        (delay, response, absolute): _lagged(actions, delay, response, absolute)
        for delay, response, absolute in product(delays, _RESPONSES, (0, 1))
    }
    keys = np.array(list(inputs))
    stacked = np.stack(list(inputs.values()))  # [models, steps, action_dim]
    products = np.einsum("msa,sc->mac", stacked, moves)
    squares = np.square(stacked).sum(axis=1)[..., None] + 1e-12
    misses = np.sqrt((1 - products**2 / squares / (np.square(moves).sum(axis=0) + 1e-18)).clip(0))
    if known is not None:
        fits = (keys[:, 2, None, None] == known.absolute) & (known.mixing.T > 0)
        misses[..., :count] = np.where(fits, misses[..., :count], np.inf)
        misses[:, known.mixing.any(axis=0), count:] = np.inf
    by_delay = misses.reshape(len(delays), -1, size).min(axis=1)[:, :joints].mean(axis=1)
    delay = int(np.argmin(by_delay * _PER_DELAY ** np.arange(len(delays))))
    misses[keys[:, 0] != delay] = np.inf
    models, columns = np.unravel_index(misses.reshape(-1, size).argmin(axis=0), misses.shape[:2])
    channels = np.arange(size)
    response, absolute = keys[models, 1:].T
    mixing = np.eye(stacked.shape[2])[columns]
    scale = (products / squares)[models, columns, channels] + 1e-12
    if known is not None:
        mixing[:count] = known.mixing
        scale[:count] = np.where(known.absolute, known.scale, scale[:count])

    levels = [
        np.concatenate([_level(each[:, column], delay, share) for each in actions])
        for column, share in zip(columns, response, strict=True)
    ]
    gaps = np.concatenate([each[1:] for each in values]) - scale * np.transpose(levels)
    zero = np.median(gaps, axis=0)
    if known is not None:
        zero[:count] = known.zero
    gaps = absolute * (gaps - zero)
    give = _LEAST_GIVE + 1.5 * np.percentile(np.abs(gaps), 95, axis=0)
    give = np.where(absolute, give, 2 * np.abs(scale))
    give[joints:] = 0.3 * np.ptp(np.concatenate(values), axis=0)[joints:]
    if known is not None:
        give[joints:count] = known.give[joints:]
    arrays = {"mixing": mixing, "scale": scale, "zero": absolute * zero, "absolute": absolute}
    arrays |= {
        "response": response,
        "sag": np.median(gaps, axis=0) * (channels < joints),
        "give": give,
    }
    drive = Drive(**{k: v.astype("f") for k, v in arrays.items()}, joints=joints, delay=delay)
    return drive, misses[models, columns, channels]


def _level(actions: np.ndarray, delay: int, response: float) -> np.ndarray:
    """[T, ...] `actions`, late and lagging, as if the first had been held for ever."""
    change = scipy.signal.lfilter(
        [0] * delay + [response], [1, response - 1], actions - actions[0], axis=0
    )
    return actions[0] + change


def _lagged(
    actions: Sequence[np.ndarray], delay: int, response: float, absolute: int
) -> np.ndarray:
    """The [steps, action_dim] motion that each column would give, with a scale of 1."""
    asked = (np.diff(each, axis=0, prepend=each[:1]) if absolute else each for each in actions)
    taps = [0] * delay + [response], [1, response - 1]
    return np.concatenate([scipy.signal.lfilter(*taps, each, axis=0) for each in asked])
