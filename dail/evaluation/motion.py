"""Measurements of how a robot moves, from episodes that hold no reward."""

from collections.abc import Sequence

import numpy as np

from dail.core.arrays import Affine, length
from dail.core.episodes import Episode
from dail.geometry.rotations import turn_between
from dail.scenarios.layout import Layout

_SETTLING = 3  # steps in which an object that was set down comes to rest


def fast_step(paths: Sequence[np.ndarray]) -> float:
    """A *stride*: the 95th percentile of the lengths of the steps along these paths."""
    lengths = np.concatenate([np.linalg.norm(np.diff(path, axis=0), axis=1) for path in paths])
    return float(np.percentile(lengths, 95))


def fast_turn(paths: Sequence[np.ndarray]) -> float:
    """The same in radians, for paths of [T + 1, 9] rotations; never quite zero."""
    turns = np.concatenate([turn_between(path[:-1], path[1:]) for path in paths])
    return max(float(np.percentile(np.linalg.norm(turns, axis=1), 95)), 1e-3)


def widest_turn(rotation: Affine, episodes: Sequence[Episode]) -> float:
    """How far from its first `rotation` a hand gets in a usual episode, in radians."""
    paths = [rotation(each.states) for each in episodes]
    return float(np.median([length(turn_between(path[:1], path)).max() for path in paths]))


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

    floor, count = 1e-6 * y.var(axis=0) + 1e-30, len(y)
    # The same fits, from no more rows than there are columns.
    x, y = np.hsplit(np.linalg.qr(np.hstack([x, y]), "r"), [x.shape[1]])

    def residual(inputs: np.ndarray) -> np.ndarray:
        misses = y - inputs @ np.linalg.lstsq(inputs, y, rcond=1e-7)[0]
        return np.sum(misses**2, axis=0) / count

    full, dead = residual(x) + floor, []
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


def first_touches(layout: Layout, episodes: Sequence[Episode], nudge: float) -> np.ndarray:
    """How far the effector is from the first object when that has first gone `nudge` from rest.

    One distance for each episode in which it does. Unlike `contact_distance`, this is not misled
    by an object that rolls on by itself.
    """
    size, gaps = layout.position_dim, []
    for episode in episodes if layout.objects.size >= size else ():
        states = episode.states[min(_SETTLING, len(episode) // 4) :]
        place = layout.objects(states)[:, :size]
        if step := np.argmax(np.linalg.norm(place - place[0], axis=1) > nudge):
            gaps.append(np.linalg.norm(layout.position(states[step]) - place[0]))
    return np.array(gaps)


def lifted_share(layout: Layout, episodes: Sequence[Episode], height: float) -> float:
    """The share of episodes in which the first object rises by `height`, and with the hand."""
    lifted = []
    for episode in episodes:
        place, hand = layout.objects(episode.states)[:, :3], layout.position(episode.states)
        up = place[:, 2] - place[0, 2] > height
        slip = np.linalg.norm(np.diff(place - hand, axis=0, prepend=0), axis=1)
        carried = up & (slip < 0.2 * height)
        rises = np.diff(place[-4:, 2]) > 2 * slip[-3:][: len(place) - 1]  # as the episode ends
        lifted.append(carried.sum() >= 3 or (rises.all() and place[-1, 2] > place[0, 2]))
    return float(np.mean(lifted))
