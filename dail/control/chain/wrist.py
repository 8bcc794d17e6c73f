"""Which columns are the hand's rotation, and in which format? One that a rigid chain can explain.

They are needed only to identify the chain, which from then on gives the rotation by itself.
"""

from collections.abc import Iterator, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from dail.core.episodes import Episode
from dail.geometry.chain import Chain
from dail.geometry.chain_fit import POOR_CHAIN, fit_reordered
from dail.geometry.rotations import to_matrix, turn_between
from dail.scenarios.layout import Layout

_UNIT = 0.05  # how far a quaternion's length, or a matrix's axes, may be from those of a rotation
_TRIED = 3  # of the likeliest readings; the right one has always been among the first two
_UNLIKELY = 0.5  # by `_Twists.oddness`, which is under 0.1 for the right one
_FEWEST_STEPS = 40
_EULER = ("xyz", "XYZ", "ZYX")  # in SciPy's words: capitals are about the hand's own axes


class FoundChain(NamedTuple):
    """A `chain`, its joints' `order` from the base, and whether the hand's rotation was seen."""

    chain: Chain
    order: np.ndarray
    sees_rotation: bool


def find_chain(
    layout: Layout, play: Sequence[Episode], joints: np.ndarray, columns: Sequence[int]
) -> FoundChain | None:
    """The chain of hinges and slides that explains the hand's motion in `play`, if one does.

    Args:
        joints: [N, joints] positions in all states of `play`.
        columns: The state columns in which to look for a rotation, if the layout has none posed.
    """
    states = np.vstack([each.states for each in play])
    places = np.pad(layout.position(states), [(0, 0), (0, 3 - layout.position_dim)])
    is_step = np.hstack([np.arange(len(each) + 1) < len(each) for each in play])[:-1]
    is_true = ~_is_clipped(places[:, : layout.position_dim])
    is_step = np.append(is_step & is_true[1:], False)[is_true][:-1]
    if is_step.sum() < _FEWEST_STEPS:
        return None
    states, places, joints = states[is_true], places[is_true], joints[is_true]
    twists = _Twists(joints, places, is_step)
    if posed := layout.rotation(0):
        readings = [posed(states)]
    else:
        to_expert = Rotation.from_euler("z", layout.frame.yaw_degrees, degrees=True).as_matrix()
        readings = [(to_expert @ each).reshape(-1, 9) for each in _readings(states, columns)]
        oddness = np.array([twists.oddness(each) for each in readings])
        readings = [readings[i] for i in oddness.argsort()[:_TRIED] if oddness[i] < _UNLIKELY]
    given = np.arange(joints.shape[1])
    tries: list[tuple] = [(each, twists.orders(each)) for each in readings]
    if not layout.turns_hand:
        tries.append((None, [given, given[::-1]]))
    for rotations, orders in tries:
        chain, error, order = fit_reordered(joints, orders, places, rotations)
        if error < POOR_CHAIN:
            return FoundChain(chain, order, rotations is not None)
    return None


def _is_clipped(places: np.ndarray) -> np.ndarray:
    """[N] flags. An observation's bounds may cut off where the hand is, as Meta-World's do."""
    is_cut = [places == each for each in (places.min(axis=0), places.max(axis=0))]
    return np.any([each & (np.ptp(places, axis=0) > 0) for each in is_cut], axis=(0, 2))


def _readings(states: np.ndarray, columns: Sequence[int]) -> Iterator[np.ndarray]:
    """Every way to read neighbouring `columns` as [N, 3, 3] rotations."""
    for first, size in product(columns, (4, 9, 6, 3)):
        if not set(range(first, first + size)) <= set(columns):
            continue
        values = states[:, first : first + size].astype(np.float64)
        if size == 3:
            radians = np.radians(values) if np.abs(values).max() > 2 * np.pi else values
            yield Rotation.from_rotvec(radians).as_matrix()
            yield from (Rotation.from_euler(each, radians).as_matrix() for each in _EULER)
        elif size == 4 and np.abs(np.linalg.norm(values, axis=1) - 1).max() < _UNIT:
            yield from (to_matrix(values, each).reshape(-1, 3, 3) for each in ("wxyz", "xyzw"))
        elif size > 4:
            for axes in (values.reshape(len(values), -1, 3), values.reshape(len(values), 3, -1).mT):
                if np.abs(axes @ axes.mT - np.eye(size // 3)).max() < _UNIT:
                    matrices = np.stack(
                        [axes[:, 0], axes[:, 1], np.cross(axes[:, 0], axes[:, 1])], 1
                    )
                    yield from (matrices.mT, matrices) if size == 6 else (matrices,)


class _Twists:
    """Each joint's twist at the middle of the play, and how the others change it, by regression."""

    def __init__(self, joints: np.ndarray, places: np.ndarray, is_step: np.ndarray) -> None:
        self.is_step = is_step
        self.count = joints.shape[1]
        poses, travel = self._halfway((joints - joints.mean(axis=0)) / (joints.std() + 1e-12))
        self.places, self.steps = self._halfway(
            (places - places.mean(axis=0)) / places.std(0).sum()
        )
        poses -= poses.mean(axis=0)
        terms = np.c_[np.ones(len(poses)), poses][:, :, None] * travel[:, None, :]
        self.solver = np.linalg.pinv(terms.reshape(len(poses), -1), 1e-4)

    def _halfway(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        before, after = values[:-1][self.is_step], values[1:][self.is_step]
        return (before + after) / 2, after - before

    def _fit(self, rotations: np.ndarray) -> np.ndarray:
        """[1 + joints, joints, 6]: the twists, and their change with each joint."""
        turns = turn_between(rotations[:-1], rotations[1:])[self.is_step]
        motion = np.c_[turns, self.steps - np.cross(turns, self.places)]
        return (self.solver @ motion).reshape(-1, self.count, 6)

    def oddness(self, rotations: np.ndarray) -> float:
        """Hinges all turn the hand equally fast, and move it at right angles to their axes."""
        turns, steps = np.split(self._fit(rotations)[0], 2, axis=1)
        rates = np.linalg.norm(turns, axis=1) + 1e-12
        along = np.abs(np.sum(turns * steps, axis=1)) / rates
        return rates.std() / rates.mean() + along.sum() / np.linalg.norm(steps, axis=1).sum()

    def orders(self, rotations: np.ndarray) -> list[np.ndarray]:
        """The likely orders of the joints. One carries the twists after it, and none before it."""
        carries = np.linalg.norm(self._fit(rotations)[1:], axis=2)
        found = np.argsort(-(carries > carries.T).sum(axis=1), kind="stable")
        listed = np.arange(self.count)[:: 1 if np.triu(carries - carries.T).sum() >= 0 else -1]
        return [listed] if np.array_equal(listed, found) else [listed, found]
