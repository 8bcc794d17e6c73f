"""Whether a skill must begin with `Lowering`."""

from collections.abc import Sequence

import numpy as np

from dail.control.lowering import Lowering
from dail.control.reference import ReferenceSource
from dail.control.tool_point import only_pushes
from dail.core.arrays import Affine
from dail.core.episodes import Episode
from dail.experience.expert import ExpertExperience
from dail.scenarios.layout import Layout

_ROOM = 0.7  # of the least that the expert starts with


def lowered(
    source: ReferenceSource, expert: ExpertExperience, learner: Layout, play: Sequence[Episode]
) -> ReferenceSource:
    """`source` as it is, unless the learner starts higher than the expert ever gets."""
    theirs = expert.layout
    if learner.position_dim != 3 or learner.objects.size < 3:
        return source
    heights = np.concatenate([theirs.position(each.states)[:, 2] for each in expert.examples])
    starts = np.array([each.states[0] for each in expert.examples])
    height = np.median(theirs.position(starts)[:, 2])
    room = min(np.linalg.norm(each(starts), axis=1).min() for each in _ways(theirs))
    if learner.position(play[0].states[0])[2] < max(np.percentile(heights, 99), height + room / 4):
        return source
    shuts = theirs.has_gripper and only_pushes(expert)
    return Lowering(source, float(height), bool(shuts), _ways(learner), float(_ROOM * room))


def _ways(layout: Layout) -> tuple[Affine, ...]:
    objects, hand = layout.objects, layout.position
    return tuple(
        Affine(
            objects.matrix[:, at : at + 2] - hand.matrix[:, :2],
            objects.offset[at : at + 2] - hand.offset[:2],
        )
        for at in range(0, objects.size - 2, 3)
    )
