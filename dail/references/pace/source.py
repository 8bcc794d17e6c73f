"""Moving at the velocity that the expert would have now."""

from dataclasses import dataclass

import numpy as np

from dail.control.gait.controller import Gait
from dail.control.reference import EFFECTOR, Reference, Target
from dail.controllers.interface import Memory, zeros
from dail.controllers.network import Network
from dail.core.arrays import Affine, Array, clip, namespace


@dataclass(frozen=True)
class Paced:
    """The expert's velocity is `usual`, [steps, velocity_dim], at each step of an episode.

    Where there is a `goal`, `by_goal` maps that to what the expert adds.
    """

    usual: np.ndarray
    goal: Affine | None = None
    by_goal: Network | None = None

    def memory(self, count: int) -> Memory:
        """The steps so far."""
        return zeros(count, {"step": 1})

    def next_reference(self, state: Array, body: Gait, memory: Memory) -> tuple[Reference, Memory]:
        """See `ReferenceSource`. The target is a velocity alone."""
        xp = namespace(state)
        step = xp.minimum(memory["step"], self.usual.shape[0] - 1.0)
        velocity = xp.take(self.usual, xp.astype(step[:, 0], xp.int64), axis=0)
        if self.goal and self.by_goal:
            velocity = velocity + self.by_goal(self.goal(state))
        return {EFFECTOR: Target(None, velocity)}, {"step": step + 1}


@dataclass(frozen=True)
class Stroke:
    """Each action is a sine of one `period`, in steps, which `steering` of the state shifts.

    `amplitudes` and `phases` are [action_dim]. Over 1, an amplitude squares the wave off.
    """

    amplitudes: np.ndarray
    phases: np.ndarray
    period: float
    steering: Affine

    def memory(self, count: int) -> Memory:
        """The steps so far."""
        return {"step": np.zeros((count, 1), np.float32)}

    def act(self, state: Array, memory: Memory) -> tuple[Array, Memory]:
        """[N, action_dim] actions of the learner."""
        angles = memory["step"] * (2 * np.pi / self.period) + self.phases
        wave = self.amplitudes * namespace(state).sin(angles)
        return clip(wave + self.steering(state), -1.0, 1.0), {"step": memory["step"] + 1}
