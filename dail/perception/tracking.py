"""One object through an episode: at rest, hidden, pushed by the fingers, carried and dropped."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from dail.perception.arm_shape import Posture, moved
from dail.perception.finder import Evidence, Finder, Sighting, upright
from dail.perception.keys import Fault
from dail.perception.view import View

# How far from its expected pose it may be, along and about each axis, in metres and radians.
_RESTING = np.array([0.008, 0.008, 0, 0, 0, 0.15])
_CARRIED = np.array([0.001, 0.001, 0.001, 0.02, 0.02, 0.02])
_PATIENCE = 4  # frames for which it may be absent, as it is while it falls
_KNOCKED = 2  # of its own size; what turns up farther from where it is hidden is another
_PAD = 0.008  # metres, half of a pad's width
_PADS = 0.012  # metres by which the gap may exceed what it holds: soft pads are in no model
_LET_GO = 0.003  # metres
_CLEARLY = 0.1  # of a `Sighting`'s share
_GRIPPED, _SQUEEZED = 0.8, 0.55  # of its least width; fingers that close further hold nothing


@dataclass
class _Grasp:
    """An object's [4, 4] pose `in_hand`, where it `lay` before, and the least `gap` since."""

    in_hand: np.ndarray
    lay: np.ndarray
    gap: float


