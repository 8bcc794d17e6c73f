"""The action map's part for a gripper. It comes from play, since no proxy task holds anything."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from dail.control.gripper.linear import fit_fingers, gripper_action, moves_fingers
from dail.control.gripper.model import GripperModel
from dail.controllers.network import linear_network
from dail.core.arrays import Affine, Array, clip, join
from dail.core.episodes import Episode
from dail.experience.expert import ExpertExperience
from dail.scenarios.layout import Layout

_NUDGE = 0.01  # of a full action


@dataclass(frozen=True)
class FingerMap:
    """The learner's fingers head for the change that the expert's would, if they were empty.

    Attributes:
        opening: Reads the learner's, in metres.
        theirs: The expert's gripper.
        inverse: From a change and the opening to the learner's gripper action.
        column: [action_dim], 1 at that action.
    """

    opening: Affine
    theirs: GripperModel
    inverse: Affine
    column: np.ndarray

    def __call__(self, state: Array, asked: Array, action: Array) -> Array:
        """The learner's [N, action_dim] `action`, whose gripper does as the expert `asked`."""
        opening = self.opening(state)
        grip = self.inverse(join(self.theirs.change(opening, asked), opening))
        return action + (clip(grip, -1.0, 1.0) - action) * self.column


def fit_finger_map(
    expert: ExpertExperience, learner: Layout, play: Sequence[Episode]
) -> FingerMap | None:
    """From each robot's play; None unless both have fingers, and the learner's move."""
    if not (expert.layout.has_gripper and moves_fingers(learner, play)):
        return None
    theirs = fit_fingers(expert.layout, expert.random_episodes, expert.examples)
    ours = fit_fingers(learner, play, play)
    model = theirs.model
    if not moves_fingers(expert.layout, expert.random_episodes):
        back = -np.eye(2 + expert.spec.action_dim, 1, dtype="f")  # to as wide as the expert's stay
        model = replace(model, network=linear_network(Affine(back, np.array([theirs.start], "f"))))
    column = np.eye(learner.spec.action_dim, dtype="f")[gripper_action(learner, play)]
    openings = np.array([[0], [1], [0]], "f")
    bias, spring, gain = ours.model.change(openings, np.outer([0, 0, _NUDGE], column))[:, 0]
    gain = (gain - bias) / _NUDGE
    matrix = np.array([[1 / gain], [(bias - spring) / gain]], "f")
    inverse = Affine(matrix, np.array([-bias / gain], "f"))
    return FingerMap(learner.followed[1].read, model, inverse, column)
