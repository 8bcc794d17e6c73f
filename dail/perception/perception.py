"""`Perception`: what a run stores of its cameras and objects; and `Sight`, which uses that."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from dail.controllers.storage import flatten, kinds_of, rebuild
from dail.core.arrays import Affine, picking
from dail.core.errors import InputError
from dail.core.observations import ObservationForm, Part
from dail.core.storage import load_arrays, save_arrays
from dail.geometry.chain import Chain
from dail.perception.arm_shape import ArmShape, Posture
from dail.perception.camera import Camera
from dail.perception.finder import Finder
from dail.perception.keys import SIGHT, Fault, object_keys
from dail.perception.landmarks import Landmarks
from dail.perception.marked import Marked
from dail.perception.painted import Painted
from dail.perception.tracking import Track
from dail.perception.view import View

log = logging.getLogger(__name__)

_FROZEN_AFTER = 10  # equal images, while the hand moves
_MOVING = 0.02  # metres
_MOVED_AFTER = 3  # frames; someone may be passing in front


@dataclass(frozen=True)
class Mounted:
    """A calibrated `camera`, whose images have the observation's `key`.

    Attributes:
        depth: The key of its depth images, if it has any.
        size: Its images' height and width.
        error: The metres by which it is expected to be off on the table.
    """

    key: str
    depth: str | None
    size: tuple[int, int]
    camera: Camera
    error: float
    landmarks: Landmarks


@dataclass(frozen=True)
class Thing:
    """An object, what messages call it, and the keys of the `cameras` that look for it."""

    name: str
    cameras: tuple[str, ...]
    finder: Finder


@dataclass(frozen=True, kw_only=True)
class Perception:
    """Turns an observation's images into object columns.

    Attributes:
        form: Of the observation's numbers, from which `channels` reads what the `arm` takes.
        floor: The table's height, in metres.
        as_read: From a place to where the joints' readings put the hand when it is there.
    """

    mounted: tuple[Mounted, ...]
    things: tuple[Thing, ...]
    arm: ArmShape
    form: ObservationForm
    channels: Affine
    floor: float
    as_read: Affine

    @classmethod
    def blind(cls, arm: ArmShape, floor: float) -> "Perception":
        """With no camera and no object yet, and for observations that are the arm's channels."""
        size = len(arm.zeros) + 1
        return cls(
            mounted=(),
            things=(),
            arm=arm,
            form=ObservationForm((Part((), (size,)),), np.arange(size)),
            channels=picking(range(size), size),
            floor=floor,
            as_read=picking(range(3), 3),
        )

    def read(self, observation: Mapping[str, Any]) -> np.ndarray:
        """What the `arm` takes."""
        return self.channels(self.form.to_state(observation)[None])[0]

    def views(self, images: Mapping[str, Any], arm: Posture) -> dict[str, View]:
        """Of each camera that has sent an image this time, by its key."""
        views = {each.key: _view(each, images, arm, self.arm.radius) for each in self.mounted}
        return {key: view for key, view in views.items() if view}

    def save(self, path: Path) -> None:
        """Store it, as controllers are stored."""
        arrays: dict[str, np.ndarray] = {}
        save_arrays(path, arrays, flatten(self, "perception", arrays))

    @classmethod
    def load(cls, path: Path) -> "Perception":
        """Undo `save`. No code in the file is run."""
        if not path.is_file():
            raise InputError(f"{path} is missing; restore it, or transfer into a new folder")
        arrays, tree = load_arrays(path)
        parts = Mounted, Camera, Landmarks, Thing, Painted, Marked, ArmShape, Chain
        try:
            return rebuild(
                tree, arrays.__getitem__, kinds_of(cls, *parts, ObservationForm, Part, Affine)
            )
        except (KeyError, TypeError) as error:
            raise InputError(f"{path} is not one that this dail knows; upgrade dail") from error


