"""Which motors move which effector? Play shows, since each motor's action varies on its own."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from dail.control.reference import effector_name
from dail.control.steps import Reader
from dail.core.arrays import side_by_side
from dail.core.episodes import Episode
from dail.core.errors import InputError
from dail.scenarios.layout import Layout

_LAGS = 4  # actions that may still be moving something
_CLEAR = 5.0  # an F statistic; over 800 steps, chance gives under 4, and a weak joint over 10
_SHARED = 0.2  # of a motor's greatest effect


@dataclass(frozen=True)
class Wiring:
    """The index of the effector that each part of a robot belongs to.

    Attributes:
        motors: [action_dim].
        columns: [robot columns], in the order of a layout's `body.columns`; -1 for none.
        is_shared: Whether any motor moves several effectors, as a hand's wrist does.
    """

    motors: np.ndarray
    columns: np.ndarray
    is_shared: bool = False

    def limb(self, layout: Layout, index: int) -> Layout:
        """The layout of one arm, as if it were a robot of its own."""
        limb = layout.limbs[index]
        body = layout.body
        turns = {column for each in layout.hands for column in each.turn}
        own = {c for c, owner in zip(body.columns, self.columns, strict=True) if owner == index}
        own = own - turns | set(limb.hand.turn)
        kept: dict[str, Any] = {
            key: [c for c in getattr(body, key) if c in own]
            for key in ("columns", "joints", "steady")
        }
        low, high = (
            each.ravel()[self.motors == index]
            for each in (layout.spec.action_low, layout.spec.action_high)
        )
        spec = replace(layout.spec, action_low=low, action_high=high)
        return replace(limb, spec=spec, body=replace(body, **kept))

    def motion(self, episodes: Sequence[Episode], index: int) -> list[Episode]:
        """`episodes` of the whole robot, with only that arm's actions."""
        return [each.of_motors(self.motors == index) for each in episodes]


def find_wiring(layout: Layout, play: Sequence[Episode]) -> Wiring:
    """A motor that shows on no effector, as one that spins a hand, joins those that move the same
    other columns; or else its neighbour."""
    reads = [side_by_side(each.effector, each.pick(list(each.hand.turn))) for each in layout.limbs]
    effects = np.array([_effects(each, play).max(axis=0) for each in reads])
    owners = effects.argmax(axis=0)
    clear = np.flatnonzero(effects.max(axis=0) > _CLEAR)
    if not clear.size:
        raise InputError("the learner's actions move none of its effectors; check `effector`")
    nearest = np.abs(np.arange(len(owners))[:, None] - clear).argmin(axis=1)
    motors = owners[clear[nearest]]
    on_columns = _effects(layout.pick(layout.body.columns), play)
    for motor in set(range(len(motors))) - set(clear.tolist()):
        together = np.minimum(on_columns[:, [motor]], on_columns[:, clear]).max(axis=0, initial=0)
        motors[motor] = motors[clear[together.argmax()] if together.max() > _CLEAR else motor]
    others = np.sort(effects, axis=0)[-2]
    is_shared = bool((others > np.maximum(2 * _CLEAR, _SHARED * effects.max(axis=0))).any())
    if not is_shared and (idle := set(range(len(reads))) - set(motors.tolist())):
        raise InputError(
            f"no action moves the learner's {effector_name(min(idle))}; check its columns"
        )
    columns = np.where(on_columns.max(axis=1) > _CLEAR, motors[on_columns.argmax(axis=1)], -1)
    return Wiring(motors, columns, is_shared)


def _effects(read: Reader, play: Sequence[Episode]) -> np.ndarray:
    """[columns, action_dim] F statistics: what each action adds to explaining a column's change."""
    play = [each for each in play if len(each) > 1]
    count = play[0].actions.shape[1]
    paths = [read(each.states).astype(np.float64) for each in play]
    last, now, after = (np.vstack([p[i : len(p) - 2 + i] for p in paths]) for i in range(3))
    padded = [np.pad(each.actions, [(_LAGS - 2, 0), (0, 0)]) for each in play]
    actions = np.vstack(
        [np.lib.stride_tricks.sliding_window_view(e, _LAGS, axis=0) for e in padded]
    )
    effects = np.zeros((now.shape[1], count))
    for column in np.flatnonzero(np.ptp(now, axis=0)):
        steps = np.array([now - last, after - now])[:, :, column]
        most = 1.5 * np.percentile(np.abs(steps), 95) + 1e-30  # more is a bump
        before, change = steps.clip(-most, most) / most
        place = (now[:, column] - now[:, column].mean()) / now[:, column].std()
        inputs = np.c_[actions.reshape(len(now), -1), place, before, np.ones(len(now))]
        inverse = np.linalg.inv(inputs.T @ inputs + 1e-6 * np.eye(inputs.shape[1]))
        weights = inverse @ inputs.T @ change
        noise = np.var(change - inputs @ weights) + 1e-4
        for motor, own in enumerate(np.arange(count * _LAGS).reshape(count, _LAGS)):
            gain = weights[own] @ np.linalg.solve(inverse[np.ix_(own, own)], weights[own])
            effects[column, motor] = gain / (_LAGS * noise)
    return effects
