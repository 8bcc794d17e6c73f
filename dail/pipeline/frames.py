"""Settling a scenario's `frame = "auto"`."""

from dataclasses import replace

from dail.core.seeding import stream
from dail.features.frame import Frame
from dail.features.frame_estimate import Estimate, estimate_frame
from dail.scenarios.domains import Domain


def compare_starts(expert: Domain, learner: Domain, count: int, seed: int) -> Estimate:
    """The frame that `count` resets of each domain suggest, whatever the scenario declares."""
    theirs, ours = (
        each.layout.in_own_frame().scenes(each.starts(count, stream(seed, each.name, "frame")))
        for each in (expert, learner)
    )
    objects = expert.layout.objects.size / expert.layout.position_dim
    return estimate_frame(theirs, ours, int(objects) * objects.is_integer(), stream(seed, "frame"))


def in_frame(learner: Domain, frame: Frame) -> Domain:
    """The same domain, with its positions seen through `frame`."""
    return replace(learner, layout=replace(learner.layout, frame=frame))
