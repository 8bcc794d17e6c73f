"""A transfer's domains in one frame and with rotations as matrices, from their first states."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from dail.config import Settings
from dail.control.gripper.linear import widest_opening
from dail.controllers.behaviours import Play
from dail.core import runs
from dail.core.seeding import stream
from dail.core.stages import Stages
from dail.core.storage import load_arrays, save_arrays
from dail.evaluation.starts import frame_of_starts
from dail.geometry.frame import Frame
from dail.geometry.frame_estimate import Estimate
from dail.scenarios.domains import Domain
from dail.scenarios.layout import framed
from dail.scenarios.posing import STARTS, posed_pair

_GRIP_STEPS = 200
_SMALL_ARM = 0.35  # metres from its base to its hand, at home
_SMALLER = 1.3  # a hand that differs by less takes the same objects


def posed(
    expert: Domain,
    learner: Domain,
    settings: Settings,
    stages: Stages | None = None,
    keep: bool = True,
) -> tuple[Domain, Domain]:
    """`posed_pair`. A reset can be slow, so first states are read from `stages`, or kept there."""

    def starts(domain: Domain) -> np.ndarray:
        count = STARTS if domain is expert else 1  # only an expert is told rotations in its format
        draw = partial(domain.starts, count, stream(settings.seed, domain.name, "rotations"))
        name = f"{domain.name}/rotation-starts"
        if not (stages and (keep or stages.has(name))):
            return draw()
        path = stages.make(name, lambda: save_arrays(stages.path(name), {"states": draw()}))
        return load_arrays(path)[0]["states"]

    return posed_pair(expert, learner, starts, settings.rotations)


def compare_starts(expert: Domain, learner: Domain, count: int, seed: int) -> Estimate:
    """The frame that `count` resets of each domain suggest, whatever the scenario declares."""
    starts = [
        each.starts(
            each.start_count(count) if each is learner else count, stream(seed, each.name, "frame")
        )
        for each in (expert, learner)
    ]
    return estimated_frame(expert, starts[0], learner, starts[1], seed)


def estimated_frame(
    expert: Domain, theirs: np.ndarray, learner: Domain, ours: np.ndarray, seed: int
) -> Estimate:
    """From [N, state_dim] first states. A small arm works in scenes as small as its hand."""
    scale = None
    arm = learner.arm_model
    grips = arm and learner.layout.has_gripper and arm.ranges.shape[1] > len(arm.endless)
    if arm and grips and arm.clearance.chain.lever(arm.clearance.chain.rest) < _SMALL_ARM:
        play = Play(expert.spec.action_dim)
        shown = expert.recordings or expert.live.steps(play, _GRIP_STEPS, stream(seed, "span"))
        ratio = widest_opening(expert.layout, shown) / arm.ranges[1, -1]
        scale = round(ratio, 2) if _SMALLER < ratio < 2 * _SMALLER else None
    return frame_of_starts(
        expert.layout, theirs, learner.layout, ours, stream(seed, "frame"), scale
    )


def in_frame(learner: Domain, frame: Frame) -> Domain:
    """The same domain, with its positions seen through `frame`."""
    return replace(learner, layout=framed(learner.layout, frame, bool(learner.arm_model)))


def settle_frame(
    folder: Path, expert: Domain, learner: Domain, settings: Settings
) -> tuple[Domain, list[str]]:
    """The learner in its estimated frame, and the notes on it. A run keeps its first estimate."""
    stored = runs.read_run(folder) if (folder / runs.RUN).exists() else {}
    if "frame notes" in stored:
        return in_frame(learner, Frame(**stored["robots"]["learner frame"])), stored["frame notes"]
    estimate = compare_starts(
        *posed(expert, learner, settings), settings.data.frame_starts, settings.seed
    )
    notes = [f"estimated, to paste under [learner]: {estimate.frame.line()}", *estimate.doubts()]
    return in_frame(learner, estimate.frame), notes
