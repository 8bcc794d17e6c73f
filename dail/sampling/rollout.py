"""The one loop that runs a behaviour on a robot."""

from collections.abc import Callable, Sequence
from typing import Protocol, runtime_checkable

import numpy as np

from dail.controllers.behaviours import Behaviour, Play
from dail.core.episodes import Episode
from dail.robots.guard import SUCCESS_KEYS
from dail.robots.robot import Robot, Step
from dail.sampling.gentle import GentlePlay


@runtime_checkable
class ReadsRobot(Protocol):
    """A behaviour that is told more than states, as the `ik` baseline is."""

    def on_robot(self, robot: Robot) -> Behaviour:
        """The behaviour for this `robot`, in whichever process that is."""


def rollout(
    robot: Robot,
    behaviour: Behaviour | ReadsRobot,
    seeds: Sequence[int],
    horizon: int,
    watch: Callable[[], None] | None = None,
    until_success: int = 0,
    ends_at_rest: bool = False,
) -> list[Episode]:
    """One episode for each seed, side by side, with the actions that the robot executed.

    Args:
        horizon: The most steps of an episode.
        watch: Called in every state, the first and the last included.
        until_success: Ends an episode once that many of its steps have been successes.
        ends_at_rest: Whether the last of the `horizon` steps is the one that stops the robot. If
            not, or if anything goes wrong, a robot that may be real gets one more for that.
    """
    if isinstance(behaviour, ReadsRobot):
        behaviour = behaviour.on_robot(robot)
    try:
        return _rollout(robot, behaviour, seeds, horizon, watch, until_success, ends_at_rest)
    finally:
        robot.hold()


def _rollout(
    robot: Robot,
    behaviour: Behaviour,
    seeds: Sequence[int],
    horizon: int,
    watch: Callable[[], None] | None,
    until_success: int,
    ends_at_rest: bool,
) -> list[Episode]:
    states = [robot.reset(seeds)]
    if robot.arm and isinstance(behaviour, Play):
        behaviour = GentlePlay(robot, horizon)
    decide = behaviour.start(len(seeds), np.random.default_rng([*seeds, 1]))
    active = np.ones(len(seeds), bool)
    lengths = np.zeros(len(seeds), int)
    wins = np.zeros(len(seeds), int)
    without_noise: list[np.ndarray] = []
    steps: list[Step] = []
    while True:
        if watch:
            watch()
        if len(steps) == horizon or not active.any():
            break
        action, raw_action = decide(states[-1])
        if ends_at_rest and len(steps) == horizon - 1 and (rest := robot.holding()) is not None:
            action = rest
        step = robot.step(action, active)
        without_noise.append(raw_action)
        steps.append(step)
        states.append(step.states)
        lengths += active
        active = active & ~(step.terminated | step.truncated)
        if until_success and (flag := _flags(step.infos)) is not None:
            wins += flag.reshape(len(seeds), -1).all(axis=1)
            active = active & (wins < until_success)
    return _episodes(np.stack(states, axis=1), np.stack(without_noise, axis=1), steps, lengths)


def _episodes(
    states: np.ndarray, raw_actions: np.ndarray, steps: Sequence[Step], lengths: np.ndarray
) -> list[Episode]:
    """Each lane of [lanes, steps, ...] arrays, cut at its own length."""
    for lane, step in np.argwhere(~np.isfinite(states).all(axis=2)):  # a frame that was lost
        states[lane, step] = states[lane, step - 1]
    actions = np.stack([step.actions for step in steps], axis=1)
    rewards = np.stack([step.rewards for step in steps], axis=1)
    infos = _stack_infos(steps)
    flags = _flags(infos)
    successes = None if flags is None else flags.reshape(*rewards.shape, -1).all(axis=2)
    return [
        Episode(
            states[lane, : length + 1],
            actions[lane, :length],
            raw_actions[lane, :length],
            rewards[lane, :length],
            None if successes is None else np.asarray(successes)[lane, :length],
            bool(steps[length - 1].terminated[lane]),
            {key: values[lane, :length] for key, values in infos.items()},
        )
        for lane, length in enumerate(lengths)
    ]


def _flags(infos: dict[str, np.ndarray]) -> np.ndarray | None:
    return next((infos[key] for key in SUCCESS_KEYS if key in infos), None)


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
