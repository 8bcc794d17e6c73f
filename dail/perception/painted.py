"""Finding an object by its colours, and placing it by fitting its outline."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from dail.perception.arm_shape import moved
from dail.perception.camera import Camera
from dail.perception.finder import Evidence, Sighting, adjusted, placed, upright
from dail.perception.opencv import cv
from dail.perception.view import View, Window, edge_of, grown

LEVELS = 32  # of red, of green and of blue
ON_THE_TABLE = np.array([0.02, 0.02, 0, 0, 0, 0.4])  # the doubt of a pose that was searched for
_EDGE_POINTS = 60
_FEWEST = 10  # pixels of an outline
_ARM_MARGIN = 0.003  # metres by which the arm may be off
_AREAS = (0.2, 1.8)  # of a patch, against that of the object there
_GLIMPSE, _IN_SIGHT = 0.01, 0.3  # of an object
_MOST_PATCHES = 4
_FILLED = 0.4  # of what should be in sight of an object must have its colours


def colour_cells(colours: np.ndarray) -> np.ndarray:
    """One index below LEVELS³ for each of [..., 3] bytes."""
    levels = (colours // (256 // LEVELS)).astype(np.uint16)
    return (levels[..., 0] * LEVELS + levels[..., 1]) * LEVELS + levels[..., 2]


def outside(corners: np.ndarray, camera: Camera, pixels: np.ndarray) -> np.ndarray:
    """[solids, N]: how far [N, 2] `pixels` are outside the images of nearly equal convex solids.

    `corners` are [solids, K, 3].
    """
    seen = camera.project(corners)
    seen = seen[:, cv.convexHull(seen[0].astype(np.float32), returnPoints=False).ravel()]
    sides = np.roll(seen, -1, axis=1) - seen
    normals = sides[..., ::-1] * [1, -1] / (np.linalg.norm(sides, axis=2, keepdims=True) + 1e-9)
    beyond = normals @ pixels.T - (normals * seen).sum(axis=2, keepdims=True)
    return beyond.max(axis=1) + 0.5  # an outermost pixel's centre is half a pixel inside


@dataclass(frozen=True)
class Painted:
    """A `Finder` of an upright object.

    Attributes:
        colours: For each of the `colour_cells`, 1 if the object has it.
        corners: See `Finder`.
        symmetry: The least turn about the vertical, in radians, after which it looks the same; 0
            if it is round.
    """

    colours: np.ndarray
    corners: np.ndarray
    symmetry: float

    def search(self, view: View, floor: float) -> list[np.ndarray]:
        """See `Finder`. The best comes first."""
        half = self.corners[:, 2].max()
        found: list[tuple[float, np.ndarray]] = []
        for area, pixel in patches(self.colours, view, floor):
            pose = upright(view.camera.at_height(pixel[None], floor + half)[0], 0)
            outline = view.camera.project(moved(pose, self.corners)).astype(np.float32)
            share = area / (cv.contourArea(cv.convexHull(outline)) + 1e-9)
            if not _AREAS[0] < share < _AREAS[1] or (edge := self._look(view, pose)[0]) is None:
                continue
            yaws = self.symmetry * np.array([0, 1, -1]) / 3 if self.symmetry else [0]
            misses = partial(self._misses, [(view.camera, edge)])
            fits = [adjusted(upright(pose[:3, 3], y), misses, self._of(ON_THE_TABLE)) for y in yaws]
            pose = min(fits, key=lambda fit: np.abs(fit[1]).clip(0, 3).mean())[0]
            _, expected, filled = self._look(view, pose)
            is_new = all(np.linalg.norm((pose - each)[:2, 3]) > half for _, each in found)
            if filled > _FILLED * expected and is_new:
                found.append((filled / expected, self._least_turned(pose)))
        found.sort(key=lambda each: -each[0])
        return [pose for share, pose in found if share > 0.75 * found[0][0]]

    def follow(self, views: Sequence[View], pose: np.ndarray, doubt: np.ndarray) -> Sighting:
        """See `Finder`."""
        looks = [self._look(each, pose) for each in views]
        edges = [(v.camera, e) for v, (e, *_) in zip(views, looks, strict=True) if e is not None]
        new = adjusted(pose, partial(self._misses, edges), self._of(doubt))[0] if edges else pose
        if not np.array_equal(new, pose):
            looks = [self._look(each, new) for each in views]
        share = max(filled / (expected + _GLIMPSE) for _, expected, filled in looks)
        if edges and share > _FILLED:
            return Sighting(new, Evidence.SEEN, share)
        is_hidden = max(expected for _, expected, _ in looks) < _IN_SIGHT
        return Sighting(pose, Evidence.HIDDEN if is_hidden else Evidence.ABSENT)

    def _of(self, doubt: np.ndarray) -> np.ndarray:
        return doubt * [1, 1, 1, 0, 0, self.symmetry > 0]

    def _least_turned(self, pose: np.ndarray) -> np.ndarray:
        yaw = np.arctan2(pose[1, 0], pose[0, 0])
        turns = round(yaw / self.symmetry) if self.symmetry else 0
        return upright(pose[:3, 3], yaw - turns * self.symmetry)

    def _misses(self, edges: list[tuple[Camera, np.ndarray]], poses: np.ndarray) -> np.ndarray:
        return np.hstack([outside(placed(self.corners, poses), *each) for each in edges])

    def _look(self, view: View, pose: np.ndarray) -> tuple[np.ndarray | None, float, float]:
        """The [N, 2] pixels of the outline near `pose` that the arm does not touch, if any.

        Then the share of the object that the arm would leave in sight there, and the share that
        is in sight and has its colours.
        """
        corners = moved(pose, self.corners)
        pixels = view.camera.project(corners)
        size = np.ptp(pixels, axis=0).max()
        window = Window.around(pixels, 0.6 * size, view.image)
        arm = view.arm_in(window, view.camera.depths(corners).max() + view.radius / 2)
        margin = 1 + view.pixels_in(_ARM_MARGIN + view.slop, pose[:3, 3])
        is_clear = 1 - grown(arm, margin)
        own = coloured(self.colours, view, window, corners[:, 2].min()) & (1 - arm)
        solid = window.covered_by(pixels[None])
        whole = cv.contourArea(cv.convexHull(pixels.astype(np.float32))) + 1
        shares = (solid & is_clear).sum() / whole, (solid & is_clear & own).sum() / whole
        count, labels = cv.connectedComponents(own)
        touches = np.bincount(labels[grown(solid, size / 8) & is_clear > 0], minlength=count) > 4
        touches[0] = False
        edge = edge_of(touches[labels].astype(np.uint8))
        is_clear[[0, -1]] = is_clear[:, [0, -1]] = 0
        edge = edge[is_clear[edge[:, 1], edge[:, 0]] > 0]
        edge = edge[:: len(edge) // _EDGE_POINTS + 1] + window.low
        return edge if len(edge) >= _FEWEST else None, *shares


def coloured(colours: np.ndarray, view: View, window: Window, floor: float) -> np.ndarray:
    """A mask of what has these `colours` in a `window`, and is not seen to lie on the `floor`."""
    own = colours[colour_cells(window.of(view.image))] & view.is_raised(window, floor)
    return cv.medianBlur(own, 3)


def patches(colours: np.ndarray, view: View, floor: float) -> list[tuple[float, np.ndarray]]:
    """The area and the [2] middle of the largest patches with these `colours`, besides the arm."""
    whole = Window(np.zeros(2, int), np.array(view.image.shape[1::-1]))
    own = colours[colour_cells(view.image[::2, ::2])]
    if view.depth is not None:
        own &= view.is_raised(whole, floor)[::2, ::2]
    own = cv.medianBlur(own, 3)
    if own.any():
        x, y, width, height = 2 * np.array(cv.boundingRect(own))
        window = Window(np.array([x, y]), np.minimum([x + width, y + height], whole.high))
        own[y // 2 :, x // 2 :][: height // 2, : width // 2] &= 1 - view.arm_in(window)[::2, ::2]
    _, _, figures, middles = cv.connectedComponentsWithStats(own)
    largest = 1 + np.argsort(-figures[1:, cv.CC_STAT_AREA])[:_MOST_PATCHES]
    return [(4.0 * figures[each, cv.CC_STAT_AREA], 2 * middles[each]) for each in largest]
