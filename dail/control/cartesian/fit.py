"""Fitting the models of the expert's hand and wrist to its own episodes."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import product

import numpy as np
import scipy
from scipy.linalg import polar

from dail.control.cartesian.model import CartesianModel, WristModel
from dail.core.episodes import Episode
from dail.core.regression import robust_fit
from dail.geometry.rotations import inverse, nearest_rotation, rotate, turn_between
from dail.scenarios.layout import Layout

_RESPONSES = np.geomspace(0.05, 1, 36)
_INERTIAS = (0, 0.15, 0.3, 0.45, 0.6)
_TOLERATED = 0.1  # of a usual step; a row that is missed by more has met an obstacle
_SAME_PLACE = 0.15  # of the way back: an error in the gain alone explains this much
_SLIGHT = 0.15  # of the largest effect; a smaller one is the fit's noise
_CLEARLY_LESS = 0.9  # about one axis alone, the hand's own and the world's explain as much


def fit_arm(layout: Layout, play: Sequence[Episode]) -> tuple[CartesianModel, float]:
    """The arm, in a box without sides; and its error on the steps, from the actions alone.

    Play also runs into things, so the fit goes by the steps that it explains best, and the error
    is the lower quartile's, as a share of the median step.
    """
    steps = np.concatenate([np.diff(layout.position(e.states), axis=0) for e in play])
    return _fit_steps(steps.astype(np.float64), play)


def fit_wrist(layout: Layout, play: Sequence[Episode]) -> tuple[WristModel, float]:
    """The same for the hand's turns, about whichever axes explain them better."""
    paths = [layout.hand_rotation(each.states).astype(np.float64) for each in play]
    turns = np.concatenate([turn_between(path[:-1], path[1:]) for path in paths])
    own = rotate(inverse(np.concatenate([path[:-1] for path in paths])), turns)
    fits = [_fit_steps(each, play) for each in (turns, own)]
    own_axes = fits[1][1] < _CLEARLY_LESS * fits[0][1]
    arm, error = fits[own_axes]
    response = np.average(arm.response, weights=np.linalg.norm(arm.gain, axis=0) + 1e-12)
    start = nearest_rotation(np.mean([path[:1] for path in paths], axis=0)).astype(np.float32)
    return WristModel(arm.gain, float(response), own_axes, start), error


def without_sway(arm: CartesianModel, wrist: WristModel) -> CartesianModel | None:
    """`arm` moved only by actions that turn nothing; None if too few of those are left.

    A compliant hand sways when it is turned. The expert does not mean that, so no learner should.
    """
    turning = np.linalg.norm(wrist.gain, axis=1, keepdims=True)
    gain = arm.gain * (turning <= 2 * _SLIGHT * turning.max())
    effects = np.linalg.norm(gain, axis=1, keepdims=True)
    gain = gain * (effects > 3 * _SLIGHT * effects.max())  # the sway makes the fit noisier too
    if np.linalg.matrix_rank(gain) < gain.shape[1]:
        return None
    return replace(arm, gain=gain, speed=float(np.linalg.norm(gain) / np.sqrt(gain.shape[1])))


def squared_up(arm: CartesianModel) -> CartesianModel:
    """`arm` with one action for each axis, and those axes at right angles.

    Beside another arm, play is cramped, and what is left of the sway would pull the two apart.
    """
    effects = np.linalg.norm(arm.gain, axis=1, keepdims=True)
    rows = np.argsort(-effects[:, 0])[: arm.gain.shape[1]]
    gain = np.zeros_like(arm.gain)
    gain[rows] = effects[rows] * polar(arm.gain[rows])[0]
    return replace(arm, gain=gain)


