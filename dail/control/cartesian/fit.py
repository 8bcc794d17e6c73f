"""What the expert's actions mean and how its columns hang together, from its own episodes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np
from scipy.signal import lfilter

from dail.controllers.behaviours import Decide
from dail.core.arrays import Affine, side_by_side
from dail.core.episodes import Episode
from dail.core.regression import robust_fit
from dail.geometry.rotations import inverse, nearest_rotation, rotate, turn_between
from dail.references.direct.source import ON_THE_FLOOR, Arm, Wrist
from dail.scenarios.layout import Layout

_RESPONSES, _INERTIAS = np.geomspace(0.05, 1, 36), (0, 0.15, 0.3, 0.45, 0.6)
_TOLERATED = 0.1  # of a usual step; a row that is missed by more has met an obstacle
_SAME_PLACE = 0.15  # of the way back: an error in the gain alone explains this much
_SLIGHT = 0.15  # of the largest effect; a smaller one is the fit's noise
_CLEARLY_LESS = 0.9  # about one axis alone, the hand's own and the world's explain as much


def fit_arm(layout: Layout, play: Sequence[Episode]) -> tuple[Arm, float]:
    """The arm, in a box without sides; and its error on the steps, from the actions alone.

    Play also runs into things, so the fit goes by the steps that it explains best, and the error
    is the lower quartile's, as a share of the median step.
    """
    steps = np.concatenate([np.diff(layout.position(e.states), axis=0) for e in play])
    return _fit_steps(steps.astype(np.float64), play)


def fit_wrist(layout: Layout, play: Sequence[Episode]) -> tuple[Wrist, float]:
    """The same for the hand's turns, about whichever axes explain them better."""
    paths = [layout.hand_rotation(each.states).astype(np.float64) for each in play]
    turns = np.concatenate([turn_between(path[:-1], path[1:]) for path in paths])
    own = rotate(inverse(np.concatenate([path[:-1] for path in paths])), turns)
    fits = [_fit_steps(each, play) for each in (turns, own)]
    own_axes = fits[1][1] < _CLEARLY_LESS * fits[0][1]
    arm, error = fits[own_axes]
    response = np.average(arm.response, weights=np.linalg.norm(arm.gain, axis=0) + 1e-12)
    start = nearest_rotation(np.mean([path[:1] for path in paths], axis=0)).astype(np.float32)
    return Wrist(arm.gain, float(response), own_axes, start), error


def without_sway(arm: Arm, wrist: Wrist) -> Arm | None:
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


def _fit_steps(steps: np.ndarray, play: Sequence[Episode]) -> tuple[Arm, float]:
    usual = max(float(np.median(np.linalg.norm(steps, axis=1))), 1e-12)
    longest, size = max(map(len, play)), steps.shape[1]
    actions = np.stack([np.pad(e.actions, [(0, longest - len(e)), (0, 0)]) for e in play])
    taken = np.arange(longest) < np.array([[len(each)] for each in play])

    def fit(axis: int, response: float, inertia: float) -> tuple[float, np.ndarray, tuple]:
        pull = response * (1 - inertia)
        lagged = lfilter([pull], [1, pull - 1 - inertia, inertia], actions, axis=1)[taken]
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
    far, speed = np.full(size, 1e9, np.float32), float(np.linalg.norm(gain) / np.sqrt(size))
    error = np.percentile(np.linalg.norm([each[1] for each in best], axis=0), 25)
    return Arm(gain, response, inertia, -far, far, speed), float(error)


@dataclass(frozen=True)
class Sweep:
    """Out along `direction` at full speed, part of the way back, and then at rest."""

    arm: Arm
    direction: np.ndarray
    steps: int

    @property
    def actions(self) -> np.ndarray:
        """[steps, action_dim]."""
        action = self.direction @ np.linalg.pinv(self.arm.gain)
        share = np.arange(self.steps) / self.steps
        signs = np.select([share < 0.65, share < 0.8], [1, -1], 0)
        return np.outer(signs, action / max(np.abs(action).max(), 1e-12)).astype(np.float32)

    def start(self, count: int, rng: np.random.Generator) -> Decide:
        """Begin `count` equal sweeps."""
        actions = iter(self.actions)
        return lambda states: (np.tile(next(actions), (count, 1)),) * 2


