"""Measurements of how a robot moves, from episodes that hold no reward."""

from collections.abc import Sequence

import numpy as np

from dail.core.episodes import Episode
from dail.scenarios.layout import Layout


def fast_step(paths: Sequence[np.ndarray]) -> float:
    """A *stride*: the 95th percentile of the lengths of the steps along these paths."""
    lengths = np.concatenate([np.linalg.norm(np.diff(path, axis=0), axis=1) for path in paths])
    return float(np.percentile(lengths, 95))


def dead_actions(layout: Layout, episodes: Sequence[Episode], delays: int = 4) -> list[int]:
    """Action columns that explain next to nothing of how any robot column changes."""
    robot, rows, changes = layout.robot, [], []
    for episode in episodes:
        values, steps = robot(episode.states), len(episode)
        change = np.diff(values, axis=0, prepend=values[:1])
        padded = np.pad(episode.actions, [(delays - 1, 0), (0, 0)])
        recent = np.stack([padded[age : age + steps] for age in range(delays)], axis=2)
        rows.append(np.hstack([recent.reshape(steps, -1), values[:-1], change[:-1]]))
        changes.append(change[1:])
    x, y = (np.concatenate(each).astype(np.float64) for each in (rows, changes))
    x, y = x - x.mean(axis=0), y - y.mean(axis=0)

    def residual(inputs: np.ndarray) -> np.ndarray:
        return np.var(y - inputs @ np.linalg.lstsq(inputs, y, rcond=1e-7)[0], axis=0)

    full, dead = residual(x) + 1e-6 * y.var(axis=0) + 1e-30, []
    for column in range(layout.spec.action_dim):
        without = np.delete(x, slice(column * delays, (column + 1) * delays), axis=1)
        if np.max(residual(without) / full) < 1.03:
            dead.append(column)
    return dead


def contact_distance(layout: Layout, episodes: Sequence[Episode], stride: float = np.inf) -> float:
    """How far the effector usually is from the first object when that moves."""
    size = layout.position_dim
    if layout.objects.size < size:
        return float("nan")
    objects, position, moves, gaps = layout.objects, layout.position, [], []
    for episode in episodes:
        place = objects(episode.states)[:, :size]
        moves.append(np.linalg.norm(np.diff(place, axis=0), axis=1))
        gaps.append(np.linalg.norm(place - position(episode.states), axis=1)[1:])
    move, gap = np.concatenate(moves), np.concatenate(gaps)
    # Well above sensor noise; and not only the fastest moves, which are an object flying off.
    stride = min(stride, fast_step(effector_paths(layout, episodes)))
    pushes = move > max(0.2 * stride, 6 * np.percentile(move, 25))
    return float(np.percentile(gap[pushes], 25)) if pushes.sum() >= 5 else float("nan")


def effector_paths(layout: Layout, episodes: Sequence[Episode]) -> list[np.ndarray]:
    """The effector's [T + 1, position_dim] positions in each episode, in the expert's frame."""
    position = layout.position
    return [position(episode.states) for episode in episodes]


def spread_of(points: np.ndarray) -> float:
    """The root mean square distance of [N, size] points from their mean."""
    return float(np.linalg.norm(points.std(axis=0)))