def _fit_steps(steps: np.ndarray, play: Sequence[Episode]) -> tuple[CartesianModel, float]:
    usual = max(float(np.median(np.linalg.norm(steps, axis=1))), 1e-12)
    longest = max(map(len, play))
    size = steps.shape[1]
    actions = np.stack([np.pad(e.actions, [(0, longest - len(e)), (0, 0)]) for e in play])
    taken = np.arange(longest) < np.array([[len(each)] for each in play])

    def fit(axis: int, response: float, inertia: float) -> tuple[float, np.ndarray, tuple]:
        pull = response * (1 - inertia)
        taps = [pull], [1, pull - 1 - inertia, inertia]
        lagged = scipy.signal.lfilter(*taps, actions, axis=1)[taken]
        # A hand that lies on something would be explained best by a gain of zero.
        moves = np.abs(steps[:, axis]) >= _TOLERATED * np.abs(steps[:, axis]).mean()
        gain = robust_fit(lagged[moves], steps[moves, axis] / usual)
        misses = np.abs(lagged @ gain - steps[:, axis] / usual)
        return float(np.log(_TOLERATED + misses[moves]).mean()), misses, (gain, response, inertia)

    best = [
        min((fit(axis, *each) for each in product(_RESPONSES, _INERTIAS)), key=lambda x: x[0])
        for axis in range(size)
    ]
    gain, response, inertia = (np.array(x, "f").T for x in zip(*(b[2] for b in best), strict=True))
    effects = np.linalg.norm(gain, axis=1, keepdims=True)
    gain = usual * gain * (effects > _SLIGHT * effects.max())  # a gripper's action moves no hand
    far = np.full(size, 1e9, np.float32)
    speed = float(np.linalg.norm(gain) / np.sqrt(size))
    error = np.percentile(np.linalg.norm([each[1] for each in best], axis=0), 25)
    return CartesianModel(gain, response, inertia, -far, far, speed), float(error)


def sweep_actions(arm: CartesianModel, direction: np.ndarray, steps: int) -> np.ndarray:
    """[steps, action_dim]: out along `direction` at full speed, part of the way back, and rest."""
    action = direction @ np.linalg.pinv(arm.gain)
    share = np.arange(steps) / steps
    signs = np.select([share < 0.65, share < 0.8], [1, -1], 0)
    return np.outer(signs, action / max(np.abs(action).max(), 1e-12)).astype(np.float32)


def with_box(
    arm: CartesianModel, layout: Layout, sweeps: Sequence[Episode], others: Sequence[Episode]
) -> CartesianModel:
    """`arm` with the box that its target never leaves, from a sweep each way along each axis.

    A hand stops at a table as it does at a side of the box. But only there does its target stop
    too, so the place where the hand comes to rest after the way back tells the two apart.
    """
    places = [layout.position(each.states) for each in (*sweeps, *others)]
    visited = np.concatenate(places)
    for sweep, path in zip(sweeps, places, strict=False):
        steps = sweep.actions @ arm.gain
        back = steps[steps @ steps[0] < 0].sum(axis=0)
        turned = path[-1] - back
        way = steps[0] / max(np.linalg.norm(steps[0]), 1e-12)
        beyond = turned @ way - (path @ way).max()
        if beyond > _SAME_PLACE * np.linalg.norm(back):
            places.append(turned[None])
        if beyond > (1 - _SAME_PLACE) * np.linalg.norm(back):  # it never came free: no side is near
            places.append(visited[[np.argmax(visited @ way)]] + arm.longest_lead * way)
    inside = np.concatenate(places, dtype=np.float32)
    return replace(arm, low=inside.min(axis=0), high=inside.max(axis=0))


def with_room(arm: CartesianModel, layout: Layout, episodes: Sequence[Episode]) -> CartesianModel:
    """`arm` in a roomy box around `episodes`. What stops a hand that turns depends on its turn."""
    visited = np.concatenate([layout.position(each.states) for each in episodes])
    room = 0.1 * np.ptp(visited, axis=0) + arm.longest_lead
    return replace(arm, low=visited.min(axis=0) - room, high=visited.max(axis=0) + room)
