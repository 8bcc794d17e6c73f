"""Thinning out a path that has pauses, tremor and loops."""

import numpy as np


def spaced(path: np.ndarray, spacing: float) -> list[int]:
    """The frames of a [T, columns] `path` at which it has gone `spacing` from the one before."""
    frames = [0]
    for frame, point in enumerate(path):
        if np.linalg.norm(point - path[frames[-1]]) >= spacing:
            frames.append(frame)
    return frames


def without_loops(path: np.ndarray, spacing: float) -> list[int]:
    """`spaced` frames, and the last. Where the path comes back to one, it goes on from there."""
    frames = [*spaced(path, spacing), len(path) - 1]
    kept = [0]
    while kept[-1] < len(frames) - 1:
        near = np.linalg.norm(path[frames] - path[frames[kept[-1]]], axis=1) < 1.5 * spacing
        kept.append(max(kept[-1] + 1, int(np.flatnonzero(near)[-1])))
    return [frames[index] for index in kept]


def ever_nearer(path: np.ndarray, spacing: float) -> list[int]:
    """The frames from which `path` only gets nearer its end, by `spacing` at a time."""
    left = np.linalg.norm(path - path[-1], axis=1)
    frames = [len(path) - 1]
    for frame in reversed(range(len(path))):
        if left[frame] >= left[frames[-1]] + spacing:
            frames.append(frame)
    return frames[::-1] if len(frames) > 1 else frames * 2
