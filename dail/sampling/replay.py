"""A replay buffer that relabels goals in hindsight and favours episodes where something moved."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from dail.core.episodes import Episode
from dail.core.specs import Spec
from dail.envs.rewards import GoalReward

# A move counts from this share of the usual distance to the goal: 2 cm on Fetch's table.
_MOVE = 0.12
_INFO = "info/"


class Sample(NamedTuple):
    """A batch of transitions, one in each row."""

    state: np.ndarray
    action: np.ndarray
    reward: np.ndarray
    next_state: np.ndarray
    terminated: np.ndarray
    failed: np.ndarray  # terminated without success


class ReplayBuffer:
    """A ring of transitions.

    The oldest rows are overwritten first, so the rest of a surviving row's episode survives too,
    and `steps_left` is all that relabelling needs to stay inside it.
    """

    def __init__(self, spec: Spec, capacity: int, example: Episode, reward: GoalReward | None):
        self.spec = spec
        self.capacity = max(capacity, spec.horizon)
        self.reward = reward
        self.added = 0
        self._columns = {
            name: np.zeros((self.capacity, *values.shape[1:]), values.dtype)
            for name, values in self._rows(example).items()
        }
        self._goal_range = np.stack([example.states[0, spec.desired]] * 2)
        self._goal_distance = np.zeros(2)  # a sum over episodes, and their number

    def __len__(self) -> int:
        return min(self.added, self.capacity)

    @property
    def usual_way(self) -> float:
        """How far from its goal an episode starts, in the goal's own unit."""
        return float(self._goal_distance[0] / max(self._goal_distance[1], 1))

    @property
    def move_threshold(self) -> float:
        """How far the achieved goal must go to count as moved, in its own unit."""
        return _MOVE * self.usual_way

    def add(self, episode: Episode) -> bool:
        """Store `episode`; return whether it moved the achieved goal."""
        goals = episode.states[:, self.spec.desired]
        known = np.concatenate([goals, self._goal_range])
        self._goal_range = np.stack([known.min(0), known.max(0)])
        distance = np.linalg.norm(goals[0] - episode.states[0, self.spec.achieved])
        self._goal_distance += [float(distance), 1.0]
        rows = self._rows(episode)
        rows["moves"], rows["rises"] = self._outlook(episode.states[:, self.spec.achieved])
        places = (self.added + np.arange(len(episode))) % self.capacity
        for name, column in self._columns.items():
            column[places] = rows.get(name, 0)
        self.added += len(episode)
        return bool(rows["moves"][0])

    def sample(self, count: int, relabel: float, rng: np.random.Generator) -> Sample:
        """`count` transitions, of which the share `relabel` get a goal that was achieved later."""
        columns, spec = self._columns, self.spec
        rows = self._draw_rows(count, rng)
        state, next_state = columns["state"].take(rows, 0), columns["next_state"].take(rows, 0)
        reward, failed = columns["reward"][rows], columns["failed"][rows]
        terminated = columns["terminated"][rows]
        if self.reward is not None:
            chosen = np.flatnonzero(rng.random(count) < relabel)
            ahead = rng.integers(columns["steps_left"][rows[chosen]])
            later = (rows[chosen] + ahead) % self.capacity
            state[chosen, spec.desired] = columns["next_state"][later, spec.achieved]
            achieved, desired = next_state[:, spec.achieved], state[:, spec.desired]
            infos = {
                name.removeprefix(_INFO): column[rows]
                for name, column in columns.items()
                if name.startswith(_INFO)
            }
            reward = self.reward(achieved, desired, infos)
            terminated[chosen] = failed[chosen] | self.reward.terminated(
                achieved[chosen], desired[chosen], {k: v[chosen] for k, v in infos.items()}
            )
        next_state[:, spec.desired] = state[:, spec.desired]
        return Sample(
            state, columns["action"].take(rows, 0), reward, next_state, terminated, failed
        )

    def arrays(self) -> dict[str, np.ndarray]:
        """Everything that `restore` needs."""
        return {name: column[: len(self)] for name, column in self._columns.items()} | {
            "added": np.array(self.added),
            "goal_range": self._goal_range,
            "goal_distance": self._goal_distance,
        }

    def restore(self, arrays: Mapping[str, np.ndarray]) -> None:
        """Take over what `arrays` returned."""
        self.added = int(arrays["added"])
        self._goal_range = arrays["goal_range"].copy()
        self._goal_distance = arrays["goal_distance"].copy()
        for name, column in self._columns.items():
            column[: len(self)] = arrays[name]

    def _rows(self, episode: Episode) -> dict[str, np.ndarray]:
        steps_left = np.arange(len(episode), 0, -1, dtype=np.int32)
        terminated = (steps_left == 1) & episode.terminated
        succeeded = episode.successes is not None and episode.successes[-1]
        infos = episode.infos if self.reward is not None and self.reward.reads_info else {}
        return {
            "state": episode.states[:-1],
            "action": episode.actions,
            "reward": np.asarray(episode.rewards, np.float32),
            "next_state": episode.states[1:],
            "terminated": terminated,
            "failed": terminated & (not succeeded),
            "steps_left": steps_left,
            "moves": np.zeros(len(episode), bool),
            "rises": np.zeros((len(episode), self.spec.goal_dim), bool),
        } | {_INFO + key: values for key, values in infos.items()}

    def _outlook(self, achieved: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Per step: does the achieved goal move later, and which coordinates rise, in range?"""

        def later_maximum(values: np.ndarray) -> np.ndarray:
            return np.maximum.accumulate(values[::-1])[::-1][1:]

        threshold = self.move_threshold
        now = achieved[:-1]
        reach = np.maximum(later_maximum(achieved) - now, now + later_maximum(-achieved))
        low, high = self._goal_range
        in_range = ((achieved > low - threshold) & (achieved < high + threshold)).all(axis=1)
        highest = later_maximum(np.where(in_range[:, None], achieved, -np.inf))
        return np.linalg.norm(reach, axis=1) > threshold, highest - now > threshold

    def _draw_rows(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """Weight 1, plus 10 before a move, plus up to 60 before a rare rise such as a lift."""
        size = len(self)
        groups = [np.flatnonzero(self._columns["moves"][:size])]
        groups += [np.flatnonzero(rises) for rises in self._columns["rises"][:size].T]
        masses = np.array(
            [size, 10 * len(groups[0]), *(min(60 * len(g), 0.6 * size) for g in groups[1:])]
        )
        everywhere, *counts = rng.multinomial(count, masses / masses.sum())
        draws = [rng.choice(group, number) for group, number in zip(groups, counts, strict=True)]
        return rng.permutation(np.concatenate([rng.integers(size, size=everywhere), *draws]))
