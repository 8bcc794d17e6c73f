"""One demonstration as poses, with what happens in it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.ndimage import gaussian_filter1d

from dail.core.episodes import Episode
from dail.evaluation.motion import effector_paths, spread_of
from dail.geometry.rotations import nearest_rotation
from dail.references.replay.anchors import FIRST_OBJECT, START, Anchors, relative
from dail.references.replay.events import Move, Stroke, gripped, holding, moves, strokes
from dail.scenarios.layout import Layout

_SMOOTHING = 1 / 150  # of a demonstration's frames
_HOLDS = 0.8  # of the widest opening; wider fingers hold nothing
_GRIPS = 0.1  # of it; narrower fingers hold nothing either
_LIFTED = 0.3  # of the size
SLIP = 0.35  # of the span: an object that shifts less in the hand is still held


@dataclass(frozen=True)
class Demonstration:
    """[T, anchors, 12] `poses`, the [T] `opening` if there is one, and the shared scales."""

    poses: np.ndarray
    opening: np.ndarray | None
    size: float
    widest: float
    objects: int

    @cached_property
    def smooth(self) -> np.ndarray:
        """`poses` without their tremor."""
        poses = gaussian_filter1d(self.poses, _SMOOTHING * len(self.poses), axis=0, mode="nearest")
        return rigid(poses.reshape(-1, 12)).reshape(poses.shape)

    @cached_property
    def _motions(self) -> list[Move]:
        return moves(self.smooth[:, START, :3], self._places, self.size)

    @property
    def _places(self) -> np.ndarray:
        return self.smooth[:, FIRST_OBJECT : FIRST_OBJECT + self.objects, :3]

    @cached_property
    def strokes(self) -> list[Stroke]:
        """Of the fingers."""
        if self.opening is None:
            return []
        opening = gaussian_filter1d(self.opening, _SMOOTHING * len(self.opening))
        least = holding(opening, self._places, self._motions)
        return strokes(
            np.maximum(opening, least if least < _HOLDS * self.widest else 0), self.widest
        )

    @cached_property
    def moves(self) -> list[Move]:
        """Of the objects, whose `index` is that of their anchor."""
        found = gripped(self._motions, self.strokes, self.smooth[:, START, :3], self.size)
        return [each._replace(index=FIRST_OBJECT + each.index) for each in found]

    @cached_property
    def fumbles(self) -> float:
        """The strokes of the fingers, and how far objects were knocked before they were moved."""
        knocks = [
            np.linalg.norm(
                weighted(np.diff(self.smooth[[m.start // 4, m.start], m.index], axis=0), self.size)
            )
            for m in self.moves
        ]
        return len(self.strokes) + 4 * sum(knocks) / self.size

    @cached_property
    def shut(self) -> np.ndarray:
        """[T]: whether the fingers are to be shut. They shut on arrival, and open on leaving."""
        first = self.opening is not None and self.opening[0] < self.widest / 2
        shut = np.full(len(self.poses), not self.strokes[0].shuts if self.strokes else first)
        if self.strokes and not self.strokes[0].shuts and self.strokes[0].start < 0.1 * len(shut):
            shut[:] = False  # it only began half open
        for stroke in self.strokes:
            arrival = [each.start for each in self.moves if stroke.start <= each.start < stroke.end]
            shut[min([stroke.end, *arrival]) if stroke.shuts else stroke.start :] = stroke.shuts
        earliest = 0
        for move in self.moves:  # grasps that came to nothing are left out
            if (open_at := np.flatnonzero(~shut[earliest : move.start + 1])).size:
                shut[earliest + open_at[0] : earliest + open_at[-1]] = False
            earliest = move.end
        return shut

    @property
    def span(self) -> float:
        """The hand's width in the unit of the poses: its widest opening, if they are in metres."""
        return self.widest if 0.1 < self.widest / self.size < 5 else self.size / 2

    @property
    def moves_or_reach(self) -> list[Move]:
        """Its moves; or, if nothing is moved, the hand's own."""
        return self.moves or [Move(0, len(self.poses) - 1, START)]

    def holds(self, move: Move) -> bool:
        """Whether the fingers are shut on the object all through `move`, and it stays in them."""
        frames = slice(move.start, move.end)
        if self.opening is None or move.index == START or not self.shut[frames].all():
            return False
        seen = relative(self.smooth[frames, START], self.smooth[frames, move.index])[:, :3]
        stays = np.linalg.norm(seen - seen[0], axis=1).max() < SLIP * self.span
        return bool(stays and _GRIPS < np.median(self.opening[frames]) / self.widest < _HOLDS)

    def lifts(self, move: Move) -> bool:
        """Whether the hand rises clearly during `move`."""
        heights = self.smooth[move.start : move.end + 1, START, 2]
        return bool(heights.max() - heights[0] > _LIFTED * self.size)

    def releases(self, move: Move) -> bool:
        """Whether the fingers are open by the time that the hand leaves."""
        return not self.shut[self.leaves_at(move)]

    def leaves_at(self, move: Move) -> int:
        """The frame at which the hand has withdrawn after `move`, or begins other work."""
        hand = self.smooth[move.end :, START, :3]
        gone = np.flatnonzero(np.linalg.norm(hand - hand[0], axis=1) > self.size)
        grasps = [each.start for each in self.strokes if each.shuts and each.start > move.end]
        return int(
            min([len(self.poses) - 1, *(move.end + gone[:1]), *(frame - 1 for frame in grasps)])
        )


def demonstrations(
    layout: Layout, episodes: Sequence[Episode], anchors: Anchors
) -> list[Demonstration]:
    """The expert's `episodes`, with the scales that they share."""
    size = max(spread_of(np.concatenate(effector_paths(layout, episodes))), 1e-9)
    grips = layout.has_gripper
    openings = [
        layout.effector(each.states)[:, -1].astype(float) if grips else None for each in episodes
    ]
    widest = float(np.percentile(np.concatenate(openings), 98)) if grips else 0.0  # type: ignore[arg-type]
    poses = [anchors(each.states.astype(np.float64)) for each in episodes]
    if anchors.aimed is not None:  # the way to the goal is the one at the start
        for each in poses:
            each[:, FIRST_OBJECT:, 3:] = each[0, FIRST_OBJECT:, 3:]
    return [
        Demonstration(*each, size, widest, layout.object_count)
        for each in zip(poses, openings, strict=True)
    ]


def weighted(poses: np.ndarray, size: float) -> np.ndarray:
    """[N, 12] poses, so that distances between them count a radian as 0.7 of the size."""
    return poses * np.r_[[1] * 3, [size / 2] * 9]


def rigid(poses: np.ndarray) -> np.ndarray:
    """[N, 12] poses that have been averaged, with true rotations again."""
    return np.hstack([poses[:, :3], nearest_rotation(poses[:, 3:])])
