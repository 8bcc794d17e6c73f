"""Do a scenario's two domains fit together? Judged from resets and a moment of play."""

from dail.core.episodes import Episode
from dail.core.seeding import stream
from dail.evaluation.mismatches import (
    frame_mismatch,
    goal_unit_mismatch,
    gripper_mismatch,
    time_mismatch,
)
from dail.features.frame_estimate import estimate_frame
from dail.pipeline.frames import first_scenes, in_frame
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
    scenes = [first_scenes(each, _STARTS, 0) for each in (expert, learner)]
    starts = scenes[0], scenes[1], expert.layout.object_count
    estimate, lines = estimate_frame(*starts, stream(0, "check")), []
    if estimated:
        learner = in_frame(learner, estimate.frame)
        lines = [f"note: {text}" for text in (f"about {estimate.frame.line()}", *estimate.doubts())]
    theirs, ours = (_play(each, steps) for each in (expert, learner))
    shown = expert.recordings[:_DEMONSTRATIONS]
    if policy and not shown:
        shown = expert.live.episodes(
            Acting(policy), _DEMONSTRATIONS, stream(0, "check"), until_success=True
        )
    # Speeds in the wrong unit would only add a second, false warning.
    warnings = [
        goal_unit_mismatch(expert.layout, theirs + shown, learner.layout, ours)
        or frame_mismatch(learner.layout.frame, estimate, *starts)
        or time_mismatch(expert.layout, theirs, shown, learner.layout, ours),
        gripper_mismatch(expert.layout, theirs + shown, "expert"),
        gripper_mismatch(learner.layout, ours, "learner"),
    ]
    return lines + [f"warning: {text}" for text in warnings if text]


def _play(domain: Domain, steps: int) -> list[Episode]:
    play, rng = Play(domain.spec.action_dim), stream(0, "check", domain.name)
    return domain.recordings or domain.live.steps(play, steps, rng, horizon=_PLAY_HORIZON)
