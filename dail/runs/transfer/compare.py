"""Do a scenario's two domains fit together? Judged from resets and a moment of play.

`dail check FILE` refuses what is wrong, and then compares the domains from 100 resets (16 within a
suite, and fewer of an arm that may be real) and 200 steps of play in each. It refuses rotations in
degrees, and a gripper that never moves. It warns of columns that cannot be what they are called or
are in another order, of a quaternion in the other order, of lengths, goals or a gripper in other
units, of scenes that lie apart or turned, and of a time limit too short for the expert's path. A
transfer makes the same checks on its own episodes. With `--steps 0`, each robot takes a single
step.
"""

from dail.config import Settings
from dail.controllers.behaviours import Acting
from dail.controllers.interface import Controller
from dail.core.episodes import Episode
from dail.core.seeding import stream
from dail.evaluation import wrong_columns
from dail.evaluation.evidence import Evidence
from dail.evaluation.mismatches import (
    check_gripper_moves,
    frame_mismatch,
    goal_unit_mismatch,
    gripper_mismatch,
    time_mismatch,
)
from dail.evaluation.starts import axes_mismatch
from dail.geometry.poses import Unposed
from dail.runs.transfer.framing import estimated_frame, in_frame, posed
from dail.scenarios.domains import Domain

_STARTS = 100
_STARTS_IN_SUITE = 16  # its adapter knows the frame, and a reset may take a second
_DEMONSTRATIONS = 4
_PLAY_HORIZON = 50  # so that play starts from several poses


def compare(
    expert: Domain,
    learner: Domain,
    policy: Controller | None,
    steps: int,
    *,
    estimated: bool,
    in_suite: bool = False,
) -> list[str]:
    """Notes and warnings on units, frames and time limits. `estimated` is for frame = "auto"."""
    expert, learner = posed(expert, learner, Settings())
    policy = Unposed(policy, expert.poses) if policy and expert.poses else policy
    count = _STARTS_IN_SUITE if in_suite and not estimated else _STARTS
    first = expert.starts(count, stream(0, expert.name, "frame"))
    second = learner.starts(learner.start_count(count), stream(0, learner.name, "frame"))
    scenes = expert.layout.scenes(first), learner.layout.in_own_frame().scenes(second)
    starts = (*scenes, expert.layout.object_count)
    lines = []
    estimate = estimated_frame(expert, first, learner, second, 0)
    if estimated:
        learner = in_frame(learner, estimate.frame)
        lines = [f"note: {text}" for text in (f"about {estimate.frame.line()}", *estimate.doubts())]
    theirs, ours = (_play(each, steps) for each in (expert, learner))
    shown = expert.recordings[:_DEMONSTRATIONS]
    if policy and not shown:
        shown = expert.live.episodes(
            Acting(policy), _DEMONSTRATIONS, stream(0, "check"), until_success=True
        )
    warnings = []
    for index, limbs in enumerate(zip(expert.layout.limbs, learner.layout.limbs, strict=True)):
        one, other = limbs
        check_gripper_moves(one, theirs + shown, other, ours)
        # Speeds in the wrong unit would only add a second, false warning.
        evidence = Evidence(one, theirs + shown, other, ours, {}, (), {}, None, None)
        found = [
            goal_unit_mismatch(one, theirs + shown, other, ours)
            or (None if other.walks else wrong_columns.in_any_frame(evidence))
            or (None if index else frame_mismatch(other.frame, estimate, *starts))
            or axes_mismatch(one, first, other, second)
            or time_mismatch(one, theirs, shown, other, ours),
            gripper_mismatch(one, theirs + shown, "expert"),
            gripper_mismatch(other, ours, "learner"),
        ]
        which = f"effector {index + 1}: " * (len(learner.layout.hands) > 1)
        warnings += [which + text for text in found if text]
    return lines + [f"warning: {text}" for text in dict.fromkeys(warnings)]


def _play(domain: Domain, steps: int) -> list[Episode]:
    play = domain.play()
    rng = stream(0, "check", domain.name)
    return domain.recordings or domain.live.steps(
        play, steps, rng, horizon=None if domain.arm_model else _PLAY_HORIZON
    )
