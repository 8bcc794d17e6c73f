"""A limited arm's limits, with its servos fitted to its play."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from dail.core.episodes import Episode
from dail.robots.arm import FAR
from dail.safety.arm_limits import ArmLimits
from dail.safety.drive_fit import fit_drive
from dail.scenarios.domains import Domain

# Of the top speed. A servo overshoots, and more so if it is led to make a given speed.
_WITH_TARGETS, _WITH_SPEEDS = 0.92, 0.84


def fitted_limits(domain: Domain, play: Sequence[Episode]) -> tuple[ArmLimits, np.ndarray]:
    """The limits of a limited arm, with its drive fitted to `play`; and that fit's misses."""
    care = domain.live.care
    layout = domain.layout.in_own_frame()
    reading = care.reading(layout.spec, play[0].states, is_real=True)
    assert reading
    count = len(care.model.endless) if care.model else reading.linear.size
    adds_gripper = (
        layout.has_gripper and reading.linear.size == count and not layout.hands[0].fingers
    )
    if adds_gripper:
        reading = reading.beside(layout.openings)
    values = [reading(each.states) for each in play]
    actions = [each.actions for each in play]
    known = care.model.drive if care.model else None
    if known is None and (probed := domain.live.robot.arm) and probed.drive.absolute.all():
        known = probed.drive
    drive, misses = fit_drive(values, actions, count, known)
    limits = care.limits(layout.spec, reading, drive, np.vstack([each.states for each in play]))
    assert limits
    steps = np.where(drive.absolute, _WITH_TARGETS, _WITH_SPEEDS).astype("f") * limits.steps
    presses = limits.presses.copy()
    if adds_gripper:  # which grips as hard as it can, but is not told to go faster than it can
        presses[count:] = FAR
        moves = np.vstack([np.diff(each[:, count:], axis=0) for each in values])
        fastest = np.percentile(np.abs(moves), 98, axis=0)
        steps[count:] = np.minimum(steps[count:], fastest / drive.response[count:] + 1e-6)
    return replace(limits, steps=steps, presses=presses), misses
