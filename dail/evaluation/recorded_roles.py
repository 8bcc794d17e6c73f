"""Which columns of a recording are the hand, its fingers and the objects, from how they move."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from dail.datasets.takes import PART_KINDS, ROTATION, Take
from dail.scenarios.fingers import mirror_each_other

_FRAMES = 120  # of each episode
_MOST_COLUMNS = 300  # of plain keys, among which points are looked for
_MOST_IN_A_PLANE = 12  # among more, some pairs of joint angles would pass for such points
_ALONG, _NEAR = 0.4, 1.5  # a cosine, and spreads of the hand: what a hand moves is within both
_WIDEST_FINGER = 0.15  # metres; a wider mirrored pair is a head that turns against its shoulder
_GRASPING = 10  # frames before an object moves, in which the fingers shut


@dataclass(frozen=True, eq=False)
class Place:
    """Neighbouring `columns` of one `key`, which begins at column `first` and is `width` wide."""

    key: str
    first: int
    width: int
    columns: range

    @property
    def is_part(self) -> bool:
        """Whether it is a body or a site of a stored model."""
        return self.key.startswith(PART_KINDS)

    def __str__(self) -> str:
        start, stop = self.columns.start - self.first, self.columns.stop - self.first
        if stop - start == self.width:
            return self.key
        return f"{self.key}[{start}]" if stop == start + 1 else f"{self.key}[{start}:{stop}]"


class RecordedRoles:
    """Looks at a few `takes`, each thinned to the same number of frames."""

    def __init__(self, takes: Sequence[Take]) -> None:
        rows = [np.linspace(0, len(each.observations) - 1, _FRAMES).astype(int) for each in takes]
        pairs = zip(takes, rows, strict=True)
        self.values = np.array([each.observations[at] for each, at in pairs], np.float64)
        self.keys = takes[0].keys or (("observation", self.values.shape[2]),)

    def places(self, size: int) -> list[Place]:
        """Every run of `size` columns within a key; of a stored model, whole keys alone."""
        found = []
        firsts = np.cumsum([0, *(width for _, width in self.keys)]).tolist()
        for (key, width), first in zip(self.keys, firsts, strict=False):
            if key.startswith(PART_KINDS):
                starts = range(first, first + (width == size and not key.endswith(ROTATION)))
            else:
                starts = range(first, min(first + width - size + 1, _MOST_COLUMNS))
            found += [Place(key, first, width, range(at, at + size)) for at in starts]
        return found

    @cached_property
    def hand_and_objects(self) -> tuple[Place | None, list[Place]]:
        """The hand is what stays nearest to the objects while they move, and moves as they do."""
        for size in (3, 2):
            places = [e for e in self.places(size) if size == 3 or e.width <= _MOST_IN_A_PLANE]
            moving = {each: self._moving(each) for each in places}
            things = [each for each in places if 0 < moving[each].mean() < 0.8]
            things = [each for each in things if moving[each][:, :3].mean() < 0.7]
            hands = [each for each in places if self._spans_space(each)]
            costs = {
                (hand, thing): cost
                for hand in hands
                for thing in things
                if (cost := self._cost(hand, thing, moving)) is not None
            }
            if costs:
                hand = min(costs, key=costs.__getitem__)[0]
                pairs = sorted((pair for pair in costs if pair[0] is hand), key=costs.__getitem__)
                moved = _distinct([thing for _, thing in pairs], moving)
                moved.sort(key=lambda each: moving[each].argmax(axis=1).mean())
                return hand, moved + self._supports(hand, moved, places)
        return None, []

    def fingers(self) -> tuple[list[Place], np.ndarray] | None:
        """One column or a mirrored pair, and its [episodes, frames] reading; None with no grasp."""
        hand, objects = self.hand_and_objects
        if not hand or len(hand.columns) < 3:
            return None
        carried = self._moving(objects[0])
        starts = np.minimum(carried.argmax(axis=1) + 1, _FRAMES - 1)
        episodes = np.flatnonzero(carried.any(axis=1))
        taken = {column for each in (hand, *objects) for column in each.columns}
        singles = [each for each in self.places(1) if each.columns[0] not in taken]
        for pair in pairwise(singles):
            first, second = (self.values[:, :, each.columns[0]] for each in pair)
            is_wide = np.ptp(first) > _WIDEST_FINGER
            if not is_wide and mirror_each_other(first.ravel(), second.ravel()):
                sign = 1 if np.mean(first - second) > 0 else -1
                return list(pair[::sign]), sign * (first - second)
        scores = []
        for each in singles:
            values = self.values[:, :, each.columns[0]]
            span = np.ptp(values) + 1e-9
            before = values[episodes, np.maximum(starts[episodes] - _GRASPING, 0)]
            stroke = np.median(np.abs(values[episodes, starts[episodes]] - before)) / span
            steps = np.abs(np.diff(values, axis=1)) / span
            scores.append(stroke * (1 - min(4 * np.mean(steps > 0.01), 1)) * (span > 1e-3))
        if max(scores, default=0) < 0.1:
            return None
        best = singles[int(np.argmax(scores))]
        return [best], self.values[:, :, best.columns[0]]

    def holding(self, reading: np.ndarray) -> float:
        """The fingers' usual `reading` while the first object moves."""
        return float(np.median(reading[:, 1:][self._moving(self.hand_and_objects[1][0])]))

    def rotation_after(self, place: Place) -> Place | None:
        """A quaternion or an angle in the very next columns."""
        size = 4 if len(place.columns) == 3 else 1
        after = [each for each in self.places(size) if each.columns.start == place.columns.stop]
        if not after or place.is_part:
            return None
        values = self.of(after[0])
        if size == 4:
            return after[0] if np.allclose(np.linalg.norm(values, axis=2), 1, atol=0.02) else None
        return after[0] if np.ptp(values) > 0.2 and np.abs(values).max() < 2.01 * np.pi else None

    def closing_axis(self, hand: Place, reading: np.ndarray) -> int | None:
        """Which of the hand's own axes its fingers move along, by a stored model's bodies."""
        if not hand.is_part:
            return None
        axes = self.values[:, :, hand.columns.stop :][:, :, :9].reshape(-1, 3, 3)
        opening = reading.ravel() - reading.mean()
        slopes = np.zeros(3)
        for each in self.places(3):
            seen = np.einsum("nij,ni->nj", axes, (self.of(each) - self.of(hand)).reshape(-1, 3))
            seen = seen - seen.mean(axis=0)
            along = np.abs(opening @ seen)
            if along.max() > 0.8 * np.linalg.norm(opening) * np.linalg.norm(seen) > 0:  # a finger
                slopes += along
        return int(slopes.argmax()) if slopes.any() else None

    def of(self, place: Place) -> np.ndarray:
        """[episodes, frames, columns]."""
        return self.values[:, :, place.columns]

    def _moving(self, place: Place) -> np.ndarray:
        """[episodes, frames - 1] flags. An object that settles as an episode begins is at rest."""
        speeds = np.linalg.norm(np.diff(self.of(place), axis=1), axis=2)
        speeds[:, :2] *= speeds[:, 2:5].max(axis=1, keepdims=True) > 0.1 * speeds[:, :2]
        return speeds > 0.1 * np.percentile(speeds, 98) + 1e-4

    def _spread(self, place: Place) -> float:
        return float(np.linalg.norm(self.of(place).std(axis=(0, 1))))

    def _spans_space(self, place: Place) -> bool:
        spreads = self.of(place).std(axis=1).mean(axis=0)
        return bool(spreads.min() > 0.03 * spreads.max())

    def _cost(self, hand: Place, thing: Place, moving: dict[Place, np.ndarray]) -> float | None:
        """None unless the `hand` could be what moves the `thing`."""
        alone = np.mean(moving[hand] & ~moving[thing]) / (moving[hand].mean() + 1e-9)
        if alone < 0.2 or set(hand.columns) & set(thing.columns):
            return None
        distances = np.linalg.norm(self.of(hand) - self.of(thing), axis=2)
        distance = np.median(distances[:, 1:][moving[thing]]) / self._spread(hand)
        if distance > _NEAR or np.ptp(distances) < self._spread(hand) / 2:  # the latter are joined
            return None
        ours, theirs = (np.diff(self.of(each), axis=1)[moving[thing]] for each in (hand, thing))
        along = np.sum(ours * theirs) / (np.linalg.norm(ours) * np.linalg.norm(theirs) + 1e-12)
        unusual = hand.key.startswith("body/") + thing.key.startswith("site/")
        unusual += sum(each.columns.start != each.first for each in (hand, thing))
        return float(distance + 1 - along + 0.2 * unusual) if along > _ALONG else None

    def _supports(self, hand: Place, moved: list[Place], places: list[Place]) -> list[Place]:
        """The loose thing, if any, that lies still and at which the last object ends."""
        spread = self._spread(hand)
        taken = {column for each in (hand, *moved) for column in each.columns}
        loose = [self.of(each)[0, 0, :3] for each in self.places(7) if each.is_part]
        distances = {}
        for each in places:
            path = self.of(each)
            is_loose = any(np.allclose(path[0, 0], place) for place in loose if each.is_part)
            is_loose |= not each.is_part and path[:, 0].std(axis=0).max() > 0.05 * spread
            is_loose &= not any(np.allclose(path[:, 0], self.of(one)[:, 0]) for one in moved)
            if is_loose and not taken & set(each.columns) and np.ptp(path, 1).max() < spread / 3:
                ends = path[:, -1] - self.of(moved[-1])[:, -1]
                distances[each] = np.median(np.linalg.norm(ends, axis=1))
        near = [each for each in distances if distances[each] < spread]
        return sorted(near, key=distances.__getitem__)[:1]


def _distinct(things: list[Place], moving: dict[Place, np.ndarray]) -> list[Place]:
    """Without those that move when an earlier one does."""
    kept: list[Place] = []
    for each in things:
        shared = [np.sum(moving[each] & moving[other]) / moving[each].sum() for other in kept]
        kept += [each] * (max(shared, default=0) < 0.5)
    return kept
