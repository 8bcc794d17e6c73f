"""An identified arm's practice: it meets its stops, and its motors are fitted where they work."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from dail.control.chain.identify import IdentifiedArm
from dail.control.chain.motors import Motors
from dail.control.learned.practice import Practice
from dail.core.episodes import Episode

ROUNDS = 4
_NOISE = 0.15  # of a full action, and no more than it takes for `_SHAKING` of a fast step
_SHAKING = 0.25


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
            better = arm.refitted(play, rehearsed) if rehearsed else arm
            controller = better.controller(self.stride, play)
            paths = self.practice.paths
            practice = replace(self.practice, paths=paths[index % len(paths) :: ROUNDS])
            rehearsed += practice.rehearse(
                controller, self.steps, f"-{index}", _noise(better.motors)
            )
        return rehearsed


def _noise(motors: Motors) -> np.ndarray:
    """[action_dim] standard deviations."""
    count = motors.residual.size
    effects = (motors.servos.matrix[2 * motors.servos.size :] / motors.speeds)[:, :count]
    effects = np.abs(effects.reshape(motors.history + 1, -1, count).sum(axis=0)).max(axis=1)
    return np.minimum(_NOISE, _SHAKING / (effects + 1e-9))
