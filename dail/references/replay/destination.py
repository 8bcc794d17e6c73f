"""Where a move ends: the anchor from which the demonstrations' ends look most alike."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from dail.geometry.rotations import turn_between
from dail.references.replay.anchors import START, WORLD, relative, unturned
from dail.references.replay.demonstration import Demonstration
from dail.references.replay.events import Move

_NEARNESS = 0.1  # an anchor counts as this share of its distance less steady
_ALIKE = 0.2  # radians
_DELIBERATE = 0.5  # radians; nobody turns an object this far for nothing
_ORDERS = (1, 2, 4, 3, 6)  # of a symmetry about the vertical, the commonest first
_TRUSTED = 0.7  # the share of the demonstrations that is taken to have gone well


@dataclass(frozen=True)
class Destination:
    """Where like moves end.

    Attributes:
        anchor: The index of what they end at.
        turns: Whether the move turns with that.
        order: At how many turns about the vertical the object fits there; 0 for at any.
        misses: [demonstrations], how far from the usual place each one ended.
    """

    anchor: int
    turns: bool
    order: int
    misses: np.ndarray


def destination(shown: Sequence[tuple[Demonstration, Move]]) -> Destination:
    """For like moves, of one object. With few of them, a near anchor is preferred."""
    index, size = shown[0][1].index, shown[0][0].size
    before = np.array([each.smooth[move.start] for each, move in shown])
    ends = np.array([each.smooth[move.end, index] for each, move in shown])
    travel = np.linalg.norm(ends[:, :3] - before[:, index, :3], axis=1).mean()
    is_deliberate = np.abs(turn_between(before[:1, index, 3:], ends[:1, 3:])).max() > _DELIBERATE
    # With nothing to compare, what is set down has a fixed place, and what stays in hand has none.
    is_set_down = shown[0][0].lifts(shown[0][1]) and shown[0][0].releases(shown[0][1])
    usual_ways = {index: 0.9 if is_set_down else 0.7, WORLD: 0.8}
    options = []
    for anchor in range(before.shape[1]):
        if anchor == START or (anchor != WORLD and not before[:, anchor, :3].any()):  # padding
            continue
        for turns in (False, True):
            frame = before[:, anchor] if turns else unturned(before[:, anchor])
            seen = relative(frame, ends)
            misses = np.linalg.norm(seen[:, :3] - np.median(seen[:, :3], axis=0), axis=1)
            away = np.linalg.norm(seen[:, :3], axis=1).mean()
            away = usual_ways[anchor] * travel if anchor in usual_ways else away
            order, askew = _symmetry(seen[:, 3:], is_upright=bool(frame[:, -1].min() > 0.95))
            if len(shown) == 1:
                order, askew = int(is_deliberate), _ALIKE
            cost = _usual(misses) + _NEARNESS * (away + size * (0.2 * turns + 3 * askew))
            options.append((cost, Destination(anchor, turns or anchor == index, order, misses)))
    return min(options, key=lambda option: option[0])[1]


def _symmetry(rotations: np.ndarray, is_upright: bool) -> tuple[int, float]:
    """The least order under which [N, 9] rotations agree, or 0; and by how many radians."""
    count = len(rotations)
    pairs = np.repeat(rotations, count, axis=0), np.tile(rotations, (count, 1))
    turns = turn_between(*pairs).reshape(count, count, 3)
    axes = rotations.reshape(count, 3, 3)[:, 2]  # the vertical, as each object sees it
    tilts = np.linalg.norm(axes[:, None] - axes, axis=2)
    for order in _ORDERS if is_upright else _ORDERS[:1]:
        # Misses count for more under a high order, which would otherwise explain anything.
        yaws = np.angle(np.exp(1j * order * turns[..., 2])) / np.sqrt(order)
        askew = min(_usual(each) for each in np.hypot(tilts, yaws))
        if askew < _ALIKE:
            return order, askew
    return 0, _ALIKE


def _usual(values: np.ndarray) -> float:
    """Their mean, without the worst if there are several."""
    return float(np.sort(values)[: int(np.ceil(_TRUSTED * len(values)))].mean())
