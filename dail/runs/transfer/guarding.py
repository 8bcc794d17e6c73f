"""A policy's guard and limits, from what its robot's play has shown to be possible."""

from collections.abc import Sequence

import numpy as np

from dail.control.chain.controller import ChainController
from dail.control.gripper.linear import gripper_action
from dail.control.limbs.arms import Arms
from dail.control.limits_fit import fitted_limits
from dail.control.reference import Retargeting
from dail.control.servo.controller import ServoArm
from dail.controllers.interface import Controller
from dail.core.arrays import picking
from dail.core.episodes import Episode, transitions
from dail.perception.keys import SIGHT
from dail.safety.arm_limits import Limited
from dail.safety.guard import Guarded
from dail.safety.looking import Looking
from dail.scenarios.domains import Domain
from dail.scenarios.layout import Layout

_SURE_SPEED = 0.2  # of a full action
_SURE_STEP = 0.3  # of the largest change of a target
_HOLDS_BY_TARGET = 1e-3  # of a full action, for a fast step of a joint
_PULLED_BACK = 0.08  # of its distance in a step; only a position servo does that


def guarded(controller: Controller, learner: Domain, motion: Sequence[Episode]) -> Controller:
    """`controller` within its robot's limits, and watched for states unlike any in `motion`."""
    layout = learner.layout
    arm = None
    body = controller.body if isinstance(controller, Retargeting) else None
    if isinstance(body, ServoArm):
        arm = body.limits
    elif learner.is_limited and not layout.spec.sees_pixels:
        arm = fitted_limits(learner, motion)[0]
        controller = Limited(controller, arm)

    data = transitions(motion)
    changes = np.abs(data.next_state - data.state)
    joints = layout.body.joints
    own = sorted(
        {*(joints or layout.body.columns + layout.position_columns), *layout.gripper_columns}
    )
    grips = np.zeros(layout.spec.action_dim)
    for limb in layout.limbs:
        if limb.has_gripper and not limb.hand.fingers:
            grips[gripper_action(limb, motion)] = 1
    if arm:
        drive = arm.drive
        keeps = drive.absolute @ drive.mixing
        if len(drive.scale) > drive.joints:
            grips = drive.mixing[drive.joints :].max(axis=0)
        sure = np.where(
            keeps, _SURE_STEP * (arm.steps / np.abs(drive.scale)) @ drive.mixing, _SURE_SPEED
        )
        grips = np.maximum(grips, 1 - drive.mixing.sum(axis=0))
    else:
        keeps = _keeps(body, layout.spec.action_dim, _takes_targets(layout, motion))
        sure = np.full(len(grips), _SURE_SPEED)

    objects = [each for each in layout.object_columns if data.state[:, each].any(axis=1).all()]
    groups = [joints, layout.position_columns, *objects]
    largest = [changes[:, each].max(initial=0) for each in groups]
    jumps = [
        4 * largest[0],
        6 * largest[1],
        *(max(2 * each, 8 * largest[1]) for each in largest[2:]),
    ]
    if arm and joints:
        jumps[0] = max(jumps[0], 6 * arm.steps[: arm.drive.joints].max())
    owners = np.repeat(range(len(groups)), list(map(len, groups)))
    places = np.equal.outer(owners, range(len(groups))) & (owners > 1)[:, None]
    start = motion[0].states[:1]
    arrays = {
        "fast": 0.3 * np.percentile(changes[:, own], 95, axis=0)
        + 1e-4 * np.ptp(data.state[:, own], axis=0)
        + 1e-9,
        "efforts": (1 - grips) / (sure + 1e-9),
        "jumps": np.array(jumps)[owners] + 1e-9,
        "turns": 2 * np.pi * (owners == 0),
        "places": places,
        "keeps": np.maximum(keeps, grips),
        "first": controller.act(start, controller.memory(1))[0][0],
    }
    watching = Guarded(
        inner=controller,
        robot=picking(own, layout.spec.state_dim),
        watched=picking([column for each in groups for column in each], layout.spec.state_dim),
        **{key: each.astype(np.float32) for key, each in arrays.items()},
    )
    if arm and SIGHT in layout.spec.columns_by_key:
        return Looking(
            watching, arm, picking(layout.spec.columns_by_key[SIGHT], layout.spec.state_dim)
        )
    return watching


def _keeps(body: object, actions: int, takes_targets: bool) -> np.ndarray:
    """[actions] flags of those that hold the robot by being repeated, and not by being zero."""
    if isinstance(body, Arms):
        pairs = zip(body.effectors, body.motors, strict=True)
        return np.sum([_keeps(arm, len(own), takes_targets) @ own for arm, own in pairs], axis=0)
    if isinstance(body, ChainController) and body.holding:
        count = len(body.chain.rest)
        pulls = np.abs(body.holding.matrix[:count].T * body.speeds[:count]).max(axis=1)
        return pulls > _HOLDS_BY_TARGET
    return np.full(actions, takes_targets)


def _takes_targets(layout: Layout, motion: Sequence[Episode]) -> bool:
    """Whether the robot goes to where an action says, and not at the speed that it says."""
    read = layout.pick(layout.body.joints or layout.position_columns)
    paths = [read(each.states) for each in motion if len(each) > 1]
    actions = [each.actions for each in motion if len(each) > 1]
    if not paths:
        return False
    inputs = np.vstack(
        [
            np.c_[path[1:-1], np.diff(path[:-1], axis=0), own[1:], own[:-1], np.ones(len(own) - 1)]
            for path, own in zip(paths, actions, strict=True)
        ]
    )
    steps = np.vstack([np.diff(path[1:], axis=0) for path in paths])
    pull = np.linalg.lstsq(inputs.astype(float), steps, rcond=1e-6)[0][: read.size]
    return bool(np.trace(pull) / read.size < -_PULLED_BACK)
