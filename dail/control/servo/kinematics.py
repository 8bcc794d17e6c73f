"""An arm that has a model: its fitted limits, and its kinematic chain."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from dail.control.limits_fit import fitted_limits
from dail.control.steps import share_missed
from dail.core.episodes import Episode
from dail.geometry.chain import Chain
from dail.safety.arm_limits import ArmLimits
from dail.safety.room import ModelClearance
from dail.scenarios.domains import Domain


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
