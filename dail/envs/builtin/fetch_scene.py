"""A cube and its goal, drawn as Fetch draws them, so that a seed gives both the same scene."""

import numpy as np

SPREAD, _CLEAR_OF_HAND, _HIGHEST_GOAL = 0.15, 0.1, 0.45  # metres


def draw_scene(
    centre: np.ndarray, height: float, goals_in_air: float, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """The [3] places of the cube and its goal, around the [2] `centre` at this `height`."""
    offset = np.zeros(2)
    while np.linalg.norm(offset) < _CLEAR_OF_HAND:
        offset = rng.uniform(-SPREAD, SPREAD, 2)
    goal = np.append(centre + rng.uniform(-SPREAD, SPREAD, 3)[:2], height)
    if rng.uniform() < goals_in_air:
        goal[2] += rng.uniform(0, _HIGHEST_GOAL)
    return np.append(centre + offset, height), goal
