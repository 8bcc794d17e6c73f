"""A linear model of what actions do to an arm's joints and fingers.

It covers torques, and velocity and position servos, with lag or delay, in any order, sign and unit.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import least_squares

from dail.control.steps import Reader, steps_of
from dail.core.arrays import Affine
from dail.core.episodes import Episode
from dail.core.regression import robust_fit

_SLIGHT = 0.08  # of the largest effect on a joint; an action with less does not drive it
_BETTER = 0.7  # a term that does not leave this share of the miss, or less, only fits noise
_FITS = 0.05  # of a fast step
_EXACT = 0.003  # the same; a smaller miss is as good as none
_BUMP = 0.3  # the same; a larger one counts no more than this
_AT_STOP = 0.15  # of the fingers' range
_NEAR_END = 2.0  # fast steps; a joint that lies on its stop would seem to have a weak motor
_FEWEST_ROWS = 50
_LINEAR = 0.7  # of a fast step; a motor that is asked for more may be at its top speed
_RIDGE = 0.03  # of the longest lever; a lever that varied less says nothing
_FINE = 0.3  # of a fast step: the unit in which bumps are told from sag


def fit_servos(
    episodes: Sequence[Episode],
    read: Reader,
    history: int,
    speeds: np.ndarray,
    grips: bool,
    skipped: int = 0,
) -> tuple[Affine, np.ndarray]:
    """The model, from rows of `steps_of` to the change of the columns that `read` gives.

    Also returns its typical miss of each column, as a share of a usual step. `speeds` are their
    fast steps. If the robot `grips`, the last column is its opening. Each episode's first
    `skipped` steps are left out.
    """
    inputs, changes = (each.astype(np.float64) for each in steps_of(episodes, read, history))
    kept = np.concatenate([np.arange(len(each)) >= skipped for each in episodes])
    inputs, changes = inputs[kept], changes[kept]
    size = len(speeds)
    x = np.c_[inputs, np.ones(len(inputs))]
    lags = np.roll(np.arange(2 * size, inputs.shape[1]).reshape(history + 1, -1), 1, axis=0)
    weights, misses = np.zeros((x.shape[1], size)), np.zeros(size)
    for column in reversed(range(size)):
        speed = speeds[column]
        is_opening = grips and column == size - 1
        rows = _off_stops(x[:, column] / speed)
        if is_opening:
            rows = _between_stops(x[:, column], x[:, size + column], changes[:, column])
        motor = _Motor(x[rows], changes[rows, column] / speed, column, size + column, lags)
        found, miss = motor.of_fingers() if is_opening else motor.of_joint()
        if is_opening:  # whose action would leak into the joints', through what the fingers hit
            lags = lags[:, ~found[lags].any(axis=0)]
        weights[:, column] = found * speed
        misses[column] = miss / (np.abs(motor.y).mean() + 1e-12)
    return Affine(weights[:-1], weights[-1]), misses


Fit = tuple[np.ndarray, float]  # a weight for each input, and the typical miss


def _capped_mean(misses: np.ndarray) -> float:
    """Of a joint's misses. By the median, one that is mostly at top speed would need no action."""
    return float(np.minimum(np.abs(misses), _BUMP).mean()) + _EXACT


