"""A camera's pose and lens, from what changes in its images as a known arm moves.

The best first guesses are refined as an edge-based tracker does it (Harris, RAPiD, 1990).
"""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from dail.core.errors import InputError
from dail.perception.camera import Camera
from dail.perception.changes import Change, Edges
from dail.perception.guessing import guesses
from dail.perception.opencv import cv

FEWEST_CHANGES = 8
_FEWEST_PIXELS = 30  # that changed
_REFINED = 3  # guesses
# How far a webcam is from the guess: its focal length's logarithm, its centre in image widths, its
# distortion, and pixels by which all edges are found too far out.
_DOUBT = np.array([0.5, 0.008, 0.008, 0.08, 0.5])
_ZEROS = 0.025  # radians, the same for a joint's zero
_REACHES = (12, 8, 6, 4, 3, 3)  # pixels of an image that is 640 wide
_ROUNDS, _NUDGE, _DAMPING = 6, 1e-5, 1e-7
_TOGETHER = 30  # edge points of a pose that err as one
_LEAST_FOUND = 0.25  # of the edges
_WORST_ERROR = 0.02  # metres


class Calibration(NamedTuple):
    """A `camera`, the [joints] radians by which the arm's `zeros` are off, and the `error` in
    metres that they are expected to leave on the table.
    """

    camera: Camera
    zeros: np.ndarray
    error: float


def calibrate(
    changes: Sequence[Change], floor: float, finds_zeros: bool, rng: np.random.Generator
) -> Calibration:
    """Of one fixed camera above a table whose height is `floor`."""
    changes = [each for each in changes if each.mask.sum() > _FEWEST_PIXELS]
    if len(changes) < FEWEST_CHANGES:
        raise InputError(
            f"saw the arm move only {len(changes)} times; turn it so that it sees the hand and "
            "the table below that"
        )
    fit = _Fit(changes, _ZEROS if finds_zeros else 1e-6)
    first = np.pad(guesses(changes, floor, rng)[:_REFINED], [(0, 0), (0, 4 + fit.joints)])
    refined = [fit.refined(each, _REACHES[:3], changes[::2]) for each in first]
    best = max(refined, key=lambda each: fit.judged(each)[0])
    best = fit.refined(best, _REACHES[1:2], changes)
    # An arm with backlash or wrong zeros is a few pixels off in each pose, however good the fit.
    fit.slop = fit.judged(best)[1]
    reaches = np.maximum(_REACHES[2:], 3 * fit.slop).clip(0, _REACHES[0])
    best = fit.refined(best, reaches.tolist(), changes)
    share, slop = fit.judged(best)
    slop *= fit.scale * fit.camera(best).depths(fit.spots).mean() / fit.camera(best).focal
    error = float(np.hypot(fit.error(best, reaches[-1], floor, rng), slop))
    if share < _LEAST_FOUND or not error < _WORST_ERROR:
        raise InputError(
            "cannot be calibrated, since what moves in its images does not fit the arm's `model`; "
            "it must stand still, see the fingers against a still background, and not mirror them"
        )
    return Calibration(fit.camera(best), best[11:], error)


class _Fit:
    """Parameters are a rotation vector, a translation, the five of `_DOUBT`, and the zeros."""

    def __init__(self, changes: Sequence[Change], zeros: float) -> None:
        self.changes = changes
        self.joints = len(changes[0].before.twists)
        self.zeros = zeros
        self.slop = 2.0  # pixels by which all edges of a pose are off together, until that is known
        self.size = np.array(changes[0].amount.shape[::-1])
        self.scale = self.size.max() / 640
        self.spots = np.array([each.spots for each in changes])

    def camera(self, values: np.ndarray) -> Camera:
        rotation = cv.Rodrigues(values[:3])[0]
        width = self.size.max()
        focal = float(width * np.exp(values[6]))
        centre = (self.size - 1) / 2 + width * values[7:9]
        return Camera(rotation, -rotation.T @ values[3:6], focal, centre, float(values[9]))

    def edges(self, values: np.ndarray, reach: float, changes: Sequence[Change]) -> Edges:
        camera = self.camera(values)
        return Edges.joined(
            [each.edges(camera, values[11:], reach * self.scale) for each in changes]
        )

    def refined(
        self, values: np.ndarray, reaches: Sequence[float], changes: Sequence[Change]
    ) -> np.ndarray:
        for reach in reaches:
            values = self._onto(values, self.edges(values, reach, changes), reach)
        return values

    def judged(self, values: np.ndarray) -> tuple[float, float]:
        """The share of the expected edges that are there, if each pose may be a little off.

        And the usual pixels of that, in an image that is 640 wide.
        """
        edges = [self.edges(values, _REACHES[1], [each]) for each in self.changes]
        misses = [self.misses(each, values) / self.scale for each in edges]
        shifts = np.array([each.shift(own, 1) for each, own in zip(edges, misses, strict=True)])
        found = sum(
            (np.abs(own - each.normals @ shift) < 1.5).sum()
            for each, own, shift in zip(edges, misses, shifts, strict=True)
        )
        tried = np.array([each.tried for each in edges])
        slop = np.sqrt(tried @ np.square(shifts).sum(axis=1) / (tried.sum() + 1))
        return float(found / max(tried.sum(), 200)), float(slop)

    def error(
        self, values: np.ndarray, reach: float, floor: float, rng: np.random.Generator
    ) -> float:
        """By a bootstrap over the changes: how far the points of the table under the arm move."""
        edges = [self.edges(values, reach, [each]) for each in self.changes]
        under = np.c_[self.spots.mean(axis=1)[:, :2], np.full(len(self.spots), floor)]
        pixels = self.camera(values).project(under)
        draws = rng.integers(len(edges), size=(8, len(edges)))
        fits = (self._onto(values, Edges.joined([edges[i] for i in each]), reach) for each in draws)
        places = np.array([self.camera(each).at_height(pixels, floor) for each in fits])
        return float(np.sqrt(np.square(places - under).sum(axis=2).mean()))

    def misses(self, edges: Edges, values: np.ndarray) -> np.ndarray:
        return edges.misses(self.camera(values), values[11:]) + values[10]

    def _onto(self, values: np.ndarray, edges: Edges, reach: float) -> np.ndarray:
        """Robust Gauss-Newton, for `edges` that were found within this `reach`."""
        misses = partial(self.misses, edges)
        width = reach * self.scale / 4
        doubt = np.r_[[1e3] * 6, _DOUBT, [self.zeros] * self.joints]
        doubt[11] = 1e-6  # the first joint's zero and the camera's pose cannot be told apart
        for _ in range(_ROUNDS):
            own = misses(values) / width
            nudged = np.array([misses(values + each) for each in _NUDGE * np.eye(len(values))])
            slopes = (nudged / width - own) / _NUDGE
            weighted = (
                slopes / (1 + own**2) / (1 + _TOGETHER * (self.slop * self.scale / width) ** 2)
            )
            square = weighted @ slopes.T + np.diag(doubt**-2.0)
            damping = _DAMPING * np.diag(square.diagonal())
            values = values - np.linalg.solve(square + damping, weighted @ own + values / doubt**2)
        return values
