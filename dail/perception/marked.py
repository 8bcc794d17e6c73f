"""Finding an object by a printed ArUco or AprilTag marker on it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import numpy as np

from dail.core.errors import InputError
from dail.perception.arm_shape import moved
from dail.perception.camera import Camera
from dail.perception.finder import Evidence, Sighting, adjusted, placed, upright
from dail.perception.keys import Fault
from dail.perception.opencv import cv
from dail.perception.view import View, Window, grown

FAMILIES = ("4X4_1000", "5X5_1000", "6X6_1000", "APRILTAG_36h11", "ARUCO_ORIGINAL")
_SQUARE = np.array([[-1, 1, 0], [1, 1, 0], [1, -1, 0], [-1, -1, 0]]) / 2  # in OpenCV's order
_CUBE = np.array(np.meshgrid(*[[-1.0, 1.0]] * 3)).reshape(3, -1).T
_FLAT = np.array([0.05, 0.05, 0, 0, 0, 1.0])  # the doubt of a pose on the table
_FREE = np.array([0.03, 0.03, 0.03, 0.7, 0.7, 0.7])
_CELL = 4  # pixels of a drawn pattern
_FITS = 1.2  # pixels
_THINNEST = 0.002  # metres from an object's centre to its top


@cache
def _detector(family: str) -> Any:
    settings = cv.aruco.DetectorParameters()
    settings.minMarkerDistanceRate = 0.05  # or the edge of a small object hides its marker
    markers = cv.aruco.getPredefinedDictionary(getattr(cv.aruco, f"DICT_{family}"))
    return cv.aruco.ArucoDetector(markers, settings)


def detected(image: np.ndarray, family: str, number: int) -> list[np.ndarray]:
    """The [4, 2] corners of each such marker in an `image`."""
    grey = cv.cvtColor(image, cv.COLOR_RGB2GRAY)
    corners, numbers, _ = _detector(family).detectMarkers(grey)
    found = zip(corners, np.ravel(numbers), strict=False)
    return [
        _aligned(grey, each.reshape(4, 2), family, number) for each, own in found if own == number
    ]


def _aligned(grey: np.ndarray, corners: np.ndarray, family: str, number: int) -> np.ndarray:
    """The `corners` with which the whole pattern fits best.

    Blur moves a detected corner inwards, and a small marker would seem far too distant.
    """
    markers = _detector(family).getDictionary()
    cells = markers.markerSize + 2
    pattern = cv.aruco.generateImageMarker(markers, number, cells * _CELL)
    rim = _CELL // 2
    pattern = cv.copyMakeBorder(pattern, *[3 * _CELL] * 4, cv.BORDER_CONSTANT, value=255)
    side = np.linalg.norm(corners - np.roll(corners, 1, axis=0), axis=1).mean()
    pattern = cv.GaussianBlur(pattern, (0, 0), 0.8 * cells * _CELL / side)
    cut = 3 * _CELL - rim
    square = ((_SQUARE[:, :2] * [1, -1] + 0.5) * cells * _CELL + rim - 0.5).astype(np.float32)
    window = Window.around(corners, side / 2, grey)
    warp = cv.getPerspectiveTransform(square, (corners - window.low).astype(np.float32))
    stop = cv.TERM_CRITERIA_COUNT | cv.TERM_CRITERIA_EPS, 10, 1e-4
    try:
        warp = cv.findTransformECC(
            pattern[cut:-cut, cut:-cut],
            window.of(grey),
            warp.astype(np.float32),
            cv.MOTION_HOMOGRAPHY,
            stop,
            None,
            1,
        )[1]
    except cv.error:  # it did not converge
        return corners.astype(float)
    return cv.perspectiveTransform(square[None], warp)[0] + window.low


@dataclass(frozen=True)
class Marked:
    """A `Finder` of an object that is taken for a cube, in any pose.

    Attributes:
        side: Of the marker's black square, in metres.
        marker: Its [4, 4] pose on the object.
    """

    family: str
    number: int
    side: float
    marker: np.ndarray
    corners: np.ndarray

    @classmethod
    def measured(
        cls, number: int, side: float, views: Sequence[View], floor: float, camera: str
    ) -> "Marked":
        """From `views` in which it rests on the table, with the marker on its top or on a side."""
        seen = {
            family: [(v.camera, each) for v in views for each in detected(v.image, family, number)]
            for family in FAMILIES
        }
        family = max(seen, key=lambda each: len(seen[each]))
        if not seen[family]:
            raise InputError(Fault.MISSING.text(camera, f"marker {number}"))
        poses = np.array([_marker_pose(*each, side) for each in seen[family]])
        is_on_top = np.median(poses[:, 2, 2]) > 0.7
        half = (np.median(poses[:, 2, 3]) - floor) / (2 if is_on_top else 1)
        if not -side / 2 < half < 4 * side:
            raise InputError(
                f"marker {number} seems to be {np.median(poses[:, 2, 3]) - floor:.2f} m above the "
                "table; give the side of its black square in metres as `size`, and check "
                "limits.floor"
            )
        half = max(half, _THINNEST)
        marker = np.eye(4)
        if not is_on_top:  # then the object's z is the marker's axis that points up
            up = np.median(poses[:, 2, :2], axis=0)
            up = np.append(np.sign(up) * (np.abs(up) == np.abs(up).max()), 0)
            marker[:3, :3] = np.array([[0, 0, 1], np.cross(up, [0, 0, 1]), up])
        marker[:3, 3] = half * marker[:3, 2]
        return cls(family, number, side, marker, _CUBE * [*[max(half, side / 2)] * 2, half])

    def search(self, view: View, floor: float) -> list[np.ndarray]:
        """See `Finder`."""
        poses = []
        for pixels in detected(view.image, self.family, self.number):
            misses = partial(self._misses, [(view.camera, pixels)])
            free = _marker_pose(view.camera, pixels, self.side) @ np.linalg.inv(self.marker)
            yaw = np.arctan2(free[1, 0] - free[0, 1], free[0, 0] + free[1, 1])
            flat = upright(np.append(free[:2, 3], floor + self.corners[:, 2].max()), yaw)
            flat, left = adjusted(flat, misses, _FLAT)
            poses.append(flat if np.abs(left).mean() < _FITS else free)
        return poses

    def follow(self, views: Sequence[View], pose: np.ndarray, doubt: np.ndarray) -> Sighting:
        """See `Finder`. It leaves the `doubt` for a pose that does not fit within that."""
        found = []
        is_hidden = False
        for view in views:
            square = moved(pose @ self.marker, self.side * _SQUARE)
            pixels = view.camera.project(square)
            size = np.ptp(pixels, axis=0).max()
            window = Window.around(pixels, 1.5 * size, view.image)
            near = detected(window.of(view.image), self.family, self.number)
            found += [(view.camera, each + window.low) for each in near[:1]]
            if not near:
                arm = view.arm_in(window, view.camera.depths(square).max() + view.radius)
                is_hidden |= (arm & grown(window.covered_by(pixels[None]), size / 3)).any()
        if not found:
            return Sighting(pose, Evidence.HIDDEN if is_hidden else Evidence.ABSENT)
        misses = partial(self._misses, found)
        new, left = adjusted(pose, misses, doubt)
        if np.abs(left).mean() < _FITS:
            return Sighting(new, Evidence.SEEN, 1.0)
        return Sighting(adjusted(pose, misses, _FREE)[0], Evidence.SEEN)

    def _misses(self, found: list[tuple[Camera, np.ndarray]], poses: np.ndarray) -> np.ndarray:
        square = placed(self.side * _SQUARE, poses @ self.marker)
        return np.hstack([(c.project(square) - pixels).reshape(-1, 8) for c, pixels in found])


def _marker_pose(camera: Camera, pixels: np.ndarray, side: float) -> np.ndarray:
    """The [4, 4] pose of a marker whose corners are at [4, 2] `pixels`."""
    flat = np.ascontiguousarray((camera.rays(pixels) @ camera.rotation.T)[:, :2])
    turn, shift = cv.solvePnP(side * _SQUARE, flat, np.eye(3), None, flags=cv.SOLVEPNP_SQPNP)[1:]
    pose = np.eye(4)
    pose[:3, :3] = camera.rotation.T @ cv.Rodrigues(turn)[0]
    pose[:3, 3] = camera.position + shift.ravel() @ camera.rotation
    return pose
