"""What was found, drawn over an image."""

from collections.abc import Sequence

import numpy as np

from dail.perception.arm_shape import moved
from dail.perception.colours import own_colours, read_picture
from dail.perception.learning import Sought
from dail.perception.marked import FAMILIES, detected
from dail.perception.opencv import cv
from dail.perception.painted import colour_cells
from dail.perception.tracking import Track
from dail.perception.view import View, Window

_ARM, _OBJECT = (0, 200, 255), (255, 0, 255)
_SMALLEST = 40  # pixels of area


def outlines_of(sought: Sought, image: np.ndarray) -> list[np.ndarray]:
    """[N, 2] pixels around each thing in an `image` that looks like the object."""
    if not sought.picture:
        return max((detected(image, each, sought.marker or 0) for each in FAMILIES), key=len)
    colours = own_colours(read_picture(sought.picture), [image], np.random.default_rng(0))
    found = _contours(cv.medianBlur(colours[colour_cells(image)], 3))
    areas = [cv.contourArea(each) for each in found]
    least = max(_SMALLEST, max(areas, default=0) / 4)
    return [each.reshape(-1, 2) for each, area in zip(found, areas, strict=True) if area > least]


def with_outlines(image: np.ndarray, objects: Sequence[Sequence[np.ndarray]]) -> np.ndarray:
    """A copy with the outlines of each of the `objects`, and its place in that list from 1."""
    image = image.copy()
    for number, outlines in enumerate(objects, 1):
        for each in outlines:
            cv.polylines(image, [each.round().astype(np.int32)], True, _OBJECT, 1, cv.LINE_AA)
            corner = (each.min(axis=0) - 3).astype(int).tolist()
            cv.putText(image, str(number), corner, cv.FONT_HERSHEY_SIMPLEX, 0.5, _OBJECT)
    return image


def with_models(view: View, tracks: Sequence[Track]) -> np.ndarray:
    """The image, with the arm and the objects where its calibrated camera expects them."""
    whole = Window(np.zeros(2, int), np.array(view.image.shape[1::-1]))
    image = cv.drawContours(view.image.copy(), _contours(view.arm_in(whole)), -1, _ARM)
    objects = [
        []
        if each.pose is None or each.fault
        else [view.camera.project(moved(each.pose, each.finder.corners))]
        for each in tracks
    ]
    return with_outlines(image, [[cv.convexHull(e.astype("f"))[:, 0] for e in o] for o in objects])


def _contours(mask: np.ndarray) -> list[np.ndarray]:
    return list(cv.findContours(mask, cv.RETR_EXTERNAL, cv.CHAIN_APPROX_SIMPLE)[0])
