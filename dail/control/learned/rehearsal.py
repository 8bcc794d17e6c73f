"""Rehearsal: the learner's effector retraces the expert's recorded paths. No task is read."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from dail.control.learned.controller import OPEN_SPACE, Tracker, pace, turning_pace
from dail.controllers.behaviours import Decide
from dail.core.arrays import join, length
from dail.geometry.rotations import nearest_rotation, turn_between, turned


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
        tours, dim = np.zeros(0), tracker.effector_dim
        turns = self.paths[0].shape[1] > dim

        def decide(states: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            nonlocal memory, progress, tours
            effector = tracker.effector(states)
            if not tours.size:
                starts = join(effector, tracker.rotation(states)) if turns else effector  # type: ignore[misc]
                tours = np.stack([self._tour(start, rng) for start in starts])
            index = progress[:, 0].astype(int)
            before, after = tours[lanes, index], tours[lanes, index + 1]
            step = (after - before)[:, :dim]
            here = before[:, :dim] + progress % 1 * step
            lag = length((here - effector)[:, :size])
            share = pace(lag, step[:, :size], tracker.stride, OPEN_SPACE * tracker.stride)
            if turns:
                turn = turn_between(before[:, dim:], after[:, dim:])
                rotation = turned(before[:, dim:], progress % 1 * turn)
                share = np.minimum(share, turning_pace(tracker, states, rotation, turn))
            reference, step = here + share * step, share * step
            if turns:
                reference = join(reference, turned(rotation, share * turn))
                step = join(step, share * turn)
            progress = progress + share
            self.lags.append(lag[:, 0])
            raw, memory = tracker.follow(states, reference, step, memory)
            action = np.clip(raw + self.noise * rng.standard_normal(raw.shape), -1, 1).astype("f")
            memory["actions"][:, : tracker.action_dim] = action
            return action, raw.astype("f")

        return decide

    def _tour(self, start: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """The busy first halves of random paths, joined by straight lines."""
        points, dim = [start], self.tracker.effector_dim
        weights = np.ones(len(start), start.dtype)
        weights[dim:] = self.expert_stride / (self.tracker.turn_stride or 1) / 2

        def gap(path: np.ndarray) -> float:
            return float(np.linalg.norm(weights * (path[0] - points[-1])))

        while len(points) <= self.horizon + 1:
            path = min((self.paths[i] for i in rng.integers(len(self.paths), size=8)), key=gap)
            hops = int(gap(path) / (0.5 * self.expert_stride))
            line = np.linspace(points[-1], path[0], hops + 2)[1:-1][: self.horizon + 1]
            points += [*line, *path[: len(path) // 2 + 1]]
        tour = np.array(points[: self.horizon + 2])
        return join(tour[:, :dim], nearest_rotation(tour[:, dim:])) if len(start) > dim else tour
