"""Episodes as the rows that a robot's model reads and predicts."""

from collections.abc import Callable, Sequence

import numpy as np

from dail.core.episodes import Episode
from dail.scenarios.layout import Layout

Reader = Callable[[np.ndarray], np.ndarray]  # from states to some columns


def robot_steps(
    episodes: Sequence[Episode], layout: Layout, history: int
) -> tuple[np.ndarray, np.ndarray]:
    """Rows of (robot state, action), and the change of the robot's columns that followed."""
    return steps_of(episodes, layout.robot, history)


def steps_of(
    episodes: Sequence[Episode], read: Reader, history: int
) -> tuple[np.ndarray, np.ndarray]:
    """The same for the columns that `read` gives: those, their last change, and the actions."""
    inputs, changes = [], []
    for episode in episodes:
        robot = read(episode.states)
        steps = len(episode)
        change = np.diff(robot, axis=0, prepend=robot[:1])
        padded = np.pad(episode.actions, [(history, 0), (0, 0)])
        past = [padded[history - age : history - age + steps] for age in range(1, history + 1)]
        inputs.append(np.hstack([robot[:-1], change[:-1], *past, episode.actions]))
        changes.append(change[1:])
    return np.concatenate(inputs), np.concatenate(changes)


def share_missed(guess: np.ndarray, fact: np.ndarray) -> float:
    """The median distance between two sets of [N, size] steps, over the mean length of a step."""
    error, *sizes = (np.linalg.norm(each, axis=1) for each in (guess - fact, guess, fact))
    return float(np.median(error) / max(*map(np.mean, sizes), 1e-12))
