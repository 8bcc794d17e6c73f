"""What happens in a demonstration: when the fingers shut and open, and when an object is moved.

People pause, tremble and try again, at any frame rate. So nothing here counts frames: lengths are
shares of the demonstrations' `size`, the spread of the hand's positions.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from dail.geometry.paths import spaced

_GRIP_CHANGE = 0.15  # of the widest opening; less is a tremor, or the fingers giving way
_AT_ITS_END = 0.1  # of a stroke of the fingers: this near an end, it has not begun or is over
_NUDGE = 0.06  # of the size; an object that has gone less far has not moved
_WITH_THE_HAND = 0.8  # of an object's step: the most by which the hand's may differ from it
_MINOR = 0.25  # of the longest move; a shorter one is a slip


class Stroke(NamedTuple):
    """The fingers shut or open between two frames."""

    start: int
    end: int
    shuts: bool


class Move(NamedTuple):
    """The hand moves the object with this `index` between two frames."""

    start: int
    end: int
    index: int  # type: ignore[assignment]


def strokes(opening: np.ndarray, widest: float) -> list[Stroke]:
    """The strokes in a [T] course of the opening. They shut and open by turns."""
    turns, low, high, rising = [], 0, 0, None  # type: ignore[var-annotated]
    for frame, value in enumerate(opening):
        low = frame if value < opening[low] else low
        high = frame if value > opening[high] else high
        if rising is not True and value - opening[low] > _GRIP_CHANGE * widest:
            turns = [*turns, low]
            high = frame
            rising = True
        elif rising is not False and opening[high] - value > _GRIP_CHANGE * widest:
            turns = [*turns, high]
            low = frame
            rising = False
    found = []
    for first, last in pairwise([*turns, high if rising else low]):
        done = (opening[first : last + 1] - opening[first]) / (opening[last] - opening[first])
        end = int(np.argmax(done > 1 - _AT_ITS_END))
        start = int(np.flatnonzero(done[: end + 1] < _AT_ITS_END)[-1])
        found.append(Stroke(first + start, first + end, bool(opening[last] < opening[first])))
    return found


def moves(hand: np.ndarray, objects: np.ndarray, size: float) -> list[Move]:
    """From [T, 3] places of the hand and [T, objects, 3] of the objects.

    An object that falls or rolls is not moved.
    """
    steps = []
    for index, path in enumerate(objects.transpose(1, 0, 2)):
        for before, after in pairwise(spaced(path, _NUDGE * size)):
            step = path[after] - path[before]
            resting = np.linalg.norm(path[before:after] - path[before], axis=1) < _NUDGE * size / 3
            before += int(np.flatnonzero(resting)[-1])
            slip = np.linalg.norm(hand[after] - hand[before] - step)
            if slip < _WITH_THE_HAND * np.linalg.norm(step):
                steps.append(Move(before, after, index))
    totals = np.bincount([each.index for each in steps], minlength=1)
    found: list[Move] = []
    for step in sorted(each for each in steps if totals[each.index] > _MINOR * totals.max()):
        if found and found[-1].index == step.index:
            found[-1] = found[-1]._replace(end=step.end)
        elif not found or step.start >= found[-1].end:
            found.append(step)
    return found


def holding(opening: np.ndarray, objects: np.ndarray, found: list[Move]) -> float:
    """The least opening that is usual while an object travels. Any less is the fingers' give."""
    levels = []
    for move in found:
        frames = slice(move.start, move.end + 1)
        path = objects[frames, move.index]
        spacing = np.linalg.norm(np.ptp(path, axis=0)) / 10
        levels.append(np.percentile(opening[frames][spaced(path, spacing)], 40))
    return float(min(levels, default=-np.inf))


def gripped(found: list[Move], grips: list[Stroke], hand: np.ndarray, size: float) -> list[Move]:
    """The same moves; but one with a grip lasts from the last grasp until the fingers let go."""
    bounds = [0, *(each.end for each in found[:-1])], [*(e.start for e in found[1:]), len(hand) - 1]
    return [
        _with_grip(move, grips, hand, size, earliest, latest)
        for move, earliest, latest in zip(found, *bounds, strict=False)
    ]


def _with_grip(
    move: Move, grips: list[Stroke], hand: np.ndarray, size: float, earliest: int, latest: int
) -> Move:
    last = [each for each in grips if each.start < move.end and (each.shuts or each.end < move.end)]
    if not (last and last[-1].shuts):
        return move
    grasp = last[-1]
    start = move.start
    if grasp.start > start:  # it was knocked, or dropped, before the grasp that held
        start = grasp.end if grasp.end < move.end else start
    elif earliest <= grasp.end < move.end and (
        np.linalg.norm(hand[grasp.end] - hand[start]) < size / 5
    ):
        start = grasp.end  # it lay still until then, or closing fingers only drew it in
    release = [each.start for each in grips if not each.shuts and grasp.end <= each.start <= latest]
    return Move(start, max(release[0], start + 1) if release else move.end, move.index)
