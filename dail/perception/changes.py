"""What changed in an image as the arm moved, and where that puts the edges of the arm."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.spatial import KDTree

from dail.perception.arm_shape import Posture
from dail.perception.camera import Camera
from dail.perception.opencv import cv
from dail.perception.view import Window, edge_of, grown

_LEAST_CHANGE = 14.0  # of 255
_MOVED = 0.002  # metres
_SPOTS = 24  # on the parts that moved
_EDGE_POINTS = 90  # of each silhouette
_STEP = 0.5  # pixels, along an edge's normal
_SIDE = 4  # steps on either side of an edge


@dataclass(frozen=True)
class Edges:
    """[N, 3] `points` of the arm, each of which belongs at its [N, 2] pixel along its normal.

    Attributes:
        slopes: [N, 3, joints], how they move with each joint's zero.
        tried: How many points were looked for.
    """

    points: np.ndarray
    slopes: np.ndarray
    pixels: np.ndarray
    normals: np.ndarray
    tried: int

    @classmethod
    def joined(cls, parts: "list[Edges]") -> "Edges":
        """All in one."""
        *arrays, tried = zip(*(vars(each).values() for each in parts), strict=True)
        points, slopes, pixels, normals = map(np.concatenate, arrays)
        return cls(points, slopes, pixels, normals, sum(tried))

    def misses(self, camera: Camera, zeros: np.ndarray) -> np.ndarray:
        """[N] pixels by which `camera` sees each point outside its edge."""
        points = self.points + (self.slopes.reshape(-1, len(zeros)) @ zeros).reshape(-1, 3)
        return ((camera.project(points) - self.pixels) * self.normals).sum(axis=1)

    def shift(self, misses: np.ndarray, width: float) -> np.ndarray:
        """The [2] pixels by which all points are off, from [N] `misses` of about this `width`."""
        shift = np.zeros(2)
        for wider in (8, 4, 2, 1, 1):
            weighted = self.normals.T / (1 + ((misses - self.normals @ shift) / wider / width) ** 2)
            shift = np.linalg.solve(weighted @ self.normals + np.eye(2), weighted @ misses)
        return shift


@dataclass(frozen=True)
class Change:
    """The arm `before` and `after`, and the [H, W] `amount` by which each pixel changed.

    An amount of 1 is the least that is not noise.
    """

    before: Posture
    after: Posture
    amount: np.ndarray

    @classmethod
    def between(cls, images: list[np.ndarray], before: Posture, after: Posture) -> "Change":
        """Of two [H, W, 3] `images`, whatever the light or the exposure did meanwhile."""
        first, second = (cv.GaussianBlur(each.astype(np.float32), (3, 3), 0.6) for each in images)
        gain = np.median((first[::8, ::8] + 5) / (second[::8, ::8] + 5), axis=(0, 1))
        amount = np.abs(first - second * gain).max(axis=2)
        return cls(before, after, amount / max(_LEAST_CHANGE, 4 * float(np.median(amount[::4]))))

    @cached_property
    def travel(self) -> np.ndarray:
        """How far each piece moved, in metres."""
        return np.linalg.norm(self.after.centres - self.before.centres, axis=1)

    @cached_property
    def spots(self) -> np.ndarray:
        """[_SPOTS, 3] points of the pieces that moved most, before and after."""
        far = self.travel >= 0.5 * self.travel.max()
        points = np.vstack([self.before.centres[far], self.after.centres[far]])
        return points[np.linspace(0, len(points) - 1, _SPOTS).astype(int)]

    @cached_property
    def mask(self) -> np.ndarray:
        """[H, W] bytes, with 1 where something changed."""
        return cv.morphologyEx((self.amount > 1).astype(np.uint8), cv.MORPH_OPEN, np.ones((2, 2)))

    def edges(self, camera: Camera, zeros: np.ndarray, reach: float) -> Edges:
        """Where the change ends, within `reach` pixels of each edge that `camera` expects."""
        moves = self.travel > max(_MOVED, 0.05 * self.travel.max())
        arms = [(each.pieces[moves], each.slopes(moves)) for each in (self.before, self.after)]
        pixels = [camera.project(points + slopes @ zeros) for points, slopes in arms]
        window = Window.around(np.vstack(pixels).reshape(-1, 2), 6, self.amount)
        masks = [window.covered_by(each) for each in pixels]
        masks = [cv.morphologyEx(each, cv.MORPH_CLOSE, np.ones((3, 3))) for each in masks]
        depth = camera.depths(self.spots).mean()
        in_front = ~moves & (camera.depths(self.before.centres) < depth)
        still = window.covered_by(camera.project(self.before.pieces[in_front]))
        still[[0, -1]] = still[:, [0, -1]] = 1
        found = []
        for (points, slopes), seen, mask, other in zip(
            arms, pixels, masks, masks[::-1], strict=True
        ):
            edge = edge_of(mask)
            edge = edge[grown(other | still, 3)[edge[:, 1], edge[:, 0]] == 0]
            edge = edge[:: len(edge) // _EDGE_POINTS + 1]
            normals = _normals(mask, edge)
            seen = seen.reshape(-1, 2)
            nearest = KDTree(seen, balanced_tree=False).query(edge + window.low)[1]
            shift, is_clear = self._ends(edge + window.low, normals, reach)
            own = np.divmod(nearest[is_clear], points.shape[1])
            ends = seen[nearest] + shift * normals
            found.append(
                Edges(points[own], slopes[own], ends[is_clear], normals[is_clear], len(edge))
            )
        return Edges.joined(found)

    def _ends(
        self, pixels: np.ndarray, normals: np.ndarray, reach: float
    ) -> tuple[np.ndarray, np.ndarray]:
        """How far along its normal the change ends for each pixel, [N, 1]; and whether it does."""
        if not len(pixels):
            return np.zeros((0, 1)), np.zeros(0, bool)
        count = round(reach / _STEP)
        offsets = _STEP * np.arange(-count - _SIDE, count + _SIDE + 1)
        places = (pixels[:, None] + offsets[:, None] * normals[:, None]).astype(np.float32)
        profiles = cv.remap(self.amount, places, None, cv.INTER_LINEAR)
        sides = np.lib.stride_tricks.sliding_window_view(profiles, _SIDE, axis=1).mean(axis=2)
        inside, outside = sides[:, : -_SIDE - 1], sides[:, _SIDE + 1 :]
        offsets = offsets[_SIDE:-_SIDE]
        contrast = (inside - outside) / (inside + outside + 3)
        best = offsets[(contrast * (1 - 0.3 * (offsets / reach) ** 2)).argmax(axis=1), None]
        # The contrast peaks a little outside a blurred edge, and the slope right on it.
        slopes = np.maximum(
            profiles[:, _SIDE - 1 : -_SIDE - 1] - profiles[:, _SIDE + 1 : 1 - _SIDE], 0
        )
        weights = slopes**2 * (np.abs(offsets - best + _STEP) <= 1.5)
        shift = weights @ offsets / (weights.sum(axis=1) + 1e-9)
        return shift[:, None], (contrast.max(axis=1) > 0.2) & (np.abs(best[:, 0]) < reach)


def _normals(mask: np.ndarray, pixels: np.ndarray) -> np.ndarray:
    """[N, 2] unit vectors that point out of a `mask`, at [N, 2] `pixels` of its edge."""
    offsets = np.mgrid[-3:4, -3:4].reshape(2, -1).T
    x, y = np.moveaxis(pixels[:, None] + offsets + 3, 2, 0)
    weights = np.pad(mask, 3)[y, x] * np.exp(-np.square(offsets).sum(axis=1) / 6)
    normals = -weights @ offsets
    return normals / (np.linalg.norm(normals, axis=1, keepdims=True) + 1e-9)