def with_box(arm: Arm, layout: Layout, sweeps: Sequence[Episode], others: Sequence[Episode]) -> Arm:
    """`arm` with the box that its target never leaves, from a `Sweep` each way along each axis.

    A hand stops at a table as it does at a side of the box. But only there does its target stop
    too, so the place where the hand comes to rest after the way back tells the two apart.
    """
    places = [layout.position(each.states) for each in (*sweeps, *others)]
    visited = np.concatenate(places)
    for sweep, path in zip(sweeps, places, strict=False):
        steps = sweep.actions @ arm.gain
        back = steps[steps @ steps[0] < 0].sum(axis=0)
        turned, way = path[-1] - back, steps[0] / max(np.linalg.norm(steps[0]), 1e-12)
        beyond = turned @ way - (path @ way).max()
        if beyond > _SAME_PLACE * np.linalg.norm(back):
            places.append(turned[None])
        if beyond > (1 - _SAME_PLACE) * np.linalg.norm(back):  # it never came free: no side is near
            places.append(visited[[np.argmax(visited @ way)]] + arm.leash * way)
    inside = np.concatenate(places, dtype=np.float32)
    return replace(arm, low=inside.min(axis=0), high=inside.max(axis=0))


def with_floor(arm: Arm, layout: Layout, examples: Sequence[Episode]) -> Arm:
    """`arm` with its box's floor raised to where the hand stops in `examples`, if that is near it.

    A soft hand that is sent to the floor comes to rest on its object. A stiff learner that was
    sent there would jam that object against the table.
    """
    if len(arm.low) < 3:
        return arm
    rest = min(layout.position(each.states)[:, 2].min() for each in examples)
    if rest > arm.low[2] + ON_THE_FLOOR * arm.speed:
        return arm
    return replace(arm, low=np.append(arm.low[:2], rest).astype(np.float32))


def shared_columns(layout: Layout) -> Affine:
    """What both robots have: the effector, any opening, `scene`, and any rotation of the hand."""
    return side_by_side(layout.effector, scene(layout), layout.hand_rotation)


def scene(layout: Layout) -> Affine:
    """The objects, the goal, and the objects' rotations."""
    return side_by_side(layout.objects, layout.goal, layout.object_rotations)


def with_room(arm: Arm, layout: Layout, episodes: Sequence[Episode]) -> Arm:
    """`arm` in a roomy box around `episodes`. What stops a hand that turns depends on its turn."""
    visited = np.concatenate([layout.position(each.states) for each in episodes])
    room = 0.1 * np.ptp(visited, axis=0) + arm.leash
    return replace(arm, low=visited.min(axis=0) - room, high=visited.max(axis=0) + room)


def fill_inputs(layout: Layout, episodes: Sequence[Episode]) -> np.ndarray:
    """For each state but the last: the shared columns, their last change, and the last action."""
    read, rows = shared_columns(layout), []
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
    read, matrix = shared_columns(layout), np.zeros((inputs.shape[1], states.shape[1]))
    centred, spread = inputs - inputs.mean(axis=0), inputs.std(axis=0)
    scaled = centred / np.where(spread > 1e-6, spread, np.inf)
    targets, is_open = states - states.mean(axis=0), states.std(axis=0) > 1e-6
    # The fewest inputs that explain a column: the shared ones alone, if they do so exactly.
    for count, tolerance in ((read.size, 1e-3), (2 * read.size, 1e-3), (inputs.shape[1], 0.7)):
        weights = np.linalg.lstsq(scaled[:, :count], targets, rcond=tolerance / 30)[0]
        error = (scaled[:, :count] @ weights - targets).std(axis=0)
        fits = is_open & (error <= tolerance * states.std(axis=0))
        matrix[:count, fits] = weights[:, fits] / np.maximum(spread[:count, None], 1e-6)
        is_open &= ~fits
    offset = np.where(is_open, np.median(states, axis=0), states.mean(axis=0))
    offset -= inputs.mean(axis=0) @ matrix

    # Named columns are written exactly, even those that never varied in the expert's own scenes.
    named = np.array(read.matrix.any(axis=1))
    named[[c for r in layout.rotations if r and not r.shared for c in r.columns]] = False
    solve = np.linalg.pinv(read.matrix[named].astype(np.float64))
    others = read.offset + np.median(states, axis=0)[~named] @ read.matrix[~named]
    matrix[:, named], offset[named] = 0, -others @ solve
    matrix[: read.size, named] = solve
    return Affine(matrix.astype(np.float32), offset.astype(np.float32))