@dataclass(frozen=True)
class _Motor:
    """One column's steps `y`, in fast steps, and the inputs `x`, which end with a constant.

    `place` and `inertia` index its position and its last step among those. `lags` does so for the
    actions, [history + 1, action_dim], newest first. An action works on two steps in a row: more
    would let the fit cancel a false inertia, which no controller could then rely on.
    """

    x: np.ndarray
    y: np.ndarray
    place: int
    inertia: int
    lags: np.ndarray

    def of_joint(self) -> Fit:
        """With its own position if it is a position servo, or with other joints' torques."""
        own, delay = self._driver()
        taps = slice(delay, delay + 2)
        best = _simplest(self._one_way(own[taps], []), self._one_way(own[taps], [self.place, -1]))
        if best[1] >= _FITS / 2:
            best = _simplest(best, self._speed_limited(own[taps]))
        if best[0][self.place]:
            return best
        effects = self._linear([self.inertia, *self.lags[taps].flat])[0][self.lags]
        effects = np.abs(effects.sum(axis=0))
        drives = self.lags[taps, effects >= _SLIGHT * effects.max()]
        coupled = self._linear([self.inertia, *drives.flat])
        return min(best, coupled, key=_miss) if coupled[0][own[taps]].prod() >= 0 else best

    def of_fingers(self) -> Fit:
        """Fingers that only open or shut fit no line well, and would chatter under inertia."""
        own, delay = self._driver()
        best = min((self._linear([each], _median) for each in own[: delay + 1]), key=_miss)
        for more in ([], [self.place, -1], [self.inertia], [self.inertia, self.place, -1]):
            if (other := self._linear([*own[delay : delay + 2], *more], _median))[1] < _FITS:
                best = _simplest(best, other)
        return best

    def _driver(self) -> tuple[np.ndarray, int]:
        """The `lags` of the action that moves it, and the steps by which that is late."""
        own = min(self.lags.T, key=lambda each: self._plain_miss(list(each)))
        return own, min(range(len(own)), key=lambda d: self._plain_miss(list(own[d : d + 2])))

    def _one_way(self, taps: np.ndarray, more: list[int]) -> Fit:
        """Without a tap that only undoes the other, to make up for a false inertia."""
        both = self._linear([self.inertia, *taps, *more])
        if both[0][taps].prod() >= 0:
            return both
        return min((self._linear([self.inertia, each, *more]) for each in taps), key=_miss)

    def _plain_miss(self, terms: list[int]) -> float:
        """By least squares, which cannot explain a change of the action away as a bump."""
        inputs = self.x[:, [*terms, self.inertia, self.place, -1]]
        return float(np.std(self.y - inputs @ np.linalg.lstsq(inputs, self.y)[0]))

    def _linear(self, terms: list[int], typical: Callable = _capped_mean) -> Fit:
        found = np.zeros(self.x.shape[1])
        found[terms] = _FINE * robust_fit(self.x[:, terms], self.y / _FINE)
        return found, typical(self.x @ found - self.y)

    def _speed_limited(self, taps: np.ndarray) -> Fit:
        """A position servo that pursues a far target at its top speed; linear for a near one."""
        places, last = self.x[:, self.place], self.x[:, self.inertia]
        middle, spread = places.mean(), places.std() + 1e-12
        speed = np.abs(last).max() + 1e-12
        then = (np.c_[places, places - last][:, : len(taps)] - middle) / spread
        actions = self.x[:, taps]

        def misses(numbers: np.ndarray, saturate: Reader) -> np.ndarray:
            gain, pull, zero, inertia, *weights = numbers
            errors = saturate(np.exp(gain) * (actions - pull * then - zero))
            return errors @ weights + inertia * last / speed - self.y

        sign = np.sign((actions[:, 0] - actions[:, 0].mean()) @ (self.y - self.y.mean()))
        numbers = np.array([1, 0, 0, 0.5, *[0.3 * sign] * len(taps)])
        for saturate, scale in ((np.tanh, 0.1), (_clipped, 0.02)):  # a smooth one finds its way
            numbers = least_squares(
                misses, numbers, args=(saturate,), loss="soft_l1", f_scale=scale, max_nfev=40
            ).x
        gain, pull, zero, inertia, *weights = numbers
        slopes = np.exp(gain) * np.array(weights)
        found = np.zeros(self.x.shape[1])
        found[taps] = slopes
        found[self.place] = -slopes.sum() * pull / spread
        found[self.inertia] = inertia / speed + slopes[1:].sum() * pull / spread
        found[-1] = slopes.sum() * (pull * middle / spread - zero)
        return found, _capped_mean(misses(numbers, _clipped))


def _clipped(values: np.ndarray) -> np.ndarray:
    return values.clip(-1, 1)


def _median(misses: np.ndarray) -> float:
    """Of the fingers' misses, since they often rest on something."""
    return float(np.median(np.abs(misses))) + _EXACT


def _miss(fit: Fit) -> float:
    return fit[1]


def _simplest(plain: Fit, richer: Fit) -> Fit:
    return richer if richer[1] < _BETTER * plain[1] else plain


def fit_residual(
    lifts: np.ndarray,
    joints: np.ndarray,
    made: np.ndarray,
    expected: np.ndarray,
    speeds: np.ndarray,
) -> Affine:
    """What gravity adds to the joints' steps, in their own units, as a map from the `lifts`.

    A joint bears weight by the levers that it and the later ones have, which are how much each
    lifts the hand. So this holds in poses that play never visited.

    Args:
        lifts: [N, joints], the Jacobians' vertical rows.
        joints: [N, joints] positions, in units of `speeds`.
        made: The steps from there, and `expected` those of the servos' model.
    """
    middle = lifts.mean(axis=0)
    unit = np.abs(lifts).max() + 1e-12
    inputs = np.c_[(lifts - middle) / unit, np.ones(len(lifts))]
    found = []
    for places, fact, guess in zip(joints.T, made.T, expected.T, strict=True):
        rows = (np.abs(guess) < _LINEAR) & _off_stops(places)
        ridge = _RIDGE * np.sqrt(1 + rows.sum()) * np.eye(inputs.shape[1])
        missed = np.pad((fact - guess)[rows], (0, len(ridge)))
        found.append(_FINE * robust_fit(np.vstack([inputs[rows], ridge]), missed / _FINE))
    weights = np.transpose(found) * speeds
    matrix = weights[:-1] / unit
    return Affine(matrix.astype(np.float32), (weights[-1] - middle @ matrix).astype(np.float32))


def _off_stops(places: np.ndarray) -> np.ndarray:
    """Flags of the joint's [N] `places`, in fast steps, that are at neither end of its travel."""
    free = (places > places.min() + _NEAR_END) & (places < places.max() - _NEAR_END)
    return free if free.sum() >= _FEWEST_ROWS else np.ones(len(places), bool)


def _between_stops(opening: np.ndarray, last: np.ndarray, change: np.ndarray) -> np.ndarray:
    """Flags of the steps in which the fingers are free: neither near a stop, nor on an object."""
    low, high = np.percentile(opening, [3, 97])
    shares = (np.array([opening - last, opening, opening + change]) - low) / (high - low + 1e-12)
    free = ((shares > _AT_STOP) & (shares < 1 - _AT_STOP)).all(axis=0)
    free &= np.abs(change) > _FITS * np.percentile(np.abs(change), 97)
    return free if free.sum() >= _FEWEST_ROWS else np.ones(len(opening), bool)
