"""Episodes in dail's own units, and their storage inside a run folder."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from dail.core.storage import load_arrays, save_arrays


@dataclass(frozen=True)
class Episode:
    """T steps: T + 1 states and T of everything else.

    `raw_actions` are the actions before exploration noise. `terminated` is false when the time
    limit ended the episode. `infos` holds the numeric info entries, for rewards that read them.
    """

    states: np.ndarray
    actions: np.ndarray
    raw_actions: np.ndarray
    rewards: np.ndarray | None = None
    successes: np.ndarray | None = None
    terminated: bool = False
    infos: dict[str, np.ndarray] = field(default_factory=dict)

    def __post_init__(self) -> None:
        steps = len(self.actions)
        per_step = [self.raw_actions, self.rewards, self.successes, *self.infos.values()]
        if self.states.ndim != 2 or self.actions.ndim != 2 or len(self.states) != steps + 1:
            raise ValueError(f"states {self.states.shape} do not fit actions {self.actions.shape}")
        if any(array is not None and len(array) != steps for array in per_step):
            raise ValueError(f"every per-step array must have {steps} rows")

    def __len__(self) -> int:
        return len(self.actions)

    def every(self, count: int) -> "Episode":
        """With `count` steps as one, which has their first action and their last outcome."""
        first = np.arange(0, len(self), count)
        last = np.minimum(first + count, len(self)) - 1
        return Episode(
            self.states[np.append(0, last + 1)],
            self.actions[first],
            self.raw_actions[first],
            None if self.rewards is None else self.rewards[last],
            None if self.successes is None else self.successes[last],
            self.terminated,
            {key: values[last] for key, values in self.infos.items()},
        )

    def beginning(self, steps: int) -> "Episode":
        """The motion of its first `steps`, `terminated` only if it was within them."""
        actions, ended = self.actions[:steps], self.terminated and len(self) <= steps
        return Episode(
            self.states[: steps + 1], actions, self.raw_actions[:steps], terminated=ended
        )

    def of_motors(self, motors: np.ndarray) -> "Episode":
        """With only the actions that these [action_dim] flags choose."""
        return replace(
            self, actions=self.actions[:, motors], raw_actions=self.raw_actions[:, motors]
        )

    def motion_only(self) -> "Episode":
        """The episode without anything that says how well the task went."""
        return replace(self, rewards=None, successes=None, terminated=False, infos={})


class Transitions(NamedTuple):
    """The steps of many episodes, one per row."""

    state: np.ndarray
    action: np.ndarray
    raw_action: np.ndarray
    next_state: np.ndarray


def transitions(episodes: Sequence[Episode]) -> Transitions:
    """All steps of `episodes`: [steps, state_dim] states and [steps, action_dim] actions."""
    return Transitions(
        np.concatenate([episode.states[:-1] for episode in episodes]),
        np.concatenate([episode.actions for episode in episodes]),
        np.concatenate([episode.raw_actions for episode in episodes]),
        np.concatenate([episode.states[1:] for episode in episodes]),
    )


def count_steps(episodes: Sequence[Episode]) -> int:
    """The number of actions in all of `episodes`."""
    return sum(len(episode) for episode in episodes)


def episodes_checksum(episodes: Sequence[Episode]) -> int:
    """A CRC-32 of the states and actions; 0 for no episodes."""
    value = 0
    for episode in episodes:
        value = zlib.crc32(episode.states.tobytes() + episode.actions.tobytes(), value)
    return value


def save_motion(path: Path, episodes: Sequence[Episode], notes: Any = None) -> None:
    """Store states, actions and `notes`. Rewards and successes are left out on purpose."""
    arrays = {"lengths": np.array([len(episode) for episode in episodes], np.int64)}
    if episodes:
        for name in ("states", "actions", "raw_actions"):
            arrays[name] = np.concatenate([getattr(episode, name) for episode in episodes])
    save_arrays(path, arrays, notes)


def load_motion(path: Path) -> list[Episode]:
    """The episodes that `save_motion` stored."""
    arrays, _ = load_arrays(path)
    ends = np.cumsum(arrays["lengths"])
    return [
        Episode(
            arrays["states"][start + index : end + index + 1],
            arrays["actions"][start:end],
            arrays["raw_actions"][start:end],
        )
        for index, (start, end) in enumerate(zip(ends - arrays["lengths"], ends, strict=True))
    ]


def hold_out(episodes: list[Episode]) -> tuple[list[Episode], list[Episode]]:
    """Episodes to fit, and others to check the fit on: every tenth, or else the last one.

    Of fewer than three, which could not spare a whole one, it is the last tenth of the last one.
    """
    if len(episodes) >= 10 or not episodes:
        return [each for index, each in enumerate(episodes) if index % 10 != 9], episodes[9::10]
    *others, last = episodes
    if len(episodes) >= 3 or len(last) < 2:
        return others or [last], [last]
    cut = len(last) - max(1, len(last) // 10)
    first, rest = (
        Episode(last.states[a : b + 1], last.actions[a:b], last.raw_actions[a:b])
        for a, b in ((0, cut), (cut, len(last)))
    )
    return [*others, first], [rest]
