"""A linear model of what actions do to an arm's joints and fingers, and its best controller.

It covers torques, and velocity and position servos, with lag or delay, in any order, sign and unit.
"""

from collections.abc import Sequence

import numpy as np

from dail.control.steps import Reader, steps_of
from dail.core.arrays import Affine
from dail.core.episodes import Episode
from dail.core.regression import robust_fit

_SLIGHT = 0.15  # of the largest effect on a joint; an action with less does not drive it
_BETTER = 0.6  # a term that does not leave this share of the miss, or less, only fits noise
_FITS = 0.05  # of a fast step
_AT_STOP = 0.1  # of the fingers' range
_RIDGE = 0.03  # of the longest lever; a lever that varied less says nothing
_FINE = 0.3  # of a fast step: the unit in which bumps are told from sag
_HORIZON = 10  # steps; more than the longest delay that the remembered actions cover
_SMOOTHNESS = 0.25  # a change of the action that adds a fast step costs as much as this lag


def fit_servos(
    episodes: Sequence[Episode], read: Reader, history: int, speeds: np.ndarray, grips: bool
) -> tuple[Affine, np.ndarray]:
    """The model, from rows of `steps_of` to the change of the columns that `read` gives.

    Also returns its median miss of each column, as a share of a usual step. `speeds` are their fast
    steps. If the robot `grips`, the last column is its opening.
    """
    inputs, changes = (each.astype(np.float64) for each in steps_of(episodes, read, history))
    size = len(speeds)
    x = np.c_[inputs, np.ones(len(inputs))]
    actions = episodes[0].actions.shape[1]
    lags = 2 * size + np.arange((history + 1) * actions).reshape(-1, actions)  # the newest is last
    weights = np.zeros((x.shape[1], size))
    misses = np.zeros(size)
    for column in range(size):
        rows = np.ones(len(x), bool)
        y = changes[:, column] / speeds[column]
        if is_opening := grips and column == size - 1:
            rows = _between_stops(x[:, column], changes[:, column])

        def fit(terms: list[int], rows: np.ndarray = rows, y: np.ndarray = y) -> tuple:
            found = np.zeros(x.shape[1])
            found[terms] = robust_fit(x[rows][:, terms], y[rows])
            return found, np.median(np.abs(x[rows] @ found - y[rows])) + 1e-3

        inertia = [size + column] * (not is_opening)
        effects = np.abs(fit([column, -1, *inertia, *lags.ravel()])[0][lags].sum(axis=0))
        drives = effects >= (1 if is_opening else _SLIGHT) * effects.max()
        terms = lags[-1, drives].tolist() + inertia
        best = fit(terms)
        # Earlier actions, for a delay; and the joint's own position, for a position servo. Fingers
        # that only open or shut fit no line well, and would chatter under a model with inertia.
        options = [lags[:-1, drives].ravel().tolist(), [column, -1], [size + column]]
        options.append(options[0] + options[1])
        for more in options * 2:
            other = fit([*{*terms, *more}])
            if other[1] < _BETTER * best[1] and not (is_opening and other[1] > _FITS):
                best = other
                terms = [*{*terms, *more}]
        weights[:, column] = best[0] * speeds[column]
        misses[column] = best[1] / (np.abs(y[rows]).mean() + 1e-12)
    return Affine(weights[:-1], weights[-1]), misses


def fit_residual(lifts: np.ndarray, missed: np.ndarray, speeds: np.ndarray) -> Affine:
    """The [N, joints] steps that the servos' model `missed`, as far as gravity explains them.

    A joint bears weight by the levers that it and the later ones have, which are the [N, joints]
    `lifts` of the hand. So this holds in poses that play never visited.
    """
    middle = lifts.mean(axis=0)
    unit = np.abs(lifts).max() + 1e-12
    inputs = np.c_[(lifts - middle) / unit, np.ones(len(lifts))]
    ridge = _RIDGE * np.sqrt(len(inputs)) * np.eye(len(middle), len(middle) + 1)
    missed = np.pad(missed / speeds, [(0, len(ridge)), (0, 0)]) / _FINE
    found = np.column_stack([robust_fit(np.vstack([inputs, ridge]), each) for each in missed.T])
    found *= _FINE * speeds
    matrix = found[:-1] / unit
    return Affine(matrix.astype(np.float32), (found[-1] - middle @ matrix).astype(np.float32))


def servo_controller(model: Affine, speeds: np.ndarray, actions: int, joints: int) -> Affine:
    """The first action of the best plan through `model`, for a reference that goes straight on.

    Its inputs are the model's without the present action; then the way to the reference, and that
    reference's step, both in units of `speeds`; then what a load adds to the `joints`' steps.
    """
    size = model.size
    known = len(model.matrix) - actions
    width = known + 2 * size + joints + 1
    # Everything is linear in the inputs, a constant, and the plan: each row below is one of those.
    ends = np.cumsum([size, size, known - 2 * size, size, size, joints, 1])
    place, change, past, lag, step, load, one, plan = np.split(
        np.eye(width + _HORIZON * actions), ends, 1
    )
    reference = place + lag * speeds
    costs = []
    effect = np.linalg.norm(model.matrix[2 * size :] / speeds, axis=1).reshape(-1, actions).max(0)
    for action in np.split(plan, _HORIZON, axis=1):
        costs.append(_SMOOTHNESS * (effect + 1e-3) * (action - past[:, :actions]))
        change = np.hstack([place, change, past, action]) @ model.matrix + one * model.offset
        change += load @ np.eye(joints, size)
        place = place + change
        past = np.hstack([action, past[:, :-actions]])
        costs.append((reference - place) / speeds)
        reference = reference + step * speeds
    given, planned = np.split(np.hstack(costs), [width])
    first = -np.linalg.lstsq(planned.T, given.T)[0][:actions].T.astype(np.float32)
    return Affine(first[:-1], first[-1])


def _between_stops(opening: np.ndarray, change: np.ndarray) -> np.ndarray:
    low, high = np.percentile(opening, [3, 97])
    shares = (np.array([opening, opening + change]) - low) / (high - low + 1e-12)
    free = ((shares > _AT_STOP) & (shares < 1 - _AT_STOP)).all(axis=0)
    return free if free.sum() >= 50 else np.ones(len(opening), bool)
