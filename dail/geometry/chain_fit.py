"""Identifying an arm's kinematic chain from its joints and its hand's poses.

A network knows the poses that it was trained on. Six numbers for each joint hold in all of them,
so a little play near the start serves any task, whichever way that turns the wrist.
"""

from dataclasses import astuple
from functools import cache
from itertools import permutations

import numpy as np
from scipy.optimize import least_squares

from dail.geometry.chain import Chain
from dail.geometry.rotations import inverse, nearest_rotation, rotate, to_matrix, turn_between

_TRUE_CHAIN, POOR_CHAIN = 0.01, 0.05  # misses; between them, an arm is loose or its order wrong
_NO_LUCK = 0.5  # another order must leave this share of the miss, or less
_FITTED_POSES = 300
_MOST_TRIES = 40  # a true chain takes under ten


def fit_reordered(
    joints: np.ndarray, orders: list[np.ndarray], places: np.ndarray, rotations: np.ndarray | None
) -> tuple[Chain, float, np.ndarray]:
    """`fit_chain` for the best of these `orders` of the joints, or for a better one; and that one.

    A wrist's joints in the wrong order nearly fit a little play, and are far off in other poses.
    So while a fit is only fair, every three neighbours are tried in every order, from the hand on.
    """

    @cache
    def fitted(order: tuple[int, ...]) -> tuple[Chain, float]:
        return fit_chain(joints[:, order], places, rotations)

    best, *others = (tuple(each.tolist()) for each in orders)
    if fitted(best)[1] > _TRUE_CHAIN:
        best = min([best, *others], key=lambda each: fitted(each)[1])
    for end in range(len(best), 1, -1):
        if not _TRUE_CHAIN < (error := fitted(best)[1]) < 2 * POOR_CHAIN:
            break
        start = max(end - 3, 0)
        others = [best[:start] + each + best[end:] for each in permutations(best[start:end])]
        other = min(others, key=lambda each: fitted(each)[1])
        best = other if fitted(other)[1] < _NO_LUCK * error else best
    return *fitted(best), np.array(best)


def fit_chain(
    joints: np.ndarray, places: np.ndarray, rotations: np.ndarray | None
) -> tuple[Chain, float]:
    """From one run of [N, joints] positions, and the hand's [N, 3] places and [N, 9] rotations.

    With no rotations, a joint that only turns the hand about its own point is not found.
    Also returns the usual miss of the hand's pose, as a share of the poses' spread.
    """
    is_turned = rotations is not None
    if rotations is None:
        rotations = np.tile(np.eye(3).ravel(), (len(joints), 1))
    joints, places, rotations = (each.astype(np.float64) for each in (joints, places, rotations))
    rest = joints[0]
    spread = joints.std(axis=0) + 1e-9
    count = joints.shape[1]
    size = np.linalg.norm(places.std(axis=0)) + 1e-12
    upright = nearest_rotation(rotations[:1])
    swing = np.linalg.norm(turn_between(upright, rotations).std(axis=0)) + 0.05

    def chain(numbers: np.ndarray) -> Chain:
        """Each row of `numbers` is a turn, and a step of the hand at rest; the last moves that."""
        axes, steps = numbers.reshape(-1, 2, 3).transpose(1, 0, 2)
        twists = np.zeros((count, 4, 4))
        home = np.eye(4)
        twists[:, :3, :3] = np.cross(np.eye(3), axes[:-1, None])
        twists[:, :3, 3] = size * steps[:-1] - np.cross(axes[:-1], places[0])
        home[:3, :3] = to_matrix(axes[-1:], "rotvec").reshape(3, 3) @ upright.reshape(3, 3)
        home[:3, 3] = places[0] + size * steps[-1]
        return Chain(rest, spread, twists, home)

    def misses(numbers: np.ndarray, rows: slice) -> np.ndarray:
        guessed = chain(numbers)
        pose = guessed.links(joints[rows])[:, -1] @ guessed.home
        turns = turn_between(rotations[rows], pose[:, :3, :3].reshape(-1, 9))
        return np.hstack([(pose[:, :3, 3] - places[rows]) / size, is_turned * turns / swing])

    # The first guess is the Jacobian at rest, from the steps as the hand itself sees them.
    travel = np.diff(joints, axis=0) / spread
    own = inverse(rotations[:-1])
    motion = turn_between(rotations[:-1], rotations[1:]), np.diff(places, axis=0) / size
    motion = np.hstack([rotate(upright, rotate(own, each)) for each in motion])  # type: ignore[assignment]
    plain = np.abs(travel).max(axis=1) <= np.percentile(np.abs(travel).max(axis=1), 90)
    guess = np.append(np.linalg.lstsq(travel[plain], np.asarray(motion)[plain])[0], np.zeros(6))
    some = slice(None, None, max(1, len(joints) // _FITTED_POSES))
    found = least_squares(
        lambda x: np.append(misses(x, some), 1e-4 * x), guess, max_nfev=_MOST_TRIES, ftol=1e-4
    ).x
    error = np.linalg.norm(misses(found, slice(None)), axis=1).mean()
    fitted = chain(found)
    return Chain(*(each.astype(np.float32) for each in astuple(fitted))), float(error)
