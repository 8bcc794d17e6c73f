"""The rows from which a `GripperModel`'s network is trained, recordings included."""

import numpy as np

from dail.core.episodes import Episode
from dail.core.regression import robust_fit
from dail.scenarios.layout import Layout

_AT_STOP = 0.05  # of the widest opening
_RESTING_WEIGHT = 0.05  # a hand at its stop only tells a command to open from one to close
_STALLED, _SQUEEZING = 0.1, 0.15  # of a fast step of the fingers


def hand_pairs(
    episodes: list[Episode], layout: Layout, *, may_grasp: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Rows of (opening, its last change, action), and the [N, 1] change that followed, in metres.

    Random play almost never grasps. Episodes that `may_grasp` are mended with `as_if_empty`.
    """
    inputs, changes = [], []
    for episode in episodes:
        opening = layout.effector(episode.states)[:, -1:]
        change = np.diff(opening, axis=0, prepend=opening[:1])
        inputs.append(np.hstack([opening[:-1], change[:-1], episode.actions]))
        changes.append(change[1:])
    rows, after = np.concatenate(inputs), np.concatenate(changes)
    return rows, as_if_empty(rows[:, 0], rows[:, 2:], after[:, 0])[:, None] if may_grasp else after


def as_if_empty(opening: np.ndarray, actions: np.ndarray, change: np.ndarray) -> np.ndarray:
    """`change`, but closing on where the fingers are stalled half open under a closing action.

    What an action does is fitted, as a line, to the steps on which nothing can be in the hand.
    """
    fast = np.percentile(np.abs(change), 99)
    widest = np.percentile(opening, 97)
    still = np.abs(change) <= _STALLED * fast
    free = ~still | (opening > (1 - _AT_STOP) * widest)
    if still.all() or not fast:
        return change
    weights = np.where(still, _RESTING_WEIGHT, 1.0)
    fits = []
    for action in actions.T:
        terms = np.column_stack([action, opening / widest, np.ones(len(action))])
        line = robust_fit((weights[:, None] * terms)[free], (weights * change / fast)[free])
        commanded = fast * terms @ line
        fits.append((np.abs(commanded - change)[free].mean(), commanded))
    commanded = min(fits, key=lambda fit: fit[0])[1]
    held = ~free & (opening > _AT_STOP * widest) & (commanded < -_SQUEEZING * fast)
    return np.where(held, np.maximum(commanded, -opening), change).astype(np.float32)
