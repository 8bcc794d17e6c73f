"""Do a scenario's two domains fit together? Judged from resets and a moment of play."""

import numpy as np

from dail.core.episodes import Episode
from dail.core.seeding import stream
from dail.evaluation.mismatches import frame_mismatch, gripper_mismatch, time_mismatch
from dail.pipeline.frames import compare_starts, in_frame
from dail.policies.behaviours import Acting, Play
from dail.policies.network import Controller
from dail.scenarios.domains import Domain

_STARTS = 100
_DEMONSTRATIONS = 4
_PLAY_HORIZON = 50  # so that play starts from several poses


def compare(
    expert: Domain, learner: Domain, policy: Controller | None, steps: int, *, estimated: bool
) -> list[str]:
    """Notes and warnings on units, frames and time limits. `estimated` is for frame = "auto"."""
    estimate, lines = compare_starts(expert, learner, _STARTS, 0), []
    if estimated:
        learner = in_frame(learner, estimate.frame)
        lines = [f"note: {text}" for text in (f"about {estimate.frame.line()}", *estimate.doubts())]
    theirs, ours = (_play(each, steps) for each in (expert, learner))
    shown = expert.recordings[:_DEMONSTRATIONS]
    if policy and not shown:
        shown = expert.live.episodes(
            Acting(policy), _DEMONSTRATIONS, stream(0, "check"), until_success=True
        )
    places = learner.layout.in_own_frame().scenes(np.stack([each.states[0] for each in ours]))
    # Speeds in the wrong unit would only add a second, false warning.
    warnings = [
        frame_mismatch(learner.layout.frame, estimate, places)
        or time_mismatch(expert.layout, theirs, shown, learner.layout, ours),
        gripper_mismatch(expert.layout, theirs + shown, "expert"),
        gripper_mismatch(learner.layout, ours, "learner"),
    ]
    return lines + [f"warning: {text}" for text in warnings if text]


def _play(domain: Domain, steps: int) -> list[Episode]:
    play, rng = Play(domain.spec.action_dim), stream(0, "check", domain.name)
    return domain.recordings or domain.live.steps(play, steps, rng, horizon=_PLAY_HORIZON)
