"""Before a borrowed alignment or a log drives a robot: does it fit that robot's first steps?

The robot plays for 60 steps (`check_steps`), and the stored model must predict
them: the median miss may be 15% of a step, plus twice the miss on the model's own play. Otherwise
the run is refused before the policy drives. A learner with recordings is checked on those. A
simulation with the same environment, `kwargs`, code and model files needs no check; with `--copies
1` it is taken for a real robot, and checked, unless it is a suite's.
"""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from dail.control.body_fit import MODEL
from dail.control.chain.identify import chain_miss
from dail.control.gait.body import find_body
from dail.control.gait.fit import GENTLE
from dail.control.limbs.hand_fit import stacked
from dail.control.limbs.pinch_fit import servo_miss
from dail.control.recognise import stored_model, usual_miss
from dail.control.servo.kinematics import kinematics_of
from dail.control.wiring import Wiring
from dail.controllers.behaviours import OpenLoop
from dail.core import runs
from dail.core.episodes import Episode, count_steps, load_motion
from dail.core.errors import InputError
from dail.core.folders import policy_file
from dail.core.seeding import stream
from dail.core.stages import Stages
from dail.core.storage import load_arrays, read_json
from dail.evaluation.motion import effector_paths, fast_step
from dail.experience.robot import limb_suffix
from dail.geometry.frame import Frame
from dail.policies.store import load_controller
from dail.runs.transfer import reuse
from dail.sampling.viewed import viewed
from dail.scenarios.column_groups import GripperColumns
from dail.scenarios.domains import Domain
from dail.scenarios.keys import LearnerFile
from dail.scenarios.layout import Layout
from dail.scenarios.parsing import parse_layout

STEPS, _EPISODE_STEPS = 60, 20
_RECORDED_EPISODES = 20
# The miss allowed, as a share of a step: this much, plus twice the model's miss on its own play.
_MARGIN = 0.15
_OTHER_PACE = 2.0


def check_same_robot(source: Path, own: Domain, posed: Domain | None = None) -> int:
    """Refuse a learner that moves unlike the one of `source`. Returns the steps that it took.

    `own` is the learner's domain, and `posed` the same with its rotations as matrices.
    """
    learner = posed or own
    stages = Stages(source)
    episodes = learner.recordings[:_RECORDED_EPISODES]
    if not episodes:
        strength = GENTLE if learner.layout.walks else 1.0
        play = learner.play(strength)
        rng = stream(0, "first steps")
        episodes = learner.live.steps(play, STEPS, rng, horizon=_EPISODE_STEPS)
    layout, seen = _as_source_saw(source, learner, episodes)
    theirs: list[Episode] = []
    if stages.has(name := "learner/episodes-play"):
        played = reuse.in_our_columns(load_motion(stages.path(name)), source, own)
        theirs = viewed(played, learner.poses)
    arrays, notes = load_arrays(stages.path(f"learner/{MODEL}"))
    if notes.get("tracker") == "arms":
        wiring = Wiring(arrays["motors"], arrays["columns"])
        for index in range(len(layout.hands)):
            motion = (wiring.motion(each, index) for each in (theirs, seen))
            _check_model(
                source, MODEL + limb_suffix(index), learner, wiring.limb(layout, index), *motion
            )
    else:
        is_hand = len(layout.position_columns) > layout.position_dim
        _check_model(source, MODEL, learner, stacked(layout) if is_hand else layout, theirs, seen)
    return 0 if learner.recordings else count_steps(episodes)


def _check_model(
    source: Path,
    part: str,
    learner: Domain,
    layout: Layout,
    theirs: list[Episode],
    seen: list[Episode],
) -> None:
    """Refuse a model that misses the `seen` episodes by much more than `theirs`, its own play."""
    arrays, notes = load_arrays(Stages(source).path(f"learner/{part}"))
    if notes.get("tracker") == "chain":
        miss_on = partial(chain_miss, arrays, layout)
    elif notes.get("tracker") == "pinch":
        miss_on = partial(servo_miss, arrays, layout)
    elif notes.get("tracker") == "servo":
        if not learner.arm_model:
            raise InputError(f"--alignment {source} is for an arm with a `model`; run without it")
        miss_on = partial(kinematics_of(replace(learner, layout=layout), theirs).usual_miss)
    elif layout.body.base:
        miss_on = partial(find_body(layout, theirs).usual_miss, stored_model(arrays))
    else:
        miss_on = partial(usual_miss, stored_model(arrays), layout=layout)
    beginnings = [each.beginning(_EPISODE_STEPS) for each in theirs]
    usual = miss_on(beginnings) if theirs else np.array([notes["model_error"]])
    misses = miss_on(seen)
    worst = int(np.argmax(misses - 2 * usual))
    miss = misses[worst]
    expected = np.broadcast_to(usual, misses.shape)[worst]
    if miss > _MARGIN + 2 * expected:
        raise InputError(
            f"--alignment {source} is for another robot: its model misses this one's first "
            f"{('effector', 'gripper')[worst]} steps by {miss:.0%}, and its own robot's by "
            f"{expected:.0%}; run without --alignment"
        )


def _as_source_saw(
    source: Path, learner: Domain, episodes: list[Episode]
) -> tuple[Layout, list[Episode]]:
    """In the frame and units that `source` had, and through its encoder if it saw images."""
    theirs = reuse.stored_robots(source)
    frame = Frame(**theirs["learner frame"])
    layout = learner.layout
    if len(layout.hands) > 1:  # whose conventions are the same
        return replace(layout, frame=frame), episodes
    if not learner.spec.sees_pixels:
        closed, scale, *weights = theirs["learner gripper units"]
        hand = replace(
            layout.hand,
            offset=tuple(theirs["learner offset"]),
            gripper=GripperColumns(layout.hand.gripper.columns, closed, scale, tuple(weights)),
        )
        if hand.rotation and (rotation := theirs["learner rotation"]):
            hand = replace(hand, rotation=replace(hand.rotation, degrees=rotation[1:4]))
        return replace(layout, frame=frame, hands=(hand,)), episodes
    chosen = read_json(source / runs.RESULTS)["chosen"]
    seeing: Any = load_controller(policy_file(source, chosen))[1]
    spec = replace(learner.spec, observation_shape=seeing.view.readout.input_mean.shape)
    encoded = [replace(each, states=seeing.view(each.states)) for each in episodes]
    return parse_layout(LearnerFile(frame=frame), spec, "the encoder"), encoded


def check_log(learner: Domain) -> int:
    """Refuse a log whose actions move the learner's `env` otherwise. Returns the steps taken."""
    if not learner.layout.has_effector:
        return 0
    rng = stream(0, "first steps")
    logged = [
        each.beginning(_EPISODE_STEPS) for each in learner.recordings[: STEPS // _EPISODE_STEPS]
    ]
    repeated = [learner.live.episodes(OpenLoop(e.actions), 1, rng, len(e))[0] for e in logged]
    theirs, ours = (fast_step(effector_paths(learner.layout, e)) for e in (logged, repeated))
    if min(theirs, ours) * _OTHER_PACE < max(theirs, ours):
        raise InputError(
            f"the recordings do not fit its `env`: their actions move the effector {theirs:.2g} a "
            f"step in the log, and {ours:.2g} there. Record at the environment's own rate, with "
            "actions and positions in its units"
        )
    return count_steps(repeated)
