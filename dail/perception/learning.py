"""From images of an arm in known poses, to calibrated cameras and the objects that they find."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from dail.core.arrays import Affine
from dail.core.errors import InputError
from dail.perception.calibration import calibrate
from dail.perception.changes import Change
from dail.perception.colours import own_colours, read_picture
from dail.perception.finder import Finder
from dail.perception.keys import Fault
from dail.perception.landmarks import Landmarks, is_blank
from dail.perception.marked import Marked
from dail.perception.perception import Mounted, Perception, Thing, colour_image
from dail.perception.solids import painted_object
from dail.perception.view import View

_SHORT = 0.02  # metres of motion, which show nothing of how an error changes with the place
_MOST_VIEWS = 12  # in which an object is measured


class Moment(NamedTuple):
    """The `images` of every camera by their keys, and the arm's `channels`: see `ArmShape.at`."""

    images: Mapping[str, Any]
    channels: np.ndarray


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


def with_cameras(
    own: Perception,
    pairs: Sequence[tuple[Moment, Moment]],
    sought: Sequence[Sought],
    rng: np.random.Generator,
) -> Perception:
    """With each camera calibrated from `pairs` of moments between which little but the arm moved.

    The first moment has the arm at home. The first camera also finds the joints' true zeros.
    """
    arm = own.arm
    mounted: list[Mounted] = []
    for key, depth in depth_keys(sought).items():
        changes = [
            Change.between(
                [colour_image(e.images[key], key) for e in pair],
                *(arm.at(e.channels) for e in pair),
            )
            for pair in pairs
        ]
        try:
            camera, zeros, error = calibrate(changes, own.floor, not mounted, rng)
        except InputError as refusal:
            raise InputError(f"camera {key} {refusal}") from None
        arm = replace(arm, zeros=arm.zeros + zeros)
        image = colour_image(pairs[0][0].images[key], key)
        view = View(camera, image, None, arm.at(pairs[0][0].channels), arm.radius)
        landmarks = Landmarks.of(view, own.floor, arm.chain.lever(arm.chain.rest))
        mounted.append(Mounted(key, depth, image.shape[:2], camera, error, landmarks))
    true, read = (
        np.array([e.at(pair[0].channels).middle for pair in pairs]) for e in (arm, own.arm)
    )
    centred = true - true.mean(axis=0)
    slopes = np.linalg.solve(
        centred.T @ centred + _SHORT**2 * len(true) * np.eye(3), centred.T @ (read - true)
    )
    as_read = Affine(np.eye(3) + slopes, (read - true - true @ slopes).mean(axis=0))
    return replace(own, arm=arm, mounted=tuple(mounted), as_read=as_read)


def with_things(
    own: Perception, moments: Sequence[Moment], sought: Sequence[Sought], rng: np.random.Generator
) -> Perception:
    """With each object's looks and size, from `moments` in which it rests on the table."""
    moments = moments[:: len(moments) // _MOST_VIEWS + 1]
    seen = [own.views(each.images, own.arm.at(each.channels)) for each in moments]
    things = []
    for each in sought:
        views = [views[key] for key in each.cameras for views in seen if key in views]
        camera = f"camera {each.cameras[0]}"
        finder: Finder
        if each.picture:
            colours = own_colours(read_picture(each.picture), [v.image for v in views], rng)
            finder = painted_object(colours, views, own.floor, each.name, camera)
        else:
            finder = Marked.measured(each.marker or 0, each.size or 0, views, own.floor, camera)
        things.append(Thing(each.name, tuple(each.cameras), finder))
    return replace(own, things=tuple(things))
