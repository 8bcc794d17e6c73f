"""Settling a scenario's `frame = "auto"`."""

from dataclasses import replace

from dail.core.seeding import stream
from dail.evaluation.starts import frame_of_starts
from dail.geometry.frame import Frame
from dail.geometry.frame_estimate import Estimate
from dail.scenarios.domains import Domain


def compare_starts(expert: Domain, learner: Domain, count: int, seed: int) -> Estimate:
    """The frame that `count` resets of each domain suggest, whatever the scenario declares."""
    starts = [each.starts(count, stream(seed, each.name, "frame")) for each in (expert, learner)]
    return frame_of_starts(
        expert.layout, starts[0], learner.layout, starts[1], stream(seed, "frame")
    )


def in_frame(learner: Domain, frame: Frame) -> Domain:
    """The same domain, with its positions seen through `frame`."""
    return replace(learner, layout=replace(learner.layout, frame=frame))
