"""A way home for an arm, from wherever it is, that keeps off the floor and off itself."""

import numpy as np

from dail.core.errors import InputError
from dail.safety.room import ModelClearance

_LIFT = 0.06  # metres; the hand first rises clear of the scene
_DETOURS = 400
_CHECKED = 25  # poses along each straight piece
_NO_WORSE = 0.002  # metres


def way_home(
    clearance: ModelClearance, ranges: np.ndarray, start: np.ndarray, step: float
) -> np.ndarray:
    """[steps, joints] targets from `start` to the chain's rest, at most `step` radians apart.

    An arm that is parked against itself or the table may stay that near, but come no nearer.

    Args:
        ranges: [2, joints], for any pose on the way.
    """
    chain = clearance.chain
    home = chain.rest.astype(float)
    rng = np.random.default_rng(0)

    def room(poses: np.ndarray) -> np.ndarray:
        return clearance(poses[None], poses, poses)[0]

    lifted = start
    height = min(chain(start[None])[0][0, 2, 3] + _LIFT, chain.home[2, 3])
    for _ in range(10):
        pose, jacobian = chain(lifted[None])
        up = [0, 0, np.clip(height - pose[0, 2, 3], 0, 0.01)]
        lifted = (lifted + np.linalg.pinv(jacobian[0, :3], 0.05) @ up).clip(*ranges)
    detours = (start + home) / 2 + rng.normal(size=(_DETOURS, len(home))) * np.linspace(
        0.1, 1, _DETOURS
    )[:, None]
    least = np.minimum(room(np.array([start, home])), 0).min() - _NO_WORSE
    for via in (lifted, start, *detours.clip(*ranges)):
        pieces = np.array([[start, via], [via, home]])
        if all(room(np.linspace(a, b, _CHECKED)).min() >= least for a, b in pieces):
            return np.vstack(
                [np.linspace(a, b, int(np.abs(b - a).max() / step) + 2)[1:] for a, b in pieces]
            )
    raise InputError(
        "there is no safe way home from where the arm is; with its torque off, put it in an open "
        "pose above the table"
    )
