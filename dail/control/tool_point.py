"""An expert may wait to be lower than the margin of a limited arm's floor allows.

So the tool point moves down the fingers, which then hold the object nearer their tips.
"""

from collections.abc import Sequence

import numpy as np

from dail.control.gripper.linear import widest_opening
from dail.core.arrays import Affine
from dail.core.episodes import Episode
from dail.experience.expert import ExpertExperience
from dail.scenarios.layout import Layout

_DOWN_THE_FINGERS = 0.25  # of the widest opening, at most


def lowered_effector(
    layout: Layout, lowest: float, play: Sequence[Episode], expert: ExpertExperience
) -> Affine:
    """`layout.effector`, for one that can get no lower than `lowest` in the expert's frame."""
    effector = layout.effector
    if layout.position_dim != 3 or not layout.has_gripper:
        return effector
    needed = np.median(
        [expert.layout.position(each.states)[:, 2].min() for each in expert.examples]
    )
    sunk = np.clip(lowest - needed, 0, _DOWN_THE_FINGERS * widest_opening(layout, play))
    return Affine(effector.matrix, effector.offset - np.array([0, 0, sunk, 0], np.float32))
