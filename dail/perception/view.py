"""One camera's image, with what is known to be in it."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from dail.perception.arm_shape import Posture
from dail.perception.camera import Camera
from dail.perception.opencv import cv

_SUBPIXEL = 4  # bits
_FOOT = 0.004  # metres


class Window(NamedTuple):
    """A rectangle of an image, between its [2] `low` and `high` corners in pixels."""

    low: np.ndarray
    high: np.ndarray

    @classmethod
    def around(cls, pixels: np.ndarray, margin: float, image: np.ndarray) -> "Window":
        """Around [N, 2] `pixels`. It lies in the `image`, and is never empty."""
        size = np.array(image.shape[1::-1])
        low = (pixels.min(axis=0) - margin).clip(0, size - 2).astype(int)
        return cls(low, (pixels.max(axis=0) + margin + 1).clip(low + 2, size).astype(int))

    def of(self, image: np.ndarray) -> np.ndarray:
        """That part of the `image`."""
        return image[self.low[1] : self.high[1], self.low[0] : self.high[0]]

    def covered_by(self, clouds: np.ndarray) -> np.ndarray:
        """A mask of bytes, with 1 inside the convex hull of any of [N, K, 2] `clouds` of pixels."""
        mask = np.zeros((self.high - self.low)[::-1], np.uint8)
        for cloud in ((clouds - self.low) * 2**_SUBPIXEL).astype(np.int32):
            cv.fillConvexPoly(mask, cv.convexHull(cloud), 1, cv.LINE_8, _SUBPIXEL)
        return mask


@dataclass(frozen=True)
class View:
    """An [H, W, 3] `image` of bytes, any [H, W] `depth` in metres, and the `arm` at that moment.

    `radius` is that of the arm's largest piece, and `slop` how far the arm may be from where its
    joints say, both in metres.
    """

    camera: Camera
    image: np.ndarray
    depth: np.ndarray | None
    arm: Posture
    radius: float
    slop: float = 0.0

    @cached_property
    def discs(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Around each piece of the arm: the [pieces, 2] pixel, the radius there, and the depth."""
        depths = self.camera.depths(self.arm.centres)
        sizes = self.camera.focal * self.radius / depths
        return self.camera.project(self.arm.centres), sizes, depths

    def arm_in(self, window: Window, nearer_than: float = np.inf) -> np.ndarray:
        """A mask of the pieces of the arm that are nearer than so many metres."""
        pixels, sizes, depths = self.discs
        outside = np.maximum(window.low - pixels, pixels - window.high).max(axis=1)
        chosen = (outside < sizes) & (depths < nearer_than)
        return window.covered_by(self.camera.project(self.arm.pieces[chosen]))

    def is_raised(self, window: Window, height: float) -> np.ndarray:
        """A mask with 0 where the `depth` shows a level surface at this `height`."""
        if self.depth is None:
            return np.ones(window.of(self.image).shape[:2], np.uint8)
        depth = window.of(self.depth)
        corners = np.array([[x, y] for y in (0, 1) for x in (0, 1)]) * (window.high - window.low)
        rises = self.camera.rays(window.low + corners)[:, 2].reshape(2, 2)
        across, down = (np.linspace([1, 0], [0, 1], size) for size in depth.shape[::-1])
        heights = self.camera.position[2] + depth * (down @ rises @ across.T)
        is_raised = ~((depth > 0) & (heights < height + _FOOT))
        foot = self.pixels_in(_FOOT, self.arm.middle)  # of an object, which is as low as its table
        return grown(cv.medianBlur(is_raised.astype(np.uint8), 3), foot)

    def pixels_in(self, metres: float, point: np.ndarray) -> float:
        """How long that many `metres` look at a [3] `point`."""
        return float(self.camera.focal * metres / self.camera.depths(point))


def grown(mask: np.ndarray, pixels: float) -> np.ndarray:
    """A `mask` of bytes, wider by so many `pixels` all round."""
    side = 2 * round(pixels) + 1
    return cv.dilate(mask, np.ones((side, side), np.uint8))


def edge_of(mask: np.ndarray) -> np.ndarray:
    """The [N, 2] outermost pixels of each patch of a `mask`."""
    contours = cv.findContours(mask, cv.RETR_EXTERNAL, cv.CHAIN_APPROX_NONE)[0]
    return np.concatenate([np.zeros((0, 2), int), *(each.reshape(-1, 2) for each in contours)])
