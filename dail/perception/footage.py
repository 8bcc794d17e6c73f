"""Objects in recorded episodes of joint angles and video, from cameras that stood still."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from dail.perception.learning import Moment, Sought, check_images, with_cameras, with_things
from dail.perception.perception import Perception, Sight

_EPISODES, _MOMENTS = 10, 5  # for calibrating: the most episodes, and the moments of each
_MOST_LOST = 0.2  # of an episode's frames


class Footage(NamedTuple):
    """An episode's [T, joints + 1] `channels`, and what gives each of its T frames' images."""

    channels: np.ndarray
    frames: Callable[[], Iterator[Mapping[str, np.ndarray]]]


def learn_from(
    own: Perception, episodes: Sequence[Footage], sought: Sequence[Sought], rng: np.random.Generator
) -> Perception:
    """`own`, with cameras and objects. Those must rest on the table as each episode begins."""
    moments = []
    for each in episodes[:: -(-len(episodes) // _EPISODES)]:
        chosen = _calmest(each.channels[:, :-1])
        frames = zip(range(max(chosen) + 1), each.frames(), strict=False)
        moments.append([Moment(images, each.channels[t]) for t, images in frames if t in chosen])
    check_images(moments[0][0].images, sought)
    own = with_cameras(own, [pair for each in moments for pair in pairwise(each)], sought, rng)
    return with_things(own, [each[0] for each in moments], sought, rng)


def _calmest(joints: np.ndarray) -> set[int]:
    """The first step, and the slowest in each stretch of the path: video is seldom in step."""
    speeds = np.abs(np.gradient(joints, axis=0)).max(axis=1)
    stretches = (2 * (_MOMENTS - 1) * np.cumsum(speeds) / (speeds.sum() * 1.001 + 1e-9)).astype(int)
    own = (np.flatnonzero(stretches == each) for each in range(1, 2 * _MOMENTS, 2))
    return {0, *(int(each[speeds[each].argmin()]) for each in own if len(each))}


def tracked(own: Perception, episode: Footage) -> np.ndarray | str:
    """The objects' [T, objects, 4, 4] poses; or why they are not known."""
    sight = Sight(own)
    poses, problems = [], []
    for channels, images in zip(episode.channels, episode.frames(), strict=True):
        if problem := sight.update(images, channels)[1]:
            problems.append(problem)
        poses.append([each.pose for each in sight.tracks])
    firsts = [next((p for p in each if p is not None), None) for each in zip(*poses, strict=True)]
    if len(problems) > _MOST_LOST * len(poses) or any(each is None for each in firsts):
        return max(problems, key=problems.count)
    # Until it is first seen, it has lain there.
    return np.array(
        [[f if p is None else p for p, f in zip(row, firsts, strict=True)] for row in poses]
    )
