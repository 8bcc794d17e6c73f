"""An identified arm's practice: it meets its stops, and its motors are fitted where they work."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from dail.control.chain.identify import IdentifiedArm
from dail.control.learned.practice import Practice
from dail.core.episodes import Episode

ROUNDS = 3
_NOISE = 0.15  # of a full action, and no more than it takes for `_SHAKING` of a fast step
_SHAKING = 0.25
_PLAY_STILL_FITS = 2.0  # times the miss of a fit without it


@dataclass(frozen=True)
class ChainPractice:
    """Rounds of `steps` along the `practice`'s paths, whose fast step is `stride`."""

    practice: Practice
    stride: float
    steps: int

    def rounds(self, arm: IdentifiedArm, play: Sequence[Episode]) -> list[Episode]:
        """Every round's episodes. Each is driven by a model of all before it."""
        rehearsed: list[Episode] = []
        for index in range(ROUNDS):
            better = improved(arm, play, rehearsed)
            controller = better.controller(self.stride, play)
            rehearsed += self.practice.rehearse(controller, self.steps, f"-{index}", _noise(better))
        return rehearsed


def improved(
    arm: IdentifiedArm, play: Sequence[Episode], rehearsed: Sequence[Episode]
) -> IdentifiedArm:
    """`arm`, fitted again. Play counts only if the model that it gives holds in rehearsal too.

    Random targets are far ones, which a servo pursues at its top speed and not in proportion.
    """
    if not rehearsed:
        return arm
    motion = [*play, *rehearsed]
    both, alone = (arm.refitted(each, motion, arm.history) for each in (motion, rehearsed))
    is_linear = both.usual_miss(rehearsed)[0] < _PLAY_STILL_FITS * alone.usual_miss(rehearsed)[0]
    return both if is_linear else alone


def _noise(arm: IdentifiedArm) -> np.ndarray:
    """[action_dim] standard deviations."""
    effects = (arm.servos.matrix[2 * arm.servos.size :] / arm.speeds)[:, : len(arm.joints)]
    effects = np.abs(effects.reshape(arm.history + 1, -1, len(arm.joints)).sum(axis=0)).max(axis=1)
    return np.minimum(_NOISE, _SHAKING / (effects + 1e-9))
