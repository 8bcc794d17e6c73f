"""A slow stroke, found on the robot by the cross-entropy method.

A stroke pays off only after a hundred steps. Gradients through that many steps of a model find
lunges and the model's own errors, and never a rhythm.
"""

from functools import partial
from typing import Any

import numpy as np
import scipy

from dail.control.gait.fit import GaitFit
from dail.controllers.behaviours import Acting
from dail.core.arrays import Affine
from dail.core.episodes import Episode, count_steps
from dail.core.progress import shown
from dail.core.seeding import stream
from dail.references.pace.source import Stroke

_PERIODS = 6  # in a try
_ROUNDS, _LAST_TRIES = 12, 2
_FEWEST_TRIES = 8  # in a round
_KEPT = 0.25  # the share of a round's tries that the next is drawn around
_INERTIA = 0.6  # of the spreads; they would collapse on the first stroke that moves at all
_VEERING = 0.2  # the cost of a `steady` column that ends one spread off; standing still costs 1


def can_stroke(body: GaitFit, period: int) -> bool:
    """Whether the expert's `period` is slow, its speed has no goal, and the learner cannot fall."""
    if period <= body.robot.settings.walking.unroll or body.expert.layout.goal.size:
        return False
    lengths = [len(each) for each in body.play()]
    return np.median(lengths) == max(lengths) and _tries(body, period) >= _FEWEST_TRIES


def find_stroke(body: GaitFit, period: int, velocity: np.ndarray) -> tuple[Stroke, dict[str, Any]]:
    """The stroke whose mean is the [velocity_dim] `velocity`, and the share of it that it makes."""
    layout = body.robot.layout
    rng = stream(body.robot.settings.seed, "strokes")
    steady = _steady(body)
    actions = layout.spec.action_dim
    sizes = [actions, actions, 1, steady.size * actions]
    mean, spread = np.repeat([1.5, 0, 0, 0], sizes), np.repeat([0.5, 2, 0.25, 0.25], sizes)
    spread[actions], phases = 0, slice(actions, 2 * actions)  # only differences of phase matter

    def stroke(numbers: np.ndarray) -> Stroke:
        amplitudes, angles, slower, gains = np.split(numbers.astype("f"), np.cumsum(sizes)[:-1])
        gains = gains.reshape(-1, actions)
        steering = Affine(steady.matrix @ gains, steady.offset @ gains)
        return Stroke(amplitudes, angles, period * float(np.exp(slower[0])), steering)

    def tried(index: int, candidates: np.ndarray) -> list[Episode]:
        behaviours = [Acting(stroke(each)) for each in candidates]
        collect = partial(body.robot.one_each, behaviours, _PERIODS * period)
        return body.robot.episodes(f"practice-{index:03d}", collect)

    def made(episode: Episode) -> np.ndarray:
        return _faded_mean(episode.states[:, layout.body.velocity])

    def cost(episode: Episode) -> float:
        miss = np.linalg.norm(made(episode) - velocity) / (np.linalg.norm(velocity) + 1e-12)
        return miss + _VEERING * np.square(_faded_mean(steady(episode.states[-2 * period :]))).sum()

    count = _tries(body, period)
    kept = int(_KEPT * count)
    weights = np.log((kept + 0.5) / np.arange(1, kept + 1))
    weights /= weights.sum()
    for index in shown(range(_ROUNDS), "finding a stroke"):
        candidates = mean + spread * rng.standard_normal((count, len(mean)))
        best = candidates[np.argsort([*map(cost, tried(index, candidates))])[:kept]]
        best[:, phases] += 2 * np.pi * np.round((best[0, phases] - best[:, phases]) / (2 * np.pi))
        before = mean
        mean = weights @ best
        found = np.sqrt(weights @ np.square(best - mean) + np.square(mean - before) / 2)
        spread = _INERTIA * spread + (1 - _INERTIA) * found
    last = np.mean([*map(made, tried(_ROUNDS, np.tile(mean, (_LAST_TRIES, 1))))], axis=0)
    kept_up = float(last @ velocity / (velocity @ velocity + 1e-12))
    return stroke(mean), {"tracker": "stroke", "kept_up": kept_up, "falls": 0.0}


def _tries(body: GaitFit, period: int) -> int:
    """In each round."""
    left = body.budget - count_steps(body.play())
    return (left // (_PERIODS * period) - _LAST_TRIES) // _ROUNDS


def _steady(body: GaitFit) -> Affine:
    """The `steady` columns, from their first values, in units of their spread in play."""
    read = body.robot.layout.pick(body.robot.layout.body.steady)
    play = body.play()
    rest = np.median([read(each.states[0]) for each in play], axis=0)
    spread = scipy.stats.iqr(
        np.vstack([read(each.states) for each in play]), axis=0, scale="normal"
    )
    scale = np.divide(1, spread, out=np.zeros(read.size), where=spread > 0)
    return Affine((read.matrix * scale).astype("f"), ((read.offset - rest) * scale).astype("f"))


def _faded_mean(rows: np.ndarray) -> np.ndarray:
    """A plain mean would depend on where in its sway the body ends."""
    return np.average(rows, axis=0, weights=np.hanning(len(rows) + 2)[1:-1])
