"""All that motion shows of an arm's motors: their model, speeds, sag and stops."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from dail.control.chain.joint_control import delay_of, holding_action, ramp_lags, top_speed
from dail.control.chain.servos import fit_residual, fit_servos
from dail.control.chain.stops import find_stops
from dail.control.steps import steps_of
from dail.core.arrays import Affine
from dail.core.episodes import Episode, count_steps
from dail.geometry.chain import Chain
from dail.safety.drive import Reading

_NEAR_START = 50  # steps of play
_WORSE, _SLACK = 2.0, 0.05  # a factor on a miss, and a share of a fast step
_MOST_UNSEEN = 3.0  # times the speed seen: heavy fingers and gentle play seldom reach the top one
_USED = 0.8  # of the speed that the limits allow
_LAG_LEFT = 0.5  # of a servo's lag, when the rest is made up for within the limits


@dataclass(frozen=True, kw_only=True)
class Motors:
    """Of the joints, and then of any gripper's opening, in their own units.

    Attributes:
        servos: With `misses`, from `fit_servos`.
        speeds: Each one's fast step.
        residual: From `fit_residual`.
        stops: [2, joints], from `find_stops`.
        history: How many earlier actions `servos` reads.
        slews: [action_dim], the most that limits let each target change in a step; or infinity.
    """

    servos: Affine
    misses: np.ndarray
    speeds: np.ndarray
    residual: Affine
    stops: np.ndarray
    history: int
    slews: np.ndarray

    @property
    def delay(self) -> int:
        """The steps by which the joints act late."""
        return delay_of(self.servos, len(self.slews), self.residual.size)

    @property
    def lateness(self) -> float:
        """The `delay`; and the servos' lag, if the limits keep targets from jumping ahead."""
        lag = np.median(ramp_lags(self.servos, self.residual.size))
        return self.delay + float(_LAG_LEFT * lag * np.isfinite(self.slews).any())


def fit_motors(
    read: Reading,
    chain: Chain,
    play: Sequence[Episode],
    rehearsed: Sequence[Episode],
    history: int,
    slews: np.ndarray,
    known: Affine | None = None,
) -> Motors:
    """`read` gives the `chain`'s joints, and then any opening.

    Play soon leaves the poses in which the arm will work, and its inertia is another there. So
    with enough `rehearsed` steps, only the beginnings of its play count for the servos.

    A hand that lies on an object for a whole rehearsal seems to have dead motors. So while the new
    servos explain those beginnings far worse than the `known` ones, the oddest episode is left out.
    """
    count = len(chain.rest)
    grips = read.size > count
    motion = [*play, *rehearsed]
    beginnings = [each.beginning(_NEAR_START) for each in play]
    speeds = np.percentile(np.abs(steps_of(motion, read, history)[1]), 97, axis=0) + 1e-12
    # The actions before an episode count as zero, which would be a jump among gentle targets.
    skipped = history if np.isfinite(slews).any() else 0

    def missed(servos: Affine, episodes: Sequence[Episode]) -> np.ndarray:
        """Each joint's mean miss, in fast steps."""
        inputs, changes = steps_of(episodes, read, history)
        guesses = servos(inputs).clip(-speeds, speeds)
        return np.abs((guesses - changes) / speeds)[:, :count].mean(axis=0)

    free = list(rehearsed)
    while True:
        working = [*(beginnings if count_steps(free) >= count_steps(play) / 2 else play), *free]
        servos, misses = fit_servos(working, read, history, speeds, grips, skipped)
        if not (known and free):
            break
        if (missed(servos, beginnings) < _WORSE * missed(known, beginnings) + _SLACK).all():
            break
        del free[int(np.argmax([missed(known, [each]).max() for each in free]))]

    targets = np.abs(holding_action(servos, len(slews)).matrix[:count] / slews).max(axis=1)
    possible = np.divide(_USED, targets, out=np.zeros(count), where=targets > 0)
    possible = np.append(possible, [top_speed(servos, count)] if grips else [])
    speeds = np.clip(possible, speeds, _MOST_UNSEEN * speeds).astype(speeds.dtype)
    units = speeds[:count]

    def in_fast_steps(episodes: Sequence[Episode]) -> list[np.ndarray]:
        """The joints' positions, their steps from there, and those that `servos` expects."""
        inputs, changes = steps_of(episodes, read, history)
        return [each[:, :count] / units for each in (inputs, changes, servos(inputs))]

    joints, made, expected = in_fast_steps(motion)
    before, after = (chain(each * units)[0][:, :3, 3] for each in (joints, joints + made))
    stride = np.percentile(np.linalg.norm(after - before, axis=1), 95) + 1e-12
    stops = units * find_stops(joints, made, expected.clip(-1, 1), before[:, 2] / stride)

    joints, made, expected = in_fast_steps(working)
    residual = fit_residual(chain(joints * units)[1][:, 2], joints, made, expected, units)
    found = {"misses": misses, "speeds": speeds, "stops": stops, "slews": slews}
    return Motors(servos=servos, residual=residual, history=history, **found)
