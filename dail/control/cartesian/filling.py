"""Filling in the expert's whole state from what both robots share."""

from collections.abc import Sequence

import numpy as np

from dail.core.arrays import Affine, side_by_side
from dail.core.episodes import Episode
from dail.scenarios.layout import Layout

_EXACT, _ROUGH = 1e-3, 0.7  # errors, as shares of a column's spread
_NEARLY = 1.3  # times the error


def shared_columns(layout: Layout) -> Affine:
    """What both robots have: the effector, any opening, `scene`, and any rotation of the hand."""
    return side_by_side(layout.effector, scene(layout), layout.hand_rotation)


def scene(layout: Layout) -> Affine:
    """The objects, the goal, and the objects' rotations."""
    return side_by_side(layout.objects, layout.goal, layout.object_rotations)


def fill_inputs(layout: Layout, episodes: Sequence[Episode]) -> np.ndarray:
    """For each state but the last: the shared columns, their last change, and the last action."""
    read = shared_columns(layout)
    rows = []
    for episode in episodes:
        shared = read(episode.states[:-1])
        before = np.pad(episode.actions[:-1], [(1, 0), (0, 0)])
        rows.append(np.hstack([shared, np.diff(shared, axis=0, prepend=shared[:1]), before]))
    return np.concatenate(rows)


def fit_fill(layout: Layout, episodes: Sequence[Episode]) -> Affine:
    """The map from `fill_inputs` to the expert's state.

    Copies, differences, velocities and earlier frames are all linear in those. Any other column,
    such as a rotation that is not shared, stays at its usual value: a guess could be far off in a
    new scene.
    """
    inputs = fill_inputs(layout, episodes).astype(np.float64)
    states = np.concatenate([episode.states[:-1] for episode in episodes]).astype(np.float64)
    read = shared_columns(layout)
    matrix = np.zeros((inputs.shape[1], states.shape[1]))
    centred = inputs - inputs.mean(axis=0)
    spread = inputs.std(axis=0)
    scaled = centred / np.where(spread > 1e-6, spread, np.inf)
    targets = states - states.mean(axis=0)
    is_open = states.std(axis=0) > 1e-6
    is_scene = np.repeat(
        [0, 1, 0], [layout.effector.size, scene(layout).size, layout.hand_rotation.size]
    )
    index = np.arange(inputs.shape[1])
    is_own = np.pad(np.tile(is_scene, 2), (0, layout.spec.action_dim)) == 0

    def fit(used: np.ndarray, tolerance: float) -> tuple[np.ndarray, np.ndarray]:
        weights = np.linalg.lstsq(scaled[:, used], targets, rcond=tolerance / 30)[0]
        return weights, (scaled[:, used] @ weights - targets).std(axis=0)

    # The fewest inputs that explain a column: the shared ones alone, if they do so exactly. What
    # the robot's own explain nearly as well must not read the objects, whose sensors jitter.
    exact, rough = _EXACT * states.std(axis=0), _ROUGH * states.std(axis=0)
    whole = fit(index >= 0, _ROUGH)
    for used, tolerance, allowed in (
        (index < read.size, _EXACT, exact),
        (index < 2 * read.size, _EXACT, exact),
        (is_own, _ROUGH, np.minimum(rough, _NEARLY * whole[1])),
        (index >= 0, _ROUGH, rough),
    ):
        weights, error = whole if used.all() else fit(used, tolerance)
        fits = is_open & (error <= allowed)
        matrix[np.ix_(used, fits)] = weights[:, fits] / np.maximum(spread[used, None], 1e-6)
        is_open &= ~fits
    offset = np.where(is_open, np.median(states, axis=0), states.mean(axis=0))
    offset -= inputs.mean(axis=0) @ matrix

    # Named columns are written exactly, even those that never varied in the expert's own scenes.
    named = np.array(read.matrix.any(axis=1))
    named[[c for r in layout.rotations if r and not r.shared for c in r.columns]] = False
    solve = np.linalg.pinv(read.matrix[named].astype(np.float64))
    others = read.offset + np.median(states, axis=0)[~named] @ read.matrix[~named]
    matrix[:, named] = 0
    offset[named] = -others @ solve
    matrix[: read.size, named] = solve
    return Affine(matrix.astype(np.float32), offset.astype(np.float32))
