"""How closely the learner can follow this skill, beside how much error its expert tolerates.

No episode of the learner's task is needed, so a real arm has its forecast before it first tries.

- `follows`: How closely the learner can follow this skill. Its chain is taken along twelve of the
  expert's paths, within its stops, speeds, time limit and any floor. This is the median path's
  worst miss, plus its motors' model error over its delay. For a network it is the trial's tracking
  error.
- `tolerated`: How much error the expert puts up with at home. In each of ten episodes its hand is
  not where it thinks, by another distance; this is the one at which it begins to fail. Recordings
  have none.
"""

from pathlib import Path

import numpy as np

from dail.control.body_fit import BodyFit
from dail.control.cartesian.filling import fit_fill
from dail.control.gripper.linear import widest_opening
from dail.control.modelled import Modelled, worst_misses
from dail.control.servo.controller import ServoArm
from dail.core.storage import load_arrays, save_arrays
from dail.evaluation.evidence import NEAR
from dail.evaluation.motion import effector_paths, spread_of
from dail.evaluation.tolerance import tolerance
from dail.experience.expert import ExpertExperience
from dail.geometry.paths import spaced

_PATHS = 12


def forecast(body: BodyFit) -> dict[str, float | None]:
    """`follows` and `tolerated`, in the expert's unit of length. Either may be unknown.

    `follows` holds in the usual scene. Where the arm's kinematics are known, `reached` is the share
    of the expert's paths that it can come near to in time.
    """
    arm, errors = body.controller(), body.errors()
    found = {
        "follows": errors["tracking_error"],
        "tolerated": _tolerated(body.expert.whole or body.expert),
    }
    if not isinstance(arm, Modelled):
        return found
    theirs, ours = body.expert.layout, body.robot.layout
    examples = [each.states for each in body.expert.examples[:_PATHS]]
    if body.expert.has_few_demonstrations:  # which are replayed without their pauses, at any rate
        examples = [each[[*spaced(theirs.position(each), arm.stride), -1]] for each in examples]
    paths = [theirs.position(each) for each in examples]
    play = body.play()
    misses = worst_misses(
        arm,
        play[0].states[:1],
        paths,
        [theirs.hand_rotation(each) for each in examples] if theirs.turns_hand else None,
        ours.spec.step_limit,
        widest_opening(ours, play) if ours.has_gripper else 0.0,
    )
    misses = np.maximum(misses, _beyond_limits(body, arm, paths))
    blind_steps = 1 + errors.get("late_steps", errors.get("delay_steps", 0))
    return found | {
        "follows": float(np.median(misses) + errors["model_error"] * arm.stride * blind_steps),
        "reached": float(np.mean(misses < NEAR * spread_of(np.concatenate(paths)))),
    }


def _beyond_limits(body: BodyFit, arm: Modelled, paths: list[np.ndarray]) -> np.ndarray:
    """How far each path goes under a limited arm's floor, or out of its workspace."""
    domain, play = body.robot.domain, body.play()
    limits = body.limits()
    if not (limits and limits.clearance):
        return np.zeros(len(paths))
    start, frame, size = play[0].states[:1], domain.layout.frame, domain.layout.position_dim
    to_own = np.linalg.inv(frame.affine(size).matrix)
    rooms = []
    for path in paths:
        own = limits.effector(start) + (path - arm.effector(start)[:, :size]) @ to_own
        room = frame.scale * limits.clearance.box(own).min()
        if isinstance(arm, ServoArm) and size == 3:
            room = min(room, path[:, 2].min() - arm.lowest_target(start))
        rooms.append(room)
    return np.maximum(-np.array(rooms), 0)


def _tolerated(expert: ExpertExperience) -> float | None:
    if expert.recordings or expert.policy is None:
        return None

    def measure(path: Path) -> None:
        layout, examples = expert.layout, expert.examples
        moves = fit_fill(layout, examples).matrix[: layout.effector.size][layout.is_position]
        spread = spread_of(np.concatenate(effector_paths(layout, examples)))
        rng = expert.stream("tolerance")
        found = tolerance(expert.sampler, expert.policy, examples, moves, spread, rng)
        save_arrays(path, {"moves": moves}, {"tolerated": found})

    return load_arrays(expert.make("tolerance", measure))[1]["tolerated"]
