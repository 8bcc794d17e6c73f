"""Fitting a `GripperModel` that is linear in a saturating action, from a little play."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.optimize import least_squares

from dail.control.gripper.model import STUCK, Fingers, GripperModel
from dail.controllers.network import Network, linear_network
from dail.core.arrays import Affine
from dail.core.episodes import Episode, transitions
from dail.core.regression import robust_fit
from dail.scenarios.layout import Layout

_STOP = 0.15  # of the fingers' range: this near an end, one of them may be at its stop
_QUICK = 0.25  # of that range in one step; such fingers are hardly ever seen between their stops
_SLIGHT = 0.3  # of the action's effect; a smaller spring or bias is the fit's noise
_EXPLAINED, _EXACT = 0.05, 0.005  # of a usual step; an exact fit has no noise
_SHARPNESS = (1, 3, 10, 30)
_RESTING = 0.005  # of their range, in a step


def fit_fingers(layout: Layout, play: Sequence[Episode], examples: Sequence[Episode]) -> Fingers:
    """From `play`, which hardly ever grasps, and from `examples` of the task."""
    openings, actions = _grip_steps(layout, play)
    closed = float(openings.min())
    widest = widest_opening(layout, play)
    span = max(widest - closed, 1e-9)
    shares = (openings - closed) / span
    column = np.abs(actions[1].T @ (shares[2] - shares[1])).argmax()
    (bias, spring, gain) = np.zeros(3)
    inertia = 0.0
    sharpness = 1.0
    if span > STUCK:
        is_quick = np.percentile(np.abs(shares[2] - shares[1]), 98) > _QUICK
        fit = _fit_quick if is_quick else _fit_slow
        (bias, spring, gain), inertia, sharpness = fit(shares, actions[:, :, column])
    weights = np.zeros((2 + actions.shape[2], 1), np.float32)
    weights[[0, 2 + column], 0] = spring, gain * span
    line = Affine(weights, np.array([(bias - spring * (closed / span + 0.5)) * span], np.float32))
    model = GripperModel(_saturating(line, sharpness), inertia)
    start = float(np.median([layout.effector(each.states[0])[-1] for each in examples]))
    speed = float(min(abs(gain), 1) * span)
    fingers = Fingers(model, speed, closed, widest, start, holding=widest)

    (_, now, after), (_, action) = _grip_steps(layout, examples)
    commanded = model.change(now[:, None], action)[:, 0]
    holds = (commanded < -0.2 * speed) & (np.abs(after - now) < -0.1 * commanded)
    holds &= now < widest - _STOP * span
    return replace(fingers, holding=float(np.median(now[holds]))) if holds.any() else fingers


def _saturating(line: Affine, sharpness: float) -> Network:
    """`line` of (opening, last change, action), with each action saturating at 1 / `sharpness`."""
    network = linear_network(line)
    is_action = np.arange(len(line.matrix)) >= 2
    return replace(
        network,
        input_std=np.where(is_action, 1 / sharpness, 1).astype(np.float32),
        input_limit=np.where(is_action, 1, network.input_limit).astype(np.float32),
    )


def widest_opening(layout: Layout, episodes: Sequence[Episode]) -> float:
    """In metres. Not the very widest: fingers bounce off their stops, and obstacles bend them."""
    paths = [layout.effector(each.states)[:, -1] for each in episodes]
    openings = np.concatenate(paths)
    changes = np.abs(np.concatenate([np.diff(path, append=np.inf) for path in paths]))
    wide, widest = np.percentile(openings, [75, 97])
    resting = openings[(openings >= wide) & (changes < _RESTING * np.ptp(openings))]
    is_bent = len(resting) > 0.05 * len(openings) and np.median(resting) < 0.95 * widest
    if layout.hand.fingers:  # which play seldom opens all at once
        return float(max(widest, openings[0]))
    return float(np.median(resting) if is_bent else widest)


def _fit_slow(shares: np.ndarray, pushes: np.ndarray) -> tuple[np.ndarray, float, float]:
    """A linear model with inertia, on the steps between the stops."""
    before, change = np.diff(shares, axis=0)
    free = ((shares > _STOP) & (shares < 1 - _STOP)).all(axis=0)
    if free.sum() < 20:
        return _fit_quick(shares, pushes)
    inputs = np.column_stack([np.ones(len(change)), shares[1] - 0.5, *pushes, before])
    usual = np.median(np.abs(change[free])) + 1e-12
    x = inputs[free]
    y = change[free] / usual
    found = robust_fit(x, y)
    plain = np.insert(robust_fit(x[:, [0, 1, 3]], y), [2, 3], 0)
    if np.median(np.abs(x @ plain - y)) < _EXPLAINED:  # the last step then only repeats its action
        found = plain
    slight = 0 if np.median(np.abs(x @ found - y)) < _EXACT else _SLIGHT
    bias, spring, *gains, carry = found * usual
    inertia = float(np.clip(carry, 0, 0.95))
    effects = np.array([bias, spring, sum(gains)]) / (1 - inertia)
    return effects * (np.abs(effects) > slight * abs(effects[2])), inertia, 1.0


def _fit_quick(shares: np.ndarray, pushes: np.ndarray) -> tuple[np.ndarray, float, float]:
    """A model without inertia, with the stops in it, and with a command that may saturate."""

    def misses(weights: np.ndarray, sharpness: float) -> np.ndarray:
        bias, spring, gain = weights
        change = bias + spring * (shares[1] - 0.5) + gain * np.clip(sharpness * pushes[1], -1, 1)
        return np.clip(shares[1] + change, 0, 1) - shares[2]

    first = [0, 0, 0.3 * np.sign(pushes[1] @ (shares[2] - shares[1]))]
    fits = {
        s: least_squares(misses, first, args=(s,), loss="soft_l1", f_scale=0.1) for s in _SHARPNESS
    }
    sharpness = min(fits, key=lambda each: fits[each].cost)
    return fits[sharpness].x, 0.0, float(sharpness)


def _grip_steps(layout: Layout, episodes: Sequence[Episode]) -> tuple[np.ndarray, np.ndarray]:
    """[3, steps] last, present and next openings, and [2, steps, action_dim] actions to match."""
    openings, actions = [], []
    for episode in episodes:
        opening = layout.effector(episode.states)[:, -1]
        openings.append([opening[:-2], opening[1:-1], opening[2:]])
        actions.append([episode.actions[:-1], episode.actions[1:]])
    return np.concatenate(openings, axis=1), np.concatenate(actions, axis=1)


def gripper_action(layout: Layout, play: Sequence[Episode]) -> int:
    """The index of the action that changes the opening most."""
    data = transitions(play)
    opening = layout.followed[1].read
    change = (opening(data.next_state) - opening(data.state))[:, 0]
    return int(np.abs((data.action - data.action.mean(axis=0)).T @ change).argmax())


def moves_fingers(layout: Layout, play: Sequence[Episode]) -> bool:
    """Whether the robot has a gripper that opens and closes, and not only gives when it is hit."""
    if not layout.has_gripper:
        return False
    openings = layout.followed[1].read(transitions(play).state)
    return bool(np.ptp(np.percentile(openings, [10, 90])) > STUCK)