class Sight:
    """A `perception` with its memory of one episode.

    Attributes:
        problem: Why the last observation's objects must not be acted on, if they must not.
    """

    def __init__(self, perception: Perception) -> None:
        self.perception = perception
        self._poses = [np.eye(4)] * len(perception.things)
        self.reset()

    def reset(self) -> None:
        """Forget the last episode."""
        own = self.perception
        self.tracks = [Track(each.finder, own.floor) for each in own.things]
        self.problem: str | None = None
        self._watches = {each.key: _Watch(each) for each in own.mounted}

    def __call__(self, observation: Mapping[str, Any]) -> dict[str, np.ndarray]:
        """The `object_keys` of each object, and `SIGHT`."""
        channels = self.perception.read(observation)
        fault, problem = Fault.NONE, None
        if np.isfinite(channels).all():  # without the joints, a policy holds anyway
            fault, problem = self.update(observation, channels)
        if problem and problem != self.problem:
            log.warning("warning: %s", problem)
        self.problem = problem
        found = {SIGHT: np.array([float(fault)])}
        for index, track in enumerate(self.tracks):
            pose = self._poses[index] = self._poses[index] if track.pose is None else track.pose
            found |= dict(
                zip(
                    object_keys(index),
                    (self.perception.as_read(pose[:3, 3]), pose[:3, :3].ravel()),
                    strict=True,
                )
            )
        return found

    def update(self, images: Mapping[str, Any], channels: np.ndarray) -> tuple[Fault, str | None]:
        """Move the `tracks` on. Returns any fault, and its message."""
        own = self.perception
        views = own.views(images, own.arm.at(channels))
        faults = {
            key: watch.fault(views[key]) if key in views else Fault.COVERED
            for key, watch in self._watches.items()
        }
        problems = []
        for thing, track in zip(own.things, self.tracks, strict=True):
            if usable := [views[key] for key in thing.cameras if not faults[key]]:
                track.update(usable, [each for each in self.tracks if each is not track])
            fault = track.fault if usable else faults[thing.cameras[0]]
            if not fault and any(track.overlaps(each) for each in self.tracks):
                fault = track.fault = Fault.ALIKE
            if fault:
                problems.append((fault, fault.text(f"camera {thing.cameras[0]}", thing.name)))
        return max(problems, default=(Fault.NONE, None))


class _Watch:
    """One camera's health."""

    def __init__(self, mounted: Mounted) -> None:
        self._landmarks = mounted.landmarks
        self._moved = _MOVED_AFTER
        self._last = np.zeros(0), np.zeros(3)
        self._equal = 0

    def fault(self, view: View) -> Fault:
        fault = self._landmarks.fault(view)
        self._moved = self._moved + 1 if fault == Fault.MOVED else 0
        sample = view.image[::4, ::4].copy()
        self._equal = self._equal + 1 if np.array_equal(sample, self._last[0]) else 0
        self._last = self._last if self._equal else (sample, view.arm.middle)
        has_moved = np.linalg.norm(view.arm.middle - self._last[1]) > _MOVING
        if not fault and self._equal >= _FROZEN_AFTER and has_moved:
            return Fault.FROZEN
        return Fault.NONE if 0 < self._moved < _MOVED_AFTER else fault


def _view(mounted: Mounted, images: Mapping[str, Any], arm: Posture, radius: float) -> View | None:
    """None if the camera has sent no image this time."""
    for key in filter(None, (mounted.key, mounted.depth)):
        if key not in images:
            raise InputError(f"the observation has no {key}; give the policy its cameras' images")
        if images[key] is None:
            return None
    image = colour_image(images[mounted.key], mounted.key)
    if image.shape[:2] != mounted.size:
        raise InputError(
            f"{mounted.key} is {image.shape[1]} by {image.shape[0]} pixels, and was calibrated at "
            f"{mounted.size[1]} by {mounted.size[0]}; set the camera to that, or transfer again"
        )
    depth = depth_image(images[mounted.depth], image, mounted.depth) if mounted.depth else None
    return View(mounted.camera, image, depth, arm, radius, mounted.error)


def colour_image(value: Any, key: str) -> np.ndarray:
    """The `value` of an observation's `key`, which must be [H, W, 3] bytes."""
    image = np.asarray(value)
    if image.ndim != 3 or image.shape[2] != 3 or image.dtype != np.uint8:
        raise InputError(
            f"{key} holds {image.dtype} of shape {image.shape}; a `camera` must give height by "
            "width by 3 bytes (uint8)"
        )
    return np.ascontiguousarray(image)


def depth_image(value: Any, image: np.ndarray, key: str) -> np.ndarray:
    """The `value` of an observation's `key`, which must be [H, W] metres for this `image`."""
    depth = np.squeeze(np.asarray(value))
    if depth.shape != image.shape[:2] or depth.dtype.kind != "f":
        raise InputError(
            f"{key} holds {depth.dtype} of shape {depth.shape}; `depth` must be metres, as "
            "floating-point numbers, with one for each pixel of its camera"
        )
    return depth
