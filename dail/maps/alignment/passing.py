"""What passes around the state map: no proxy episode gives it a reason to get objects right."""

from collections.abc import Sequence
from dataclasses import astuple
from typing import NamedTuple

import numpy as np

from dail.control.gripper.linear import moves_fingers
from dail.core.arrays import Affine, picking
from dail.core.episodes import Episode
from dail.core.regression import robust_fit
from dail.scenarios.layout import Layout

_EXACT = 1e-3  # of a column's spread
_MOST_ROWS = 4000


class Passing(NamedTuple):
    """`rewrite` maps (f's output, the learner's observation) to the expert's observation.

    `unread` flags the learner's observation columns that f does not read: objects and fingers.
    """

    rewrite: Affine
    unread: np.ndarray


def find_passing(
    expert: Layout,
    theirs: Sequence[Episode],
    learner: Layout,
    ours: Sequence[Episode],
    *,
    with_effector: bool,
    with_opening: bool = True,
) -> Passing:
    """The objects that both observations hold, and if asked the effector and its opening.

    The episodes are any motion of each robot. They show which other columns follow from those.
    """
    size, own_size = expert.spec.observation_dim, learner.spec.observation_dim
    pairs = list(zip(expert.things, learner.things, strict=True))
    pairs += list(zip(expert.hands, learner.hands, strict=True)) * with_effector
    matrix = np.eye(size + own_size, size)
    offset = np.zeros(size)
    for into, source in pairs:
        if max(into.position) < size and max(source.position) < own_size:
            point = learner.points([source.position], [source.offset])
            matrix[:, into.position] = np.pad(point.matrix[:own_size], [(size, 0), (0, 0)])
            offset[into.position] = point.offset - (into.offset or 0.0)
    rows = _rows(theirs, size)
    unread = _about_objects(learner, _rows(ours, own_size))
    for limb, source_limb in zip(expert.limbs, learner.limbs, strict=True):
        if with_opening and source_limb.has_gripper and moves_fingers(limb, theirs):
            fingers = limb.gripper_columns
            unread[source_limb.gripper_columns] = True
            widths = rows @ limb.openings.matrix[:size] + limb.openings.offset
            slope, shut = np.polyfit(widths[:, 0], rows[:, fingers], 1)
            read = source_limb.openings
            matrix[:, fingers] = np.pad(read.matrix[:own_size], [(size, 0), (0, 0)]) * slope
            offset[fingers] = read.offset * slope + shut
    rewrite = Affine(matrix, offset).then(_completion(expert, rows))
    return Passing(Affine(*(each.astype(np.float32) for each in astuple(rewrite))), unread)


def _rows(episodes: Sequence[Episode], size: int) -> np.ndarray:
    rows = np.concatenate([each.states[:, :size] for each in episodes])
    return rows[:: -(-len(rows) // _MOST_ROWS)].astype(np.float64)


def _named(layout: Layout, size: int) -> tuple[list[int], list[int]]:
    """The effector's and the objects' columns, as far as the observation holds them."""
    objects = [column for group in layout.object_columns for column in group]
    return [c for c in layout.position_columns if c < size], [c for c in objects if c < size]


def _linear_in(rows: np.ndarray, columns: list[int]) -> tuple[Affine, np.ndarray]:
    """The best linear map from these `columns` to all, and flags for those it gives exactly."""
    known = np.column_stack([rows[:, columns], np.ones(len(rows))])
    weights = np.linalg.lstsq(known, rows, rcond=1e-9)[0]
    exact = (known @ weights - rows).std(axis=0) < _EXACT * rows.std(axis=0)
    exact[columns] = False
    return picking(columns, rows.shape[1]).then(Affine(weights[:-1], weights[-1])), exact


def _completion(layout: Layout, rows: np.ndarray) -> Affine:
    """Recomputes the columns that follow from effector and objects, such as their difference.

    Other columns outside `robot`, such as an object's velocity, are as they are when it rests.
    """
    size = rows.shape[1]
    effector, objects = _named(layout, size)
    matrix, offset = np.eye(size), np.zeros(size)
    if not objects:
        return Affine(matrix, offset)
    line, exact = _linear_in(rows, effector + objects)
    matrix[:, exact] = line.matrix[:, exact]
    offset[exact] = line.offset[exact]
    robot = [column for column in layout.body.columns if not exact[column]]
    known = np.column_stack([rows[:, robot], np.ones(len(rows))])
    for column in sorted(set(np.flatnonzero(~exact).tolist()) - {*robot, *effector, *objects}):
        spread = max(rows[:, column].std(), 1e-9)
        weights = spread * robust_fit(known, rows[:, column] / spread)
        matrix[:, column] = 0
        matrix[robot, column] = weights[:-1]
        offset[column] = weights[-1]
    return Affine(matrix, offset)


def _about_objects(layout: Layout, rows: np.ndarray) -> np.ndarray:
    size = rows.shape[1]
    effector, objects = _named(layout, size)
    if not objects:
        return np.zeros(size, bool)
    derived = _linear_in(rows, effector + objects)[1] & ~_linear_in(rows, effector)[1]
    return derived | ~np.isin(np.arange(size), [*layout.body.columns, *effector])
