"""Which demonstrations to leave out: those that are idle, failed or unlike the others."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence

import numpy as np

from dail.references.replay.anchors import START
from dail.references.replay.demonstration import Demonstration, weighted
from dail.references.replay.destination import destination

_IDLE = 0.2  # of a lively demonstration's reach
_ODD, _ODD_TIMES = 0.3, 4  # of the size, and times the usual miss: an end this far off is odd


def left_out(shown: Sequence[Demonstration], failed: Sequence[bool]) -> dict[int, str]:
    """The reason for each such index. `failed` is what their own recordings say."""
    reasons: dict[int, str] = {}
    tests: dict[str, Callable[[list[int]], Iterable]] = {
        "the hand hardly moves": lambda kept: _idle([shown[i] for i in kept]),
        "its recording says that it failed": lambda kept: [failed[i] for i in kept],
        "it does not move what most others move": lambda kept: _unusual([shown[i] for i in kept]),
        "it ends far from where the others end": lambda kept: _astray([shown[i] for i in kept]),
    }
    for reason, test in tests.items():
        kept = [index for index in range(len(shown)) if index not in reasons]
        bad = [index for index, is_bad in zip(kept, test(kept), strict=True) if is_bad]
        if len(bad) < len(kept):
            reasons |= dict.fromkeys(bad, reason)
    return dict(sorted(reasons.items()))


def _idle(shown: Sequence[Demonstration]) -> np.ndarray:
    hands = [weighted(each.smooth[:, START], each.size) for each in shown]
    reaches = np.array([np.linalg.norm(each - each[0], axis=1).max() for each in hands])
    return reaches < _IDLE * np.percentile(reaches, 80)


def _unusual(shown: Sequence[Demonstration]) -> list[bool]:
    """Moving nothing is the skill only if most do that."""
    moved = [frozenset(move.index for move in each.moves) for each in shown]
    counts = Counter(moved)
    usual = max(counts, key=lambda objects: (counts[objects], len(objects)))
    return [each != usual and 2 * counts[usual] >= len(shown) for each in moved]


def _astray(shown: Sequence[Demonstration]) -> np.ndarray:
    astray = np.zeros(len(shown), bool)
    lasts = [{move.index: move for move in each.moves_or_reach} for each in shown]
    for index in set().union(*lasts):
        alike = [number for number, each in enumerate(lasts) if index in each]
        if len(alike) > 2:
            misses = destination([(shown[each], lasts[each][index]) for each in alike]).misses
            astray[alike] |= misses > max(_ODD * shown[0].size, _ODD_TIMES * np.median(misses))
    return astray
