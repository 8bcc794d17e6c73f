"""The box, cylinder or ball that explains the outline of an object at rest on the table."""

from collections.abc import Sequence
from itertools import product

import numpy as np
from scipy.optimize import least_squares

from dail.core.errors import InputError
from dail.perception.arm_shape import moved
from dail.perception.camera import Camera
from dail.perception.finder import upright
from dail.perception.keys import Fault
from dail.perception.opencv import cv
from dail.perception.painted import Painted, coloured, outside, patches
from dail.perception.view import View, Window, edge_of, grown

_AROUND = np.exp(2j * np.pi * np.arange(20) / 20)
BOX = np.array(list(product((-1.0, 1.0), repeat=3)))
_CYLINDER = np.array([[each.real, each.imag, z] for each in _AROUND for z in (-1, 1)])
_BALL = np.array(
    [
        [*np.cos(up) * np.array([each.real, each.imag]), np.sin(up)]
        for each in _AROUND
        for up in np.linspace(-1.5, 1.5, 9)
    ]
)
_SMALLEST = 80  # pixels of area
_TRIES = 8
_ASPECT = 0.4  # how far the logarithm of the ratio of two sides is expected to be from 0
_FARTHEST = 0.75  # from the arm's hand, in the camera's own distances from it


def painted_object(
    colours: np.ndarray, views: Sequence[View], floor: float, name: str, camera: str
) -> Painted:
    """The object `name` with these `colours`, measured in the view that shows most of it.

    It may lie elsewhere in each of the `views`.
    """
    shown = [(*each, view) for view in views for each in patches(colours, view, floor)]
    shown = [each for each in shown if each[0] > _SMALLEST and _is_near(*each[1:], floor)]
    shown.sort(key=lambda each: -each[0] / _scale(each[1], each[2], floor) ** 2)
    for area, pixel, view in shown[:_TRIES]:
        window = Window.around(pixel[None], 2 * np.sqrt(area), view.image)
        arm = view.arm_in(window)
        _, labels, figures, _ = cv.connectedComponentsWithStats(
            coloured(colours, view, window, floor) & (1 - arm)
        )
        edge = edge_of((labels == 1 + figures[1:, cv.CC_STAT_AREA].argmax()).astype(np.uint8))
        hull = cv.convexHull(edge.astype(np.int32))
        is_own = np.array([cv.pointPolygonTest(hull, each, True) < 1.5 for each in edge.tolist()])
        is_own &= grown(arm, 3)[edge[:, 1], edge[:, 0]] == 0
        if is_own.mean() > 0.5:
            found = Painted(colours, *_solid(view.camera, edge[is_own] + window.low, floor))
            if found.search(view, floor):
                return found
    raise InputError(Fault.MISSING.text(camera, name))


def _scale(pixel: np.ndarray, view: View, floor: float) -> float:
    """Pixels in a metre, on the table there."""
    return view.pixels_in(1, view.camera.at_height(pixel[None], floor)[0])


def _is_near(pixel: np.ndarray, view: View, floor: float) -> bool:
    ends = np.array([view.camera.at_height(pixel[None], floor)[0], view.camera.position])
    there, camera = np.linalg.norm(ends - view.arm.middle, axis=1)
    return bool(there < _FARTHEST * camera)


def _solid(camera: Camera, edge: np.ndarray, floor: float) -> tuple[np.ndarray, float]:
    """The corners and the symmetry of the solid whose outline has these [N, 2] pixels."""
    middle = camera.at_height(edge.mean(axis=0)[None], floor)[0]
    half = 0.35 * np.ptp(edge, axis=0).max() * camera.depths(middle) / camera.focal
    middle = camera.at_height(edge.mean(axis=0)[None], floor + half)[0]

    def fitted(unit: np.ndarray, sides: list[int], yaw: float) -> tuple[float, np.ndarray, float]:
        """`sides` says which of three numbers gives each half side."""

        def residuals(values: np.ndarray) -> np.ndarray:
            logs = values[3:][sides]
            place = [*(middle[:2] + half * values[:2]), floor + half * np.exp(logs[2])]
            corners = moved(upright(np.array(place), values[2]), unit * half * np.exp(logs))
            own = outside(corners[None], camera, edge)[0]
            own = np.sign(own) * np.sqrt(np.log1p(own**2) * 60 / len(own))
            return np.r_[own, (logs - np.roll(logs, 1)) / _ASPECT, 1e-3 * values]

        fit = least_squares(residuals, [0, 0, yaw, 0, 0, 0], method="lm", max_nfev=60)
        return fit.cost, half * np.exp(fit.x[3:][sides]), fit.x[2]

    def first(fits: list) -> tuple:
        return min(fits, key=lambda each: each[0])

    cost, sizes, yaw = first([fitted(BOX, [0, 1, 2], each) for each in np.arange(4) * np.pi / 8])
    square = fitted(BOX, [0, 0, 2], yaw)
    solids = [(cost + 2, BOX * sizes, np.pi), (square[0] + 1, BOX * square[1], np.pi / 2)]
    for unit, sides in ((_CYLINDER, [0, 0, 2]), (_BALL, [0, 0, 0])):
        cost, sizes, _ = fitted(unit, sides, 0)
        solids.append((cost, unit * sizes, 0.0))
    return first(solids)[1:]