class Track:
    """Where the object of a `finder` is, on a table whose height is `floor`.

    Attributes:
        pose: [4, 4], or None until it has been seen.
        fault: Why that must not be acted on, if it must not.
    """

    def __init__(self, finder: Finder, floor: float) -> None:
        self.finder = finder
        self.floor = floor
        self.pose: np.ndarray | None = None
        self.fault = Fault.MISSING
        self._grasp: _Grasp | None = None
        self._gap = 0.0
        self._loose = np.inf  # a gap at which the fingers were seen not to hold it
        self._absent = 0

    def update(self, views: Sequence[View], others: Sequence["Track"]) -> None:
        """Take in the `views` of one moment. It may be set down on any of the `others`."""
        if self.pose is None or self.fault:
            self._search(views)
            return
        arm = views[0].arm
        expected = self._expected(self.pose, arm, others)
        found = self.finder.follow(views, expected, _CARRIED if self._grasp else _RESTING)
        if self._grasp and (left := self._left_behind(views, self._grasp, found)):
            found, self._grasp, self._loose = left, None, arm.gap
        self.pose, evidence = found.pose, found.evidence
        is_held = bool(self._grasp)
        if self._grasp:
            # The hand knows its distance better than its size in an image does, which would drift.
            ray = expected[:3, 3] - views[0].camera.position
            self.pose[:3, 3] -= ray * (ray @ (self.pose - expected)[:3, 3]) / (ray @ ray)
            self._grasp.in_hand = np.linalg.inv(arm.hand) @ self.pose
        # Fingers that have stopped at its width are evidence too.
        is_gripped = is_held and arm.gap > _GRIPPED * np.ptp(self.finder.corners, axis=0).min()
        self._absent = self._absent + 1 if evidence == Evidence.ABSENT and not is_gripped else 0
        if evidence == Evidence.ABSENT:
            self._search(views)
        elif evidence == Evidence.HIDDEN and not is_held:  # the hand may have knocked it aside
            self._search(views, _KNOCKED * np.ptp(self.finder.corners, axis=0).max())

    def overlaps(self, other: "Track") -> bool:
        """Whether both are in one place, so that one has taken the other's object for its own."""
        if other is self or self.pose is None or other.pose is None or other.fault:
            return False
        least = min(np.ptp(each.finder.corners, axis=0).min() for each in (self, other))
        return bool(np.linalg.norm((self.pose - other.pose)[:3, 3]) < least / 3)

    def _search(self, views: Sequence[View], within: float = np.inf) -> None:
        """Take the only thing that looks like it, if that is `within` so many metres."""
        found = max((self._on_the_table(each) for each in views), key=len)
        if (pose := self.pose) is not None:
            found = [each for each in found if np.linalg.norm((each - pose)[:3, 3]) < within]
        if len(found) == 1:
            self.pose, self.fault, self._grasp, self._absent = found[0], Fault.NONE, None, 0
        elif self.fault or self._absent > _PATIENCE:
            self.fault = Fault.ALIKE if found else Fault.MISSING
            self._grasp = None

    def _on_the_table(self, view: View) -> list[np.ndarray]:
        """Without what is in line with the hand that holds it: that is itself, in the air."""
        found = self.finder.search(view, self.floor)
        if self.pose is None or self._grasp is None:
            return found
        own = self.pose[:3, 3]
        size = view.pixels_in(np.ptp(self.finder.corners, axis=0).max(), own)
        project = view.camera.project
        return [e for e in found if np.linalg.norm(project(e[:3, 3]) - project(own)) > size]

    def _left_behind(self, views: Sequence[View], grasp: _Grasp, held: Sighting) -> Sighting | None:
        """Where it lay, if that explains the images better while the hand is still near."""
        way = np.linalg.norm((held.pose - grasp.lay)[:3, 3])
        if not 0.15 < way / np.ptp(self.finder.corners, axis=0).min() < 1.5:
            return None
        there = self.finder.follow(views, grasp.lay, _CARRIED * (_RESTING > 0))
        return there if there.share > max(held.share + _CLEARLY, 0.8) else None

    def _expected(self, pose: np.ndarray, arm: Posture, others: Sequence["Track"]) -> np.ndarray:
        """After the arm has moved, and whatever its fingers did to it."""
        grasp = self._grasp
        closed_by, self._gap = self._gap - arm.gap, arm.gap
        least = np.ptp(self.finder.corners, axis=0).min()
        if grasp:
            pose = arm.hand @ grasp.in_hand
            grasp.gap = min(grasp.gap, arm.gap)
            lowest = moved(pose, self.finder.corners)[:, 2].min()
            if _SQUEEZED * least < arm.gap < grasp.gap + _LET_GO:
                pose[2, 3] += max(self.floor - lowest, 0)
                return pose
            self._grasp = None
            if pose[2, 2] > 0.8:
                pose = upright(pose[:3, 3], np.arctan2(pose[1, 0], pose[0, 0]))
            pose[2, 3] += self._support(pose, others) - moved(pose, self.finder.corners)[:, 2].min()
            return pose
        width = np.ptp(moved(pose, self.finder.corners) @ arm.closing)
        offset = pose[:3, 3] - arm.middle
        along = offset @ arm.closing
        aside = np.linalg.norm(offset - along * arm.closing)
        reach = np.linalg.norm(self.finder.corners, axis=1).max()
        self._loose = self._loose if arm.gap < width + _PADS else np.inf
        is_between = abs(along) < arm.gap / 2 and aside < reach + _PAD
        is_shut = _SQUEEZED * least < arm.gap < min(width + _PADS, self._loose - _LET_GO)
        if is_between and is_shut and closed_by > -_LET_GO / 10:
            lay, pose = pose, pose.copy()
            room = max(arm.gap - width, 0) / 2  # closing fingers bring it to their middle
            pose[:2, 3] -= (along - np.clip(along, -room, room)) * arm.closing[:2]
            self._grasp = _Grasp(np.linalg.inv(arm.hand) @ pose, lay, arm.gap)
        return pose

    def _support(self, pose: np.ndarray, others: Sequence["Track"]) -> float:
        """The height of what is under `pose`."""
        tops = [self.floor]
        for other in others:
            if other.pose is not None and other.pose[2, 3] < pose[2, 3]:
                own = moved(np.linalg.inv(other.pose), pose[:3, 3])
                if (np.abs(own) < other.finder.corners.max(axis=0))[:2].all():
                    tops.append(moved(other.pose, other.finder.corners)[:, 2].max())
        return max(tops)
