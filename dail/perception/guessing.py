"""First guesses at a camera's pose, from where its images change as a known arm moves.

Three changed pixels and the parts that moved give a guess (P3P, as in RANSAC). The best climb, by
random search, until the parts that moved lie where their own image changed and the others did not.
"""

from collections.abc import Sequence

import numpy as np
from scipy.spatial.transform import Rotation

from dail.perception.changes import Change
from dail.perception.opencv import cv

_WIDTH = 160  # pixels; all lengths here are those of an image this wide
_TRIPLES = 4000
_FOCALS = np.log([0.55, 1.8])  # in image widths: views of 85 to 30 degrees
# For each stage: the blur, how many guesses go on, and their first step in radians.
_STAGES = ((5.0, 48, 0.3), (2.5, 16, 0.15), (1.0, 6, 0.06))
_ROUNDS, _TRIES, _ELITE = 10, 30, 4
_SELDOM = 0.05  # the share of the pixels on a part that moved which do not change
_ALIKE = 0.1  # radians


def guesses(changes: Sequence[Change], floor: float, rng: np.random.Generator) -> np.ndarray:
    """[N, 7], the best first: OpenCV's rotation vector and translation, and the logarithm of the
    focal length in image widths. Each is above the `floor`.
    """
    height, width = changes[0].amount.shape
    size = np.array([width, height]) * _WIDTH // max(width, height)
    masks = np.array(
        [cv.resize(e.mask.astype("f"), size, interpolation=cv.INTER_AREA) for e in changes]
    )
    spots = np.array([each.spots for each in changes], np.float32)
    middle = spots.mean(axis=(0, 1))
    spots -= middle
    found = _from_triples(masks, spots.mean(axis=1), rng)
    for blur, count, step in _STAGES:
        blurred = np.array([cv.GaussianBlur(each, (0, 0), blur) for each in masks]) + _SELDOM
        odds = np.pad(np.log(blurred / blurred.mean(axis=0)), [(0, 0), (1, 1), (1, 1)])

        def scores(values: np.ndarray, odds: np.ndarray = odds) -> np.ndarray:
            parts = np.array_split(values, len(values) // 200 + 1)
            return np.concatenate([_scores(each, odds, spots, floor - middle[2]) for each in parts])

        found = _distinct(found[np.argsort(-scores(found))], count)
        spread = np.full(len(found), step)
        for _ in range(_ROUNDS):
            tried = _around(found, spread, rng)
            order = np.argsort(-scores(tried.reshape(-1, 7)).reshape(len(found), -1))
            found = tried[np.arange(len(found)), order[:, 0]]
            spread *= np.where((order[:, :_ELITE] == 0).any(axis=1), 0.65, 1.0)
    found = _distinct(found[np.argsort(-scores(found))], len(found))
    found[:, 3:6] -= Rotation.from_rotvec(found[:, :3]).apply(middle)
    return found


def _from_triples(masks: np.ndarray, centres: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    size = np.array(masks.shape[:0:-1])
    changed = [(np.argwhere(each > each.max() / 2)[:, ::-1] - size / 2) / _WIDTH for each in masks]
    found = [np.array([0, 0, 0, 0, 0, 1.0, 0])]
    for _ in range(_TRIPLES):
        three = rng.choice(len(changed), 3, replace=False)
        samples = rng.choice([1, 3, 20])  # one pixel avoids the shadows, and many the noise
        pixels = [changed[i][rng.integers(len(changed[i]), size=samples)] for i in three]
        focal = rng.uniform(*_FOCALS)
        flat = np.mean(pixels, axis=1) / np.exp(focal)
        _, turns, shifts = cv.solveP3P(
            centres[three].astype(float), flat, np.eye(3), None, cv.SOLVEPNP_AP3P
        )
        found += [np.r_[t.ravel(), s.ravel(), focal] for t, s in zip(turns, shifts, strict=True)]
    found += list(_upright(np.vstack(changed), centres, rng))
    return np.array([each for each in found if np.isfinite(each).all()])


def _upright(changed: np.ndarray, centres: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Cameras that look at the motion from all round. A whole arm is too large for P3P."""
    angles = rng.uniform([0, np.pi / 2, -0.15], [2 * np.pi, np.pi, 0.15], (_TRIPLES, 3))
    focal = rng.uniform(_FOCALS[0], _FOCALS[1], (_TRIPLES, 1))
    scale = changed.std(axis=0).mean() / centres.std(axis=0).mean()
    depth = np.exp(focal + rng.uniform(-0.4, 1.4, focal.shape)) / scale
    flat = (changed.mean(axis=0) + changed.std(axis=0) * rng.normal(size=(_TRIPLES, 2))) / np.exp(
        focal
    )
    return np.c_[Rotation.from_euler("zxz", angles).as_rotvec(), flat * depth, depth, focal]


def _scores(values: np.ndarray, odds: np.ndarray, spots: np.ndarray, floor: float) -> np.ndarray:
    """The mean of the [changes, H + 2, W + 2] `odds` where each camera sees the `spots`."""
    turns = Rotation.from_rotvec(values[:, :3]).as_matrix().astype("f")
    own = turns @ spots.reshape(-1, 3).T + values[:, 3:6, None].astype("f")
    zoom = _WIDTH * np.exp(values[:, 6:]).astype("f") / np.maximum(own[:, 2], 0.02)
    height, width = odds.shape[1:]
    x = (own[:, 0] * zoom + width / 2).clip(0, width - 1).astype(np.int32)
    y = (own[:, 1] * zoom + height / 2).clip(0, height - 1).astype(np.int32)
    starts = np.repeat(np.arange(len(odds), dtype=np.int32) * height * width, spots.shape[1])
    is_above = -(turns[:, :, 2] * values[:, 3:6]).sum(axis=1) > floor
    return np.where(is_above, odds.ravel()[starts + y * width + x].mean(axis=1), -np.inf)


def _around(values: np.ndarray, spread: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """[N, _TRIES, 7], of which the first is as it was. The arm's image stays about in its place."""
    steps = rng.normal(size=(len(values), _TRIES, 7)) * spread[:, None, None]
    steps *= rng.random(steps.shape) < 0.6
    steps[:, 0] = 0
    old, steps = np.repeat(values, _TRIES, axis=0), steps.reshape(-1, 7)
    turns = Rotation.from_rotvec(steps[:, :3] * [1, 1, 0.5]) * Rotation.from_rotvec(old[:, :3])
    focal = (old[:, 6:] + steps[:, 6:]).clip(*_FOCALS)
    depth = old[:, 5:6] * np.exp(focal - old[:, 6:] + steps[:, 5:6] / 2)
    flat = (old[:, 3:5] / old[:, 5:6] * np.exp(old[:, 6:]) + steps[:, 3:5] / 8) / np.exp(focal)
    return np.c_[turns.as_rotvec(), flat * depth, depth, focal].reshape(len(values), _TRIES, 7)


def _distinct(values: np.ndarray, count: int) -> np.ndarray:
    """The first `count` that are turned unlike any before them."""
    turns = Rotation.from_rotvec(values[:, :3]).as_quat()
    kept: list[int] = []
    for index, each in enumerate(turns):
        if len(kept) < count and (np.abs(turns[kept] @ each) < np.cos(_ALIKE / 2)).all():
            kept.append(index)
    return values[kept]
