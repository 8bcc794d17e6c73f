"""The free space, as the expert's own motion shows it."""

from functools import partial

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree

from dail.control.gait.controller import Room
from dail.controllers.behaviours import Held, Play
from dail.evaluation.motion import effector_paths
from dail.experience.expert import ExpertExperience

_HOLD = 8  # steps; a heavy body that is only shaken gets nowhere
_CELLS = (200, 140, 100, 70, 50, 35, 25)  # along the longer side; the finest that play fills
_SEEN_ONCE = 0.2  # if a larger share of the cells met only one episode, many more met none
_MARGIN = 0.6  # of the distance from the middle of a passage to its edge
_STRAYING = 0.02  # the share of the expert's task steps that may be half a margin outside the room


def find_room(expert: ExpertExperience) -> Room | None:
    """None where there are objects, which may have to be met at the very edge.

    None too if the task leads out of it: its edges are then where play ended, and not walls.
    """
    steps = expert.settings.walking.expert_play
    if expert.layout.object_columns or expert.recordings:
        return None
    play = Held(Play(expert.spec.action_dim), _HOLD)
    episodes = expert.episodes("roaming", partial(expert.in_short_episodes, play, steps))
    if not (room := room_of([path[:, :2] for path in effector_paths(expert.layout, episodes)])):
        return None
    visited = np.vstack(effector_paths(expert.layout, expert.examples))[:, :2]
    outside = KDTree(room.places).query(visited)[0] > room.margin / 2
    return room if outside.mean() < _STRAYING else None


def room_of(paths: list[np.ndarray]) -> Room | None:
    """From [T, 2] paths; None if they do not move."""
    points = np.concatenate(paths)
    if not (extent := np.ptp(points, axis=0).max()):
        return None
    for cell in extent / np.array(_CELLS):
        corner = points.min(axis=0) - 3 * cell
        cells = np.vstack([np.unique(((p - corner) / cell).astype(int), axis=0) for p in paths])
        if np.mean(np.unique(cells, axis=0, return_counts=True)[1] == 1) < _SEEN_ONCE:
            break
    free = np.zeros(cells.max(axis=0) + 4, bool)
    free[*cells.T] = True
    free = ndimage.binary_closing(free, np.ones((3, 3)))  # cells that were missed by chance
    depth = np.percentile(ndimage.distance_transform_edt(free)[free], 95) - 0.5
    places = corner + cell * (np.argwhere(free) + 0.5)
    return Room(places.astype(np.float32), float(_MARGIN * cell * depth))
