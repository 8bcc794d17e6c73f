"""The action map's part for a gripper. It comes from play, since no proxy task holds anything."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from dail.control.gripper.linear import fit_fingers, gripper_action, moves_fingers
from dail.controllers.network import linear_network
from dail.core.arrays import Affine
from dail.core.episodes import Episode
from dail.experience.expert import ExpertExperience
from dail.maps.gama.controller import FingerMap
from dail.scenarios.layout import Layout

_NUDGE = 0.01  # of a full action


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
