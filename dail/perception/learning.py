"""From images of an arm in known poses, to calibrated cameras and the objects that they find."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from dail.core.errors import InputError
from dail.perception.arm_shape import ArmShape, Posture
from dail.perception.calibration import calibrate
from dail.perception.changes import Change
from dail.perception.colours import own_colours, read_picture
from dail.perception.finder import Finder
from dail.perception.keys import Fault
from dail.perception.landmarks import Landmarks, is_blank
from dail.perception.marked import Marked
from dail.perception.perception import Mounted, Thing, colour_image, view_of
from dail.perception.solids import painted_object
from dail.perception.view import View

_MOST_VIEWS = 12  # in which an object is measured


class Moment(NamedTuple):
    """The `images` of every camera by their keys, and the `arm` as it was then."""

    images: Mapping[str, Any]
    arm: Posture


@dataclass(frozen=True)
class Sought:
    """An object as a scenario names it: by a `picture`, or by a `marker` of this `size` in metres.

    `depths` has the key of each of its `cameras`' depth images, or nothing.
    """

    cameras: Sequence[str]
    depths: Sequence[str]
    picture: Path | None
    marker: int | None
    size: float | None

    @property
    def name(self) -> str:
        """What messages call it."""
        return f"the object in {self.picture.name}" if self.picture else f"marker {self.marker}"


def depth_keys(sought: Sequence[Sought]) -> dict[str, str | None]:
    """The key of each camera's depth images, if any, by that of its colour images."""
    keys: dict[str, str | None] = dict.fromkeys(key for each in sought for key in each.cameras)
    return keys | {k: d for each in sought for k, d in zip(each.cameras, each.depths, strict=False)}


def check_images(images: Mapping[str, Any], sought: Sequence[Sought]) -> None:
    """Refuse cameras that show nothing."""
    for key in depth_keys(sought):
        if images[key] is None or is_blank(colour_image(images[key], key)):
            raise InputError(Fault.COVERED.text(f"camera {key}"))


def mounted_cameras(
    pairs: Sequence[tuple[Moment, Moment]],
    sought: Sequence[Sought],
    floor: float,
    arm: ArmShape,
    rng: np.random.Generator,
) -> tuple[Mounted, ...]:
    """Each camera, calibrated from `pairs` of moments between which little but the arm moved."""
    found = []
    for key, depth in depth_keys(sought).items():
        changes = [
            Change.between(
                [colour_image(each.images[key], key) for each in pair], pair[0].arm, pair[1].arm
            )
            for pair in pairs
        ]
        try:
            camera, error = calibrate(changes, floor, rng)
        except InputError as error:
            raise InputError(f"camera {key} {error}") from None
        last = pairs[0][0]
        image = colour_image(last.images[key], key)
        landmarks = Landmarks.of(
            View(camera, image, None, last.arm, arm.radius), floor, arm.chain.lever(arm.chain.rest)
        )
        found.append(Mounted(key, depth, image.shape[:2], camera, error, landmarks))
    return tuple(found)


def measured_things(
    moments: Sequence[Moment],
    sought: Sequence[Sought],
    mounted: Sequence[Mounted],
    floor: float,
    arm: ArmShape,
    rng: np.random.Generator,
) -> tuple[Thing, ...]:
    """Each object's looks and size, from `moments` in which it rests on the table."""
    moments = moments[:: len(moments) // _MOST_VIEWS + 1]
    things = []
    for each in sought:
        own = [camera for camera in mounted if camera.key in each.cameras]
        views = [v for c in own for m in moments if (v := view_of(c, m.images, m.arm, arm.radius))]
        camera = f"camera {each.cameras[0]}"
        finder: Finder
        if each.picture:
            colours = own_colours(read_picture(each.picture), [v.image for v in views], rng)
            finder = painted_object(colours, views, floor, each.name, camera)
        else:
            finder = Marked.measured(each.marker or 0, each.size or 0, views, floor, camera)
        things.append(Thing(each.name, tuple(each.cameras), finder))
    return tuple(things)
