"""Rehearsal: the learner's effector retraces the expert's recorded paths. No task is read."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from dail.control.arm import ArmController
from dail.control.pacing import Pacing
from dail.control.reference import EFFECTOR, Target
from dail.controllers.behaviours import Decide
from dail.core.arrays import join, length
from dail.geometry.rotations import nearest_rotation, turn_between, turned


@dataclass(frozen=True)
class Rehearsal:
    """Follows tours of `paths` with an `arm`, waiting for it as `shadow` does.

    Attributes:
        paths: [T, columns] each: a position, any opening, and any matrix of the hand.
        expert_stride: A fast step along them, in the expert's unit of length.
        horizon: The steps of a tour.
        noise: The standard deviation of what is added to each action.
        lags: Collects the effector's distances from its reference, an array for each step.
    """

    arm: ArmController
    paths: Sequence[np.ndarray]
    position_dim: int
    expert_stride: float
    horizon: int
    noise: float
    lags: list[np.ndarray] = field(default_factory=list)

    def start(self, count: int, rng: np.random.Generator) -> Decide:
        """Begin `count` tours, each from wherever its effector is."""
        arm = self.arm
        memory = arm.memory(count)
        progress = np.zeros((count, 1))
        tours = np.zeros(0)

        def decide(states: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            nonlocal memory, progress, tours
            if not tours.size:
                starts = arm.effector(states)
                if self.paths[0].shape[1] > arm.effector_dim:
                    starts = join(starts, arm.hand_rotation(states))
                tours = np.stack([self._tour(start, rng) for start in starts])
            target, share = self._next_target(states, tours, progress)
            progress = progress + share
            raw, memory = arm.follow({EFFECTOR: target}, states, memory)
            action = np.clip(raw + self.noise * rng.standard_normal(raw.shape), -1, 1).astype("f")
            memory["actions"][:, : arm.action_dim] = action
            return action, raw.astype("f")

        return decide

    def _next_target(
        self, states: np.ndarray, tours: np.ndarray, progress: np.ndarray
    ) -> tuple[Target, np.ndarray]:
        """The target after the [N, 1] `progress` along `tours`, and the share of a step to it."""
        arm = self.arm
        size = self.position_dim
        dim = self.arm.effector_dim
        lanes = np.arange(len(states))
        index = progress[:, 0].astype(int)
        before = tours[lanes, index]
        after = tours[lanes, index + 1]
        step = (after - before)[:, :dim]
        here = before[:, :dim] + progress % 1 * step
        lag = length((here - arm.effector(states))[:, :size])
        self.lags.append(lag[:, 0])
        share = Pacing().share(lag, step[:, :size], arm.stride)
        rotation = turn = None
        if tours.shape[2] > dim:
            turn = turn_between(before[:, dim:], after[:, dim:])
            rotation = turned(before[:, dim:], progress % 1 * turn)
            share = np.minimum(share, Pacing().turning_share(arm, states, rotation, turn))
            turn = share * turn
            rotation = turned(rotation, turn)
        step = share * step
        position, opening = np.hsplit(here + step, [size])
        return Target(position, step[:, :size], opening, step[:, size:], rotation, turn), share

    def _tour(self, start: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """The busy first halves of random paths, joined by straight lines."""
        points = [start]
        dim = self.arm.effector_dim
        weights = np.ones(len(start), start.dtype)
        weights[dim:] = self.expert_stride / (self.arm.turn_stride or 1) / 2

        def gap(path: np.ndarray) -> float:
            return float(np.linalg.norm(weights * (path[0] - points[-1])))

        while len(points) <= self.horizon + 1:
            path = min((self.paths[i] for i in rng.integers(len(self.paths), size=8)), key=gap)
            hops = int(gap(path) / (0.5 * self.expert_stride))
            line = np.linspace(points[-1], path[0], hops + 2)[1:-1][: self.horizon + 1]
            points += [*line, *path[: len(path) // 2 + 1]]
        tour = np.array(points[: self.horizon + 2])
        return join(tour[:, :dim], nearest_rotation(tour[:, dim:])) if len(start) > dim else tour
