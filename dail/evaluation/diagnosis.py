"""Can this learner do the expert's job, and if not, which part fails?

It is judged from motion alone: no reward or success of the learner's is read.

- `tracking_error`: mean distance from the reference in the held-out trial, in the expert's units;
  the median, after tours. Bad when: over 1.5 strides.
- `model_error`, `expert_model_error`: error of the effector's predicted step, as a share of the
  step. Bad when: near 1, which is no better than predicting no motion.
- `episode_drift`: mean distance of the virtual expert's effector from the real one's over whole
  episodes; `network_drift` is the same for networks that were replaced. Bad when: over 0.6 of the
  effector's spread.
- `step_error`, `asking_error`: for `direct`: error of the expert's step from its actions alone;
  change in its action when its state is filled in, each as a share. Bad when: over 0.3.
- `workspace_share`: share of the expert's effector positions that the learner came near; for a
  chain, of its paths that the learner can follow. Bad when: under 0.85.
- `speed_share`: the learner's stride over the expert's, at most 1. Bad when: it can go under 0.45
  as far as the expert in an episode.
- `expert_accuracy`, `learner_accuracy`: the discriminator on each class of held-out proxy steps.
  Bad when: near 1; 0.5 is ideal, but a mirrored map can reach it too.
- `clone_error`, `path_error`: for a recorded expert: error of the cloned action, and of the cloned
  effector step, as a share of it. Bad when: over 0.2 for actions; a path may be far from the
  recorded one and still do the task.
- `likeness`, `survival`, `weakness`: for `grounded`, in its own trials; the last is the share of
  the expert's actions that the learner's motors cannot match. Bad when: a likeness under 0.5.
- `falls`, `kept_up`: for a gait, in its last round: the share of episodes in which it tipped over,
  and its speed over the speed asked for. Bad when: over 0.3; under 0.5.
- `pace_error`: for `pace`: how much of the expert's velocity the time and the goal leave
  unexplained. Bad when: over 0.35.
- `locating_error`: for images: error of the effector's estimate, on unseen frames. Bad when: near
  the task's tolerance.

A warning names the failing part, which is also stored as `cause`. One fault upsets the checks after
it, so only the first is named.

- `columns`: the effector hardly moves, jumps like a velocity, or moves objects from afar; an object
  moves whenever the effector does; a gripper is not in metres.
- `frame`: the scenes start elsewhere, turned or in another unit than the frame says; the goals
  alone are in another unit.
- `rotation`: the expert turns its hand, and the learner's is held or hardly turns; the hands start
  over 60° apart, for which the warning gives `turn_degrees`.
- `reach`: the learner never comes near where the expert goes.
- `expert model`: the expert fails at home, reads what is not shared, or its model drifts.
- `tracking`: a dead joint, a learner too slow for its time limit, a long lag, or a gait that falls.
- `grasp`: the expert lifts the object, and the learner does not.
- `precision`: the forecast.
- `strength`, `dynamics`: for `grounded`: the learner moves unlike the expert, because it is too
  weak or for another reason.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from dail.core.episodes import Episode
from dail.evaluation import wrong_columns
from dail.evaluation.evidence import Evidence
from dail.evaluation.mismatches import frame_mismatch, goal_unit_mismatch
from dail.evaluation.motion import dead_actions, lifted_share, widest_turn
from dail.evaluation.starts import axes_mismatch
from dail.scenarios.layout import Layout

_ENOUGH_WORKSPACE = 0.85
_ENOUGH_SPEED = 0.45  # of the ground that the expert can cover in an episode
_POOR_TRACKING = 1.5  # strides
_REPLAYED_STRIDE = 0.08  # of the spread
_POOR_MODEL = 0.7
_POOR_SUCCESS = 0.5  # the expert's at home; and a method's on that robot, as a share of it
_MANY_FALLS, _POOR_SPEED, _POOR_PACE = 0.3, 0.5, 0.35
_POOR_ASKING = 0.3
_POOR_DRIFT = 0.6  # of the spread of the expert's effector
_LIFT = 0.2  # of that spread
_FEW_LIFTS = 0.3  # of the expert's share of episodes with a lift
_TURNING, _FEW_TURNS = 0.3, 0.3  # radians, beyond a wobble; and a share of the expert's turn


def diagnose(
    expert: Layout,
    demonstrations: Sequence[Episode],
    learner: Layout,
    motion: Sequence[Episode],
    measured: dict[str, Any],
    *,
    attempts: Sequence[Episode] = (),
    model: dict[str, Any] | None = None,
    at_home: float | None = None,
    on_own_robot: float | None = None,
) -> dict[str, Any]:
    """`measured`, with coverage figures, the `cause` or None, and its warning in `warnings`.

    `Evidence` explains the arguments. A fault upsets what comes after it in `_CHECKS`, so only
    the first is named.
    """
    found = Evidence(
        expert,
        demonstrations,
        learner,
        motion,
        measured,
        attempts,
        model or {},
        at_home,
        on_own_robot,
    )
    checks = _WALKING_CHECKS if learner.body.base else _CHECKS
    faults = ((cause, text) for cause, check in checks if (text := check(found)))
    cause, text = next(faults, (None, None))
    return measured | {
        "expert_stride": found.stride,
        "workspace_share": found.workspace_share,
        "speed_share": min(1.0, found.speed),
        "cause": cause,
        "warnings": [text] if text else [],
    }


def _goal_units(found: Evidence) -> str | None:
    ours = found.attempts or found.motion
    return goal_unit_mismatch(found.expert, found.demonstrations, found.learner, ours)


def _frame(found: Evidence) -> str | None:
    return frame_mismatch(
        found.learner.frame, found.estimate, *found.starts, found.expert.object_count
    )


def _expert_model(found: Evidence) -> str | None:
    model, at_home, trial = found.model, found.at_home, found.on_own_robot
    if at_home is not None and at_home < _POOR_SUCCESS:
        return (
            f"the expert succeeds in only {at_home:.0%} of its own episodes; check that its "
            "`policy` is for this task, with its `normalizer` if it has one"
        )
    if model.get("asking_error", 0) > _POOR_ASKING:
        return (
            f"the expert reads columns that the robots do not share (its actions change by "
            f"{model['asking_error']:.0%} without them); name them in `objects` or `goal`, or "
            "use --method shadow"
        )
    if model.get("episode_drift", 0) > _POOR_DRIFT * found.spread:
        return (
            f"the model of the expert strays {model['episode_drift']:.2g} from the real one over "
            "an episode; raise --data.expert-task, or record more episodes"
        )
    if at_home and trial is not None and trial < _POOR_SUCCESS * at_home:
        return (
            f"the method gets only {trial / at_home:.0%} of the expert's score on the expert's own "
            "robot; the skill may need more than poses and an opening"
        )
    return None


def _axes(found: Evidence) -> str | None:
    return axes_mismatch(*found.first_states)


def _held_wrist(found: Evidence) -> str | None:
    rotation = found.expert.rotation(0)
    if not rotation or found.expert.turns_hand:
        return None
    if (turn := widest_turn(rotation, found.demonstrations)) < _TURNING:
        return None
    return (
        f"the expert turns its hand by {np.degrees(turn):.0f} degrees, and the learner's is held; "
        "give both effectors a `rotation`, and leave --no-rotations out"
    )


def _stiff_wrist(found: Evidence) -> str | None:
    if not (found.expert.turns_hand and found.attempts):
        return None
    theirs = widest_turn(found.expert.hand_rotation, found.demonstrations)
    ours = widest_turn(found.learner.hand_rotation, found.attempts)
    if theirs < _TURNING or ours > _FEW_TURNS * theirs:
        return None
    return (
        f"the expert turns its hand by {np.degrees(theirs):.0f} degrees, and the learner by "
        f"{np.degrees(ours):.0f}; check that its wrist can make that turn, and its `rotation`"
    )


def _lag(found: Evidence) -> float:
    # Replayed motion has no pace of its own: its recordings may be at any rate.
    least = _REPLAYED_STRIDE * found.spread if "anchors" in found.model else 0
    return (found.measured["tracking_error"] or 0) / max(found.stride, least)


def _dead_joint(found: Evidence) -> str | None:
    if found.workspace_share >= _ENOUGH_WORKSPACE and _lag(found) <= _POOR_TRACKING / 2:
        return None  # a spare action that is dead does no harm
    dead = dead_actions(found.learner, found.motion)
    if len(dead) in (0, found.learner.spec.action_dim):  # all seem dead if they act very late
        return None
    return (
        f"a joint of the learner seems dead: action {', '.join(map(str, dead))} moves nothing and "
        f"it covers {found.workspace_share:.0%} of the expert's workspace; check that actuator"
    )


def _reach(found: Evidence) -> str | None:
    if found.workspace_share >= _ENOUGH_WORKSPACE:
        return None
    if "reach_share" in found.measured:
        return (
            f"the learner reaches only {found.workspace_share:.0%} of the objects and goals that "
            "it was shown; put them nearer, and check that they are in the frame of its model"
        )
    return (
        f"the learner cannot reach far enough: it covers {found.workspace_share:.0%} of the "
        "expert's workspace; its arm may be too short, or its play too little"
    )


def _slow(found: Evidence) -> str | None:
    if found.ground >= _ENOUGH_SPEED:
        return None
    return (
        f"the learner is slow: in an episode it can go {found.ground:.0%} as far as the expert; "
        "give it longer episodes"
    )


def _tracking(found: Evidence) -> str | None:
    if _lag(found) > _POOR_TRACKING or found.measured["model_error"] > _POOR_MODEL:
        return (
            f"the learner follows the expert's motion poorly ({_lag(found):.1f} strides behind, "
            f"model error {found.measured['model_error']:.2f}); give it more steps, or raise "
            "--tracker.history if its actions are delayed"
        )
    return None


def _grasp(found: Evidence) -> str | None:
    expert, learner = found.expert, found.learner
    if not (learner.has_gripper and learner.object_count and learner.position_dim == 3):
        return None
    theirs = lifted_share(expert, found.demonstrations, _LIFT * found.spread)
    if theirs < _FEW_LIFTS or not found.attempts:
        return None
    ours = lifted_share(learner, found.attempts, _LIFT * found.spread)
    if ours >= _FEW_LIFTS * theirs:
        return None
    openings = np.concatenate([learner.effector(each.states)[:, -1] for each in found.attempts])
    return (
        f"the grasp fails: the expert lifts the object in {theirs:.0%} of episodes, the learner "
        f"in {ours:.0%}, with its fingers between {openings.min():.3f} and {openings.max():.3f} m; "
        "check the gripper's `closed` and `open`, the effector's `offset`, and the object's weight"
    )


def _precision(found: Evidence) -> str | None:
    forecast = found.measured.get("forecast", {})
    follows, tolerated = forecast.get("follows"), forecast.get("tolerated")
    if follows is None or tolerated is None or follows <= tolerated:
        return None
    return (
        f"the learner can follow this skill only to within {follows:.2g}, and the expert fails at "
        f"home from an error of {tolerated:.2g}; bring the scene within the arm's easy reach, give "
        "it longer episodes, shorten its delay, or give its table's height as limits.floor"
    )


def diagnose_gait(figures: dict[str, Any]) -> dict[str, Any]:
    """The `cause` and `warnings` of a transfer by a `velocity`, from the figures of `pace`."""
    if figures["pace_error"] > _POOR_PACE:
        text = (
            f"the expert's velocity is not set by the time and the goal alone (it is "
            f"{figures['pace_error']:.0%} off); name the columns that it depends on as `goal`"
        )
        return {"cause": "expert model", "warnings": [text]}
    poor = _poor_gait(figures)
    return {"cause": poor and "tracking", "warnings": [poor] if poor else []}


def _poor_gait(figures: dict[str, Any]) -> str | None:
    if figures["falls"] > _MANY_FALLS:
        return (
            f"the learner tips over in {figures['falls']:.0%} of its practice; raise "
            "--walking.upright-weight, and check its `base` or `steady` columns"
        )
    if figures["kept_up"] < _POOR_SPEED:
        return (
            f"the learner makes {figures['kept_up']:.0%} of the speed that it is asked for; raise "
            "--walking.steps, unless its body cannot go faster"
        )
    return None


def _out_of_time(found: Evidence) -> str | None:
    """A walker need not be as fast as its expert, if its episodes are long enough."""
    ways = [np.linalg.norm(np.diff(path, axis=0), axis=1).sum() for path in found.theirs]
    range_ = found.measured["speed"] * found.learner.frame.scale * found.learner.spec.horizon
    return _slow(found) if range_ < np.median(ways) else None


_WALKING_CHECKS: list[tuple[str, Callable[[Evidence], str | None]]] = [
    ("frame", _goal_units),
    ("frame", _frame),
    ("expert model", _expert_model),
    ("tracking", lambda found: _poor_gait(found.measured)),
    ("tracking", _out_of_time),
]
_CHECKS: list[tuple[str, Callable[[Evidence], str | None]]] = [
    ("frame", _goal_units),
    ("columns", wrong_columns.in_any_frame),
    ("frame", _frame),
    ("columns", wrong_columns.in_this_frame),
    ("rotation", _held_wrist),
    ("rotation", _stiff_wrist),
    ("rotation", _axes),
    ("tracking", _dead_joint),
    ("tracking", _slow),
    ("reach", _reach),
    ("expert model", _expert_model),
    ("tracking", _tracking),
    ("grasp", _grasp),
    ("precision", _precision),
]
