"""Scripts for FetchPickAndPlace and FetchPush."""

import numpy as np

_GAIN = 12.0  # of a full action, for a metre


def pick(observation: dict) -> np.ndarray:
    """Over the cube, down, shut, and to the goal."""
    hand, cube = observation["observation"][0:3], observation["observation"][3:6]
    way = cube - hand
    distance = np.linalg.norm(way)
    holds = distance < 0.03 and observation["observation"][9:11].sum() < 0.056
    if holds:
        way = observation["desired_goal"] - cube
    elif np.linalg.norm(way[:2]) > 0.012:
        way = way + np.array([0, 0, 0.06])
    return np.append(_GAIN * way, -1 if holds or distance < 0.015 else 1).clip(-1, 1)


def push(observation: dict) -> np.ndarray:
    """Round the cube to its far side from the goal, and then straight on."""
    hand, cube = observation["observation"][0:3], observation["observation"][3:6]
    left = complex(*(observation["desired_goal"] - cube)[:2])
    ahead = left / (abs(left) + 1e-9)
    seen = complex(*(hand - cube)[:2]) / ahead  # along the push, and across it
    if abs(left) < 0.02:
        way = 0j
    elif seen.real < 0 and abs(seen.imag) < 0.5 * -seen.real:
        way = min(abs(left), 0.025) * max(1 - abs(seen.imag) / 0.02, 0) - 1.5j * seen.imag
    else:
        turn = np.clip(np.angle(-1 / seen), -0.6, 0.6) * (abs(seen) > 0.06)
        way = 0.085 * seen / abs(seen) * np.exp(1j * turn) - seen
    way *= ahead
    return (_GAIN * np.array([way.real, way.imag, cube[2] - hand[2], 0])).clip(-1, 1)
