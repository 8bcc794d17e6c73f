"""A recording's own clock: the order of its rows, rows that were dropped, and its rate."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from dail.core.errors import InputError
from dail.datasets.takes import Take

_DROPPED = 1.75  # periods between two rows; a logger's jitter stays below
_MOST_FILLED = 5  # periods
_OTHER_RATE = 1.5


def in_order(clock: np.ndarray, name: str) -> np.ndarray:
    """The rows of the episode `name`, by their [rows] steps or times. Repeats are left out."""
    steps = np.diff(clock)
    if (steps > 0).all():
        return np.arange(len(clock))
    times, rows = np.unique(clock, return_index=True)
    if (steps >= 0).all():
        is_coarse = len(times) < 0.9 * len(clock)  # as whole seconds are
        return np.arange(len(clock)) if is_coarse else rows
    if len(times) < len(clock):
        twice = np.delete(clock, rows)[0]
        raise InputError(
            f"episode {name} is out of order, and has the step or time {twice:g} twice; give each "
            "take an episode of its own"
        )
    return rows


def usual_period(clock: np.ndarray) -> float | None:
    """The time from row to row of a sorted `clock`; None if it cannot show that."""
    steps = np.diff(clock)
    return float(np.median(steps)) if len(steps) > 2 and steps.min() > 0 else None


def without_gaps(take: Take, clock: np.ndarray) -> Take:
    """`take`, whose observations are at the sorted `clock`, with a few dropped rows filled in.

    The last action is taken to have held. A long gap in which nothing moved was a pause.
    """
    period = usual_period(clock)
    if period is None or np.diff(clock).max() < _DROPPED * period:
        return take
    periods = np.diff(clock) / period
    counts = np.where(periods < _DROPPED, 1, np.rint(periods)).astype(int)
    moves = np.abs(np.diff(take.observations, axis=0))
    is_pause = (moves <= moves[counts == 1].max(axis=0)).all(axis=1) & (counts > _MOST_FILLED)
    counts[is_pause] = 1
    row = counts.argmax()
    if counts[row] > _MOST_FILLED:
        raise InputError(
            f"episode {take.name} lacks {counts[row] - 1} rows between {clock[row]:g} and "
            f"{clock[row + 1]:g}, where things moved; make two episodes of it, or remove it"
        )
    before = np.append(np.repeat(np.arange(len(counts)), counts), len(counts))
    shares = np.concatenate([*(np.arange(count) / count for count in counts), [0]])[:, None]

    def between(values: np.ndarray | None) -> np.ndarray | None:
        if values is None:
            return None
        change = np.diff(values, axis=0, append=values[-1:])[before]
        wraps = np.abs(change) > 0.9 * np.ptp(values, axis=0)  # an angle, a flag, a quaternion
        return values[before] + shares * change * ~wraps

    acted = before[before < len(take.actions)]
    rewards = take.rewards
    return replace(
        take,
        observations=between(take.observations),  # type: ignore[arg-type]
        achieved=between(take.achieved),
        desired=between(take.desired),
        actions=take.actions[acted],
        rewards=None if rewards is None else rewards[acted] * (shares[: len(acted)] == 0),
    )


def at_one_rate(takes: Sequence[Take], *, may_thin: bool) -> list[Take]:
    """`takes` at the rate of the slowest. Unless they `may_thin` their rows, it must be theirs."""
    slowest = max(takes, key=lambda take: take.period or 0)
    result = []
    for take in takes:
        ratio = (slowest.period or 0) / (take.period or np.inf)
        if ratio > _OTHER_RATE and not may_thin:
            raise InputError(
                f"{take.name} is recorded {ratio:.2g} times as fast as {slowest.name}; keep only "
                "those at the rate at which the robot will be driven"
            )
        result.append(_thinned(take, ratio) if ratio > _OTHER_RATE else take)
    return result


def _thinned(take: Take, ratio: float) -> Take:
    rows = np.arange(0, len(take.observations) - 0.5, ratio).round().astype(int)
    fields = ("observations", "achieved", "desired", "actions", "rewards")
    arrays = {field: getattr(take, field) for field in fields}
    kept = {key: each[rows[rows < len(each)]] for key, each in arrays.items() if each is not None}
    return replace(take, **kept)
