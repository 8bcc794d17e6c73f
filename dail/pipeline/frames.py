"""Settling a scenario's `frame = "auto"`."""

from dataclasses import replace

import numpy as np

from dail.core.seeding import stream
from dail.features.frame import Frame
from dail.features.frame_estimate import Estimate, estimate_frame
from dail.scenarios.domains import Domain


def first_scenes(domain: Domain, count: int, seed: int) -> np.ndarray:
    """[count, points, position_dim] starts in the domain's own frame. No step is taken."""
    states = domain.starts(count, stream(seed, domain.name, "frame"))
    return domain.layout.in_own_frame().scenes(states)


def compare_starts(expert: Domain, learner: Domain, count: int, seed: int) -> Estimate:
    """The frame that `count` resets of each domain suggest, whatever the scenario declares."""
    theirs, ours = (first_scenes(each, count, seed) for each in (expert, learner))
    return estimate_frame(theirs, ours, expert.layout.object_count, stream(seed, "frame"))


def in_frame(learner: Domain, frame: Frame) -> Domain:
    """The same domain, with its positions seen through `frame`."""
    return replace(learner, layout=replace(learner.layout, frame=frame))
