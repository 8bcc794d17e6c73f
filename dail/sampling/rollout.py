"""The one loop that steps environments."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from dail.controllers.behaviours import Behaviour
from dail.core.episodes import Episode
from dail.core.errors import InputError
from dail.robots.guard import SUCCESS_KEYS
from dail.robots.robot import Batch, Step


def rollout(
    batch: Batch,
    behaviour: Behaviour,
    seeds: Sequence[int],
    horizon: int,
    watch: Callable[[], None] | None = None,
    until_success: int = 0,
) -> list[Episode]:
    """One episode per seed, side by side, of at most `horizon` steps. `watch` sees each state.

    With `until_success`, an episode ends once that many of its steps have been successes.
    """
    if on_batch := getattr(behaviour, "on_batch", None):  # one that reads the environments
        behaviour = on_batch(batch)
    states = [_finite(batch.reset(seeds), batch.name)]
    decide = behaviour.start(len(seeds), np.random.default_rng([*seeds, 1]))
    active, lengths = np.ones(len(seeds), bool), np.zeros(len(seeds), int)
    wins = np.zeros(len(seeds), int)
    decisions: list[tuple[np.ndarray, np.ndarray]] = []
    steps: list[Step] = []
    while True:
        if watch:
            watch()
        if len(steps) == horizon or not active.any():
            break
        decisions.append(decide(states[-1]))
        steps.append(batch.step(decisions[-1][0], active))
        states.append(_finite(steps[-1].states, batch.name))
        lengths += active
        active = active & ~(steps[-1].terminated | steps[-1].truncated)
        if until_success and (flag := _flags(steps[-1].infos)) is not None:
            wins += flag.reshape(len(seeds), -1).all(axis=1)
            active = active & (wins < until_success)

    all_states = np.stack(states, axis=1)
    actions, raw_actions = (np.stack(each, axis=1) for each in zip(*decisions, strict=True))
    rewards = np.stack([step.rewards for step in steps], axis=1)
    infos = _stack_infos(steps)
    flags = _flags(infos)
    successes: Any = None if flags is None else flags.reshape(*rewards.shape, -1).all(axis=2)
    return [
        Episode(
            all_states[lane, : length + 1],
            actions[lane, :length],
            raw_actions[lane, :length],
            rewards[lane, :length],
            None if flags is None else successes[lane, :length],
            bool(steps[length - 1].terminated[lane]),
            {key: values[lane, :length] for key, values in infos.items()},
        )
        for lane, length in enumerate(lengths)
    ]


def _flags(infos: dict[str, np.ndarray]) -> np.ndarray | None:
    return next((infos[key] for key in SUCCESS_KEYS if key in infos), None)


def _finite(states: np.ndarray, name: str) -> np.ndarray:
    if not np.isfinite(states).all():
        column = np.argwhere(~np.isfinite(states))[0, 1]
        raise InputError(
            f"{name} returned a NaN or infinite observation (column {column}); "
            "fix the environment, or its simulation's stability"
        )
    return states


def _stack_infos(steps: Sequence[Step]) -> dict[str, np.ndarray]:
    """[lanes, steps, ...] per key, with zeros on the steps that lack it."""
    stacked: dict[str, np.ndarray] = {}
    for index, step in enumerate(steps):
        for key, values in step.infos.items():
            if key not in stacked:
                stacked[key] = np.zeros((len(values), len(steps), *values.shape[1:]), np.float32)
            if stacked[key].shape[2:] == values.shape[1:]:
                stacked[key][:, index] = values
    return stacked
