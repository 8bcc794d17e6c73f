"""A learner's cameras: calibrated by its own motion, or as a run has stored them."""

import logging
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from dail.core import runs
from dail.core.arrays import Affine, picking, side_by_side
from dail.core.columns import parse_columns
from dail.core.errors import InputError
from dail.core.seeding import stream
from dail.envs.builtin.mjcf_shape import arm_shape
from dail.envs.spaces import observed
from dail.perception.keys import perception_file
from dail.perception.learning import (
    Moment,
    Sought,
    check_images,
    depth_keys,
    with_cameras,
    with_things,
)
from dail.perception.perception import Perception, Sight
from dail.sampling.showing import show_fingers
from dail.scenarios.domains import Domain, blaming
from dail.scenarios.file import Scenario
from dail.scenarios.seen_objects import gripper_in_metres, image_keys, sought

log = logging.getLogger(__name__)


def settle_cameras(
    scenario: Scenario,
    learner: Domain,
    seed: int,
    folder: Path | None = None,
    source: Path | None = None,
) -> Domain:
    """The `learner`, which from now on sees its objects.

    A run in `folder` keeps its first calibration. That of a reused alignment in `source` is taken
    over, unless a camera has moved since.
    """
    with blaming(scenario, "learner"):
        if folder and perception_file(folder).exists():
            perception = Perception.load(perception_file(folder))
        elif (
            folder
            and (folder / runs.RUN).exists()
            and not runs.stored(folder, "recipes", {}).get("learner", {}).get("cameras")
        ):
            raise InputError(
                f"has a `camera`, and {folder} holds a run without; choose another --out"
            )
        else:
            known = perception_file(source) if source else None
            earlier = Perception.load(known) if known and known.exists() else None
            perception = _learned(scenario, learner, earlier, stream(seed, "cameras"))
    learner.live.robot.env.set_wrapper_attr("sight", Sight(perception))
    notes = [
        f"camera {each.key} is calibrated, to about {1000 * each.error:.1f} mm on the table"
        for each in perception.mounted
    ]
    return replace(learner, notes=learner.notes + notes)


def _blind(scenario: Scenario, learner: Domain) -> Perception:
    """The learner's `Perception` with no camera and no object: its arm, and how that is read."""
    env: Any = learner.live.robot.env
    numbers = observed(env.get_wrapper_attr("numbers"), "the learner")
    twin = env.twin
    if not twin.sweep:
        raise InputError("has a `camera`, and its `model` has no fingers that could calibrate that")
    readings = twin.sweep.gaps
    if motors := getattr(env.unwrapped, "motors", None):
        read = picking([numbers.columns_by_key[key][0] for key in motors.keys], numbers.state_dim)
        channels = Affine(read.matrix * motors.scale, motors.zero)
        readings = motors.readings
    else:
        file = scenario.learner
        joints = picking(parse_columns(str(file.joints), numbers, "it"), numbers.state_dim)
        channels = side_by_side(joints, gripper_in_metres(file, numbers))
    own = Perception.blind(arm_shape(twin, readings), scenario.learner.limits.floor or 0.0)
    return replace(own, form=numbers.own_form, channels=channels)


def _learned(
    scenario: Scenario, learner: Domain, earlier: Perception | None, rng: np.random.Generator
) -> Perception:
    own = _blind(scenario, learner)
    wanted = sought(scenario.learner, scenario)
    robot = learner.live.robot
    robot.reset([0])

    def now() -> Moment:
        observation = robot.env.get_wrapper_attr("last")
        images = {key: np.array(observation[key]) for key in image_keys(scenario.learner)}
        return Moment(images, own.read(observation))

    check_images(robot.env.get_wrapper_attr("last"), wanted)
    moments = [now()]
    if earlier and _still_holds(earlier, wanted, moments[0]):
        mounted = tuple(each for each in earlier.mounted if each.key in depth_keys(wanted))
        own = replace(own, mounted=mounted, arm=earlier.arm, as_read=earlier.as_read)
    else:
        log.info("calibrating the cameras: the arm shows them its fingers, for up to a minute")
        shown = show_fingers(robot, learner.live.care.period, not learner.is_driver, rng)
        moments = [now() for _ in shown]
        # The fingers alone move in each pose, and the whole arm between two.
        pairs = [
            *zip(moments[::2], moments[1::2], strict=True),
            *zip(moments[1::4], moments[2::4], strict=False),
        ]
        own = with_cameras(own, pairs, wanted, rng)
    return with_things(own, moments, wanted, rng)


def _still_holds(earlier: Perception, wanted: list[Sought], moment: Moment) -> bool:
    """Whether every camera is one of the `earlier` ones, where it was then."""
    now = {(key, depth, moment.images[key].shape[:2]) for key, depth in depth_keys(wanted).items()}
    same = tuple(each for each in earlier.mounted if (each.key, each.depth, each.size) in now)
    views = replace(earlier, mounted=same).views(moment.images, earlier.arm.at(moment.channels))
    return len(same) == len(now) and not any(each.landmarks.fault(views[each.key]) for each in same)
