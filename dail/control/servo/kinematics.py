"""A limited arm's servos, fitted to its play; and with a model, its kinematic chain."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from dail.control.steps import share_missed
from dail.core.episodes import Episode
from dail.geometry.chain import Chain
from dail.robots.arm import FAR
from dail.safety.arm_limits import ArmLimits
from dail.safety.drive_fit import fit_drive
from dail.safety.room import ModelClearance
from dail.scenarios.domains import Domain

# Of the top speed. A servo overshoots, and more so if it is led to make a given speed.
_WITH_TARGETS, _WITH_SPEEDS = 0.92, 0.84


@dataclass(frozen=True)
class Kinematics:
    """In the robot's own frame.

    Attributes:
        lowest: The least height of the effector with the hand as it is at home.
        misses: [channels], the share of each one's motion that the drive does not explain.
    """

    limits: ArmLimits
    chain: Chain
    lowest: float
    misses: np.ndarray

    def usual_miss(self, episodes: Sequence[Episode]) -> np.ndarray:
        """[1], the median error of the hand's next step, as a share of a step."""
        limits = self.limits
        count = limits.drive.joints
        guesses, steps = [], []
        for episode in episodes:
            values = limits.reading(episode.states)
            memory = limits.drive.memory(1)
            late = []
            for value, action in zip(values, [*episode.actions, episode.actions[-1]], strict=True):
                sensed = limits.drive.sense(value[None], memory)
                change = limits.drive.change_for(action[None], sensed)
                memory = limits.drive.send(change, sensed, action[None])[1]
                late.append(sensed.late[0])
            joints = values[:-1, :count], (values[:-1] + np.diff(late, axis=0))[:, :count]
            before, after = (self.chain(each)[0][:, :3, 3] for each in joints)
            steps.append(np.diff(limits.effector(episode.states), axis=0))
            guesses.append((after - before)[:, : limits.effector.size])
        return np.array([share_missed(np.vstack(guesses), np.vstack(steps))])


def fitted_limits(domain: Domain, play: Sequence[Episode]) -> tuple[ArmLimits, np.ndarray]:
    """The limits of a limited arm, with its drive fitted to `play`; and that fit's misses."""
    care = domain.live.care
    layout = domain.layout.in_own_frame()
    reading = care.reading(layout.spec, play[0].states, is_real=True)
    assert reading
    count = len(care.model.endless) if care.model else reading.linear.size
    adds_gripper = layout.has_gripper and reading.linear.size == count
    if adds_gripper:
        reading = reading.beside(layout.followed[1].read)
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
        presses[-1] = FAR
        fastest = np.percentile(np.abs(np.hstack([np.diff(each[:, -1]) for each in values])), 98)
        steps[-1] = min(steps[-1], fastest / drive.response[-1] + 1e-6)
    return replace(limits, steps=steps, presses=presses), misses


def kinematics_of(domain: Domain, play: Sequence[Episode]) -> Kinematics:
    """Of an arm that has a model, and that starts its episodes as its `play` does."""
    limits, misses = fitted_limits(domain, play)
    outline = limits.clearance
    assert isinstance(outline, ModelClearance)
    home = limits.reading(play[0].states[:1])[:, : limits.drive.joints]
    of_hand = outline.corner_links == limits.drive.joints
    ups = (outline.chain.links(home)[0, -1, 2] * outline.corners[of_hand]).sum(axis=1)
    height = outline.chain(home)[0][0, 2, 3]
    lowest = float(height - (ups - outline.heights[of_hand]).min())
    return Kinematics(limits, outline.chain, lowest, misses)
