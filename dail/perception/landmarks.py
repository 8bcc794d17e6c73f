"""Noticing that a camera is covered or has moved, by edges in its image that should stay put."""

from dataclasses import dataclass

import numpy as np

from dail.perception.keys import Fault
from dail.perception.opencv import cv
from dail.perception.view import View

_WIDTH = 320  # pixels; all lengths here are those of an image this wide
_CELL = 8  # each has one landmark at most
_FAINTEST = 0.025  # the change in the logarithm of the brightness, in a pixel
_FEWEST, _MOST = 20, 200
_REACH = 6  # the farthest shift that is tried
_SHIFTS = np.stack(np.meshgrid(*[np.arange(-_REACH, _REACH + 1)] * 2), axis=2).reshape(-1, 2)
_BETTER = 1.2  # times as well as with no shift
_LEAST_THERE = 0.15  # of the edges; the others may be shadows, or things that a person has moved
_WORKED_IN = 0.9  # of the way from the hand to the arm's base
_BLANK = 4.0  # of 255: an image with less deviation shows nothing


@dataclass(frozen=True)
class Landmarks:
    """[N, 2] `pixels` on edges, and the [N, 2] `slopes` of the brightness there.

    Attributes:
        are_fixed: Whether they lie away from where the arm works and things are moved.
    """

    pixels: np.ndarray
    slopes: np.ndarray
    are_fixed: bool

    @classmethod
    def of(cls, view: View, floor: float, reach: float) -> "Landmarks":
        """From a `view` of an arm at home, with its hand `reach` metres from its base."""
        slopes = _slopes(_grey(view.image))
        strength = np.linalg.norm(slopes, axis=2)
        strength[: _REACH + 1] = strength[-_REACH - 1 :] = 0
        strength[:, : _REACH + 1] = strength[:, -_REACH - 1 :] = 0
        pixels = np.argwhere(strength > _FAINTEST)
        pixels = pixels[np.argsort(-strength[*pixels.T])][:, ::-1]
        pixels = pixels[np.unique(pixels // _CELL, axis=0, return_index=True)[1]]
        pixels = pixels[_is_clear(pixels, view)]
        places = view.camera.at_height(pixels * view.image.shape[1] / _WIDTH, floor)
        is_away = np.linalg.norm((places - view.arm.middle)[:, :2], axis=1) > _WORKED_IN * reach
        are_fixed = bool(is_away.sum() >= 2 * _FEWEST)
        pixels = pixels[is_away] if are_fixed else pixels
        pixels = pixels[:: len(pixels) // _MOST + 1]
        return cls(pixels, slopes[pixels[:, 1], pixels[:, 0]], are_fixed)

    def fault(self, view: View) -> Fault:
        """What is wrong with the camera of a later `view`, if anything."""
        grey = _grey(view.image)
        if is_blank(grey):
            return Fault.COVERED
        is_clear = _is_clear(self.pixels, view)
        if is_clear.sum() < _FEWEST:
            return Fault.NONE
        was = self.slopes[is_clear] @ [1, 1j]
        places = (self.pixels[is_clear] + _SHIFTS[:, None]) @ [1, _WIDTH]
        now = _slopes(grey).view(np.complex64).ravel()[places]
        shares = (now / was.astype(np.complex64)).real.clip(0, 1.5).mean(axis=1)
        still = shares[len(shares) // 2]
        is_shifted = shares.max() > _BETTER * max(still, 2 * _LEAST_THERE)
        is_gone = self.are_fixed and still < _LEAST_THERE
        return Fault.MOVED if is_shifted or is_gone else Fault.NONE


def is_blank(image: np.ndarray) -> bool:
    """Whether an `image` has nothing in it but noise."""
    small = cv.resize(image, (32, 24), interpolation=cv.INTER_AREA)
    return bool(small.std(axis=(0, 1)).max() < _BLANK)


def _grey(image: np.ndarray) -> np.ndarray:
    size = _WIDTH, round(_WIDTH * image.shape[0] / image.shape[1])
    return cv.resize(cv.cvtColor(image, cv.COLOR_RGB2GRAY), size, interpolation=cv.INTER_AREA)


def _slopes(grey: np.ndarray) -> np.ndarray:
    """[H, W, 2], of the brightness's logarithm, which other light does not change."""
    logs = cv.log(grey.astype(np.float32) + 20)
    return cv.merge([cv.Sobel(logs, cv.CV_32F, x, 1 - x, scale=1 / 8) for x in (1, 0)])


def _is_clear(pixels: np.ndarray, view: View) -> np.ndarray:
    """Flags of those that no moving part of the arm is near."""
    scale = _WIDTH / view.image.shape[1]
    centres, sizes, _ = view.discs
    away = np.abs((pixels @ [1, 1j])[:, None] - scale * (centres @ [1, 1j]))
    return (away > 0.7 * scale * sizes + 3)[:, view.arm.links > 0].all(axis=1)
