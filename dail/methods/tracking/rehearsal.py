"""Rehearsal: the learner's effector retraces the expert's recorded paths. No task is read."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from dail.methods.tracking.controller import OPEN_SPACE, Tracker, pace
from dail.policies.behaviours import Decide
from dail.policies.network import length


@dataclass(frozen=True)
class Rehearsal:
    """Follows tours of `paths`, waiting as `shadow` does. `lags` collects the distances."""

    tracker: Tracker
    paths: Sequence[np.ndarray]
    position_dim: int
    expert_stride: float
    horizon: int
    noise: float
    lags: list[np.ndarray] = field(default_factory=list)

    def start(self, count: int, rng: np.random.Generator) -> Decide:
        """Begin `count` tours, each from wherever its effector is."""
        tracker, size, lanes = self.tracker, self.position_dim, np.arange(count)
        memory, progress = tracker.memory(count), np.zeros((count, 1))
        tours = np.zeros(0)

        def decide(states: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            nonlocal memory, progress, tours
            effector = tracker.effector(states)
            if not tours.size:
                tours = np.stack([self._tour(start, rng) for start in effector])
            index = progress[:, 0].astype(int)
            step = tours[lanes, index + 1] - tours[lanes, index]
            here = tours[lanes, index] + progress % 1 * step
            lag = length((here - effector)[:, :size])
            share = pace(lag, step[:, :size], tracker.stride, OPEN_SPACE * tracker.stride)
            progress = progress + share
            self.lags.append(lag[:, 0])
            raw, memory = tracker.follow(states, here + share * step, share * step, memory)
            action = np.clip(raw + self.noise * rng.standard_normal(raw.shape), -1, 1).astype("f")
            memory["actions"][:, : tracker.action_dim] = action
            return action, raw.astype("f")

        return decide

    def _tour(self, start: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """The busy first halves of random paths, joined by straight lines."""
        points = [start]
        while len(points) <= self.horizon + 1:
            some = [self.paths[index] for index in rng.integers(len(self.paths), size=8)]
            path = min(some, key=lambda path: float(np.linalg.norm(path[0] - points[-1])))
            hops = int(np.linalg.norm(path[0] - points[-1]) / (0.5 * self.expert_stride))
            line = np.linspace(points[-1], path[0], hops + 2)[1:-1][: self.horizon + 1]
            points += [*line, *path[: len(path) // 2 + 1]]
        return np.array(points[: self.horizon + 2])
