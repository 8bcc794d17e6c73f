"""Paths to rehearse that cover the expert's whole workspace, and so serve any of its tasks."""

from collections.abc import Sequence
from itertools import product

import numpy as np
from scipy.spatial.transform import Rotation, Slerp

from dail.control.cartesian.expert import CartesianExpert
from dail.evaluation.motion import spread_of
from dail.geometry.paths import spaced

_TOURS, _STEPS = 40, 160
_TREMOR, _BRISK, _SHIFT = 0.05, 0.15, 0.3  # as shares of the spread of demonstrations
_TURNS = 4  # in a tour
_PAUSE = 0.07  # the chance in each step that a hand that has arrived sets off again
_GRIP_CHANGE = 0.05  # the same for a new command to the fingers
_INSET = 0.1  # of the box's size: arms reach its sides, and seldom its corners


def workspace_tours(
    expert: CartesianExpert, start: np.ndarray, rng: np.random.Generator
) -> list[np.ndarray]:
    """[steps, followed] paths from near `start`, as the expert's hand would go between places."""
    arm = expert.arm
    fingers = expert.fingers
    size = len(expert.arm.low)
    inset = _INSET * (arm.high - arm.low)
    level = np.arange(size) < 2
    low = np.where(
        level, arm.low + inset, expert.lowest
    )  # right down to the table, and not into it

    def places() -> np.ndarray:
        return rng.uniform(low, np.maximum(low, arm.high - level * inset), (_TOURS, size))

    hand = places()
    target = hand.copy()
    goal = hand.copy()
    speed = np.zeros((_TOURS, 1))
    opening = np.tile(start[size:], (_TOURS, 1))
    squeeze = np.zeros((_TOURS, 1))
    rows = []
    for _ in range(_STEPS):
        arrived = np.abs(goal - target).max(axis=1, keepdims=True) < arm.speed
        anew = arrived & (rng.random((_TOURS, 1)) < _PAUSE)
        goal = np.where(anew, goal + rng.random((_TOURS, 1)) * (places() - goal), goal)
        speed = np.where(anew, arm.speed * rng.uniform(0.4, 1, (_TOURS, 1)), speed)
        target = target + np.clip(0.3 * (goal - target), -speed, speed)
        hand = hand + arm.response * (target - hand)
        if fingers:
            command = fingers.speed * rng.uniform(-1, 1, (_TOURS, 1))
            squeeze = np.where(rng.random((_TOURS, 1)) < _GRIP_CHANGE, command, squeeze)
            opening = np.clip(opening + squeeze, fingers.closed, fingers.widest)
        rows.append(np.hstack([hand, opening]))
    return list(np.stack(rows, axis=1).astype(np.float32))


def rim_tours(expert: CartesianExpert, start: np.ndarray) -> list[np.ndarray]:
    """[steps, followed] paths from `start` to the workspace's sides, where joints meet stops.

    Each goes up that side, and down to a corner. It is given out and back, and its fingers move.
    """
    arm = expert.arm
    size = len(arm.low)
    is_level = np.arange(size) < 2
    low = np.maximum(arm.low, expert.lowest) + _INSET * (arm.high - arm.low) * ~is_level
    high = arm.high - _INSET * (arm.high - arm.low) * ~is_level
    tours = []
    for axis, (side, corner) in product(range(min(size, 2)), [(low, high), (high, low)]):
        foot = np.where(is_level, start[:size], low)
        foot[axis] = side[axis]
        end = np.where(is_level & (np.arange(size) != axis), corner, foot)
        places = np.vstack([start[:size], foot, np.where(is_level, foot, high), end])
        gone = np.r_[0, np.linalg.norm(np.diff(places, axis=0), axis=1).cumsum()]
        at = np.arange(0, gone[-1] + arm.speed, max(arm.speed, gone[-1] / _STEPS))
        columns = [np.interp(at, gone, each) for each in places.T]
        if fingers := expert.fingers:
            sweep = (fingers.widest - fingers.closed) / (fingers.speed + 1e-12)  # steps
            shut = np.clip(0.5 - np.cos(np.arange(len(at)) / max(sweep, 4)), 0, 1)
            columns.append(fingers.widest + shut * (fingers.closed - fingers.widest))
        tour = np.stack(columns, axis=1, dtype=np.float32)
        tours.append(np.vstack([tour, tour[::-1]]))
    return tours


def with_turns(tour: np.ndarray, rotations: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """`tour`, with a hand that turns between some of the expert's [N, 9] `rotations`."""
    keys = Rotation.from_matrix(rng.choice(rotations, _TURNS + 1).reshape(-1, 3, 3))
    turning = Slerp(np.linspace(0, 1, _TURNS + 1), keys)(np.linspace(0, 1, len(tour)))
    return np.hstack([tour, turning.as_matrix().reshape(-1, 9)], dtype=np.float32)


def at_clock(paths: Sequence[np.ndarray], clock: float) -> list[np.ndarray]:
    """The same paths, with a point for every `clock` steps."""

    def resampled(path: np.ndarray) -> np.ndarray:
        times = np.arange(0, len(path) - 1 + clock, clock)
        return np.stack([np.interp(times, range(len(path)), each) for each in path.T], 1, dtype="f")

    return [resampled(path) for path in paths]


def at_own_pace(
    paths: Sequence[np.ndarray], size: int, stride: float, horizon: int, rng: np.random.Generator
) -> list[np.ndarray]:
    """A few demonstrated `paths`, whatever their frame rate and pauses, as a learner would go.

    Their first `size` columns are a position. The learner's fast step is `stride`, and its episode
    has `horizon` steps. Copies are shifted sideways, as other scenes would shift them.
    """
    spread = spread_of(np.concatenate(paths)[:, :size])
    paths = [path[[*spaced(path[:, :size], _TREMOR * spread), -1]] for path in paths]
    gone = [np.r_[0, np.linalg.norm(np.diff(p[:, :size], axis=0), axis=1).cumsum()] for p in paths]
    needed = 4 * np.median([each[-1] for each in gone]) / horizon
    step = max(min(max(_BRISK * spread, needed), stride), 1e-3 * spread, 1e-12)
    found = []
    for index in range(max(_TOURS, len(paths))):
        path, way = paths[index % len(paths)], gone[index % len(paths)]
        at = np.arange(0, way[-1] + 2 * step, step)
        found.append(np.stack([np.interp(at, way, each) for each in path.T], 1, dtype="f"))
        found[-1][:, :2] += rng.normal(0, _SHIFT * spread, 2)[:size] * (index >= len(paths))
        found[-1] = found[-1][np.r_[: len(at), len(at) - 1 : -1 : -1]]  # out, and back again
    return found
