"""A script for FetchPickAndPlace: over the cube, down, shut, and to the goal."""

import numpy as np

_GAIN = 12.0  # of a full action, for a metre


def pick(observation: dict) -> np.ndarray:
    hand, cube = observation["observation"][0:3], observation["observation"][3:6]
    way = cube - hand
    distance = np.linalg.norm(way)
    holds = distance < 0.03 and observation["observation"][9:11].sum() < 0.056
    if holds:
        way = observation["desired_goal"] - cube
    elif np.linalg.norm(way[:2]) > 0.012:
        way = way + np.array([0, 0, 0.06])
    return np.append(_GAIN * way, -1 if holds or distance < 0.015 else 1).clip(-1, 1)
