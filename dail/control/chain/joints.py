"""Which of a robot's columns are its joints? Its play shows: each follows an action of its own."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.optimize import linear_sum_assignment

from dail.core.arrays import picking
from dail.core.episodes import Episode
from dail.safety.drive import Reading
from dail.scenarios.layout import Layout

_LAGS = 5  # actions that may still be moving a joint
_DRIVEN = 0.1  # of its change; a joint's own action explains over a third, and chance a hundredth
_RATE, _COPY = 0.9, 0.9999  # correlations: of a speed with a change, and of a column with its copy
_ON_CIRCLE = 1e-3


@dataclass(frozen=True)
class Joints:
    """The state `columns` of each joint, [joints, 2]: its cosine and sine, or its position twice.

    An angle from a cosine and a sine is read within half a turn of its `centre`.
    """

    columns: np.ndarray
    centre: np.ndarray

    def __len__(self) -> int:
        return len(self.columns)

    def __getitem__(self, which: np.ndarray) -> Self:
        return type(self)(self.columns[which], self.centre[which])

    def reading(self, state_dim: int) -> Reading:
        """From states to the joints' positions."""
        first, second = (picking(each.tolist(), state_dim) for each in self.columns.T)
        endless = (self.columns[:, 0] != self.columns[:, 1]).astype(np.float32)
        return Reading(first, second if endless.any() else None, endless, self.centre)


def joints_among(columns: Sequence[int], states: np.ndarray) -> Joints:
    """One joint for each of `columns`, or for each pair that is on a unit circle in `states`."""
    squares = np.square(states[:: len(states) // 100 + 1, columns])
    on_circle = np.abs(squares[:, :, None] + squares[:, None, :] - 1).max(axis=0) < _ON_CIRCLE
    on_circle &= np.ptp(squares, axis=0) > _ON_CIRCLE
    partners = np.where(on_circle.any(axis=1), on_circle.argmax(axis=1), range(len(columns)))
    pairs = np.array([(columns[i], columns[j]) for i, j in enumerate(partners) if i <= j], int)
    cosines, sines = states[:, pairs].mean(axis=0).T
    centre = np.arctan2(sines, cosines) * (pairs[:, 0] != pairs[:, 1])
    return Joints(pairs, centre.astype(np.float32))


def moving_columns(layout: Layout, play: Sequence[Episode]) -> list[int]:
    """Those of the observation that change in most steps, and are not named as something else."""
    changes = np.vstack([np.diff(each.states, axis=0) for each in play])
    named = {*layout.hand.position, *layout.hand.gripper.columns}
    named |= {column for each in layout.things for column in (*each.position, *each.turn)}
    moves = np.mean(changes[:, : layout.spec.observation_dim] != 0, axis=0) > 0.3
    return [column for column in np.flatnonzero(moves).tolist() if column not in named]


def find_joints(layout: Layout, play: Sequence[Episode]) -> Joints | None:
    """At most one for each action but the gripper's, in the order of their columns."""
    play = [each for each in play if len(each) > 1]
    if not (play and (columns := moving_columns(layout, play))):
        return None
    candidates = joints_among(columns, np.vstack([each.states for each in play]))
    read = candidates.reading(layout.spec.state_dim).beside(layout.effector)
    paths = [read(each.states).astype(np.float64) for each in play]
    last, now, after = (np.vstack([p[i : len(p) - 2 + i] for p in paths]) for i in range(3))
    actions = np.vstack([_lagged(each.actions)[1:] for each in play])

    is_rate = (_correlations(after, after - now) > _RATE) & ~np.eye(read.size, dtype=bool)
    is_old_frame = (_correlations(after - now, now - last) > _COPY) & ~np.eye(read.size, dtype=bool)
    is_command = _correlations(after, actions[:, :, 0]) > _COPY
    is_other = np.any(np.hstack([is_rate, is_old_frame, is_command]), axis=1, keepdims=True)
    shares = np.array(
        [_explained(*each, actions) for each in zip(last.T, now.T, after.T, strict=True)]
    )
    if layout.has_gripper:
        shares[:, shares[-1].argmax()] = 0
    shares = (shares * ~is_other)[: len(candidates)]
    chosen, drivers = linear_sum_assignment(shares, maximize=True)
    chosen = chosen[shares[chosen, drivers] > _DRIVEN]
    return candidates[chosen] if len(chosen) else None


def _lagged(actions: np.ndarray) -> np.ndarray:
    """[T, action_dim, _LAGS]: each step's action, and those before it."""
    padded = np.pad(actions, [(_LAGS - 1, 0), (0, 0)])
    return np.lib.stride_tricks.sliding_window_view(padded, _LAGS, axis=0)[:, :, ::-1]


def _explained(last: np.ndarray, now: np.ndarray, after: np.ndarray, actions: np.ndarray) -> list:
    """Each action's share of a column's change, besides what the column's own past explains."""
    most = 1.5 * np.percentile(np.abs(after - now), 95)  # a bump, or an angle that wraps
    before, change = np.clip([now - last, after - now], -most, most)
    own = np.c_[np.ones(len(now)), now, before]

    def left(inputs: np.ndarray) -> float:
        return np.square(change - inputs @ np.linalg.lstsq(inputs, change)[0]).sum() + 1e-30

    alone = left(own)
    return [1 - left(np.c_[own, each]) / alone for each in actions.swapaxes(0, 1)]


def _correlations(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Their sizes, between each column of `first` and each of `second`."""
    first, second = ((x - x.mean(axis=0)) / (x.std(axis=0) + 1e-30) for x in (first, second))
    return np.abs(first.T @ second) / len(first)
