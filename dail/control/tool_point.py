"""An expert may wait to be lower than the margin of a limited arm's floor allows.

So the tool point moves down the fingers, which then hold or push the object nearer their tips.
"""

from collections.abc import Sequence

import numpy as np

from dail.control.gripper.linear import widest_opening
from dail.core.arrays import Affine
from dail.core.episodes import Episode
from dail.experience.expert import ExpertExperience
from dail.scenarios.layout import Layout

_DOWN_THE_FINGERS = 0.25  # of the widest opening, at most
_SHUT = 0.01  # metres


def lowered_effector(
    layout: Layout, lowest: float, play: Sequence[Episode], expert: ExpertExperience
) -> Affine:
    """`layout.effector`, for one that can get no lower than `lowest` in the expert's frame."""
    effector = layout.effector
    pushes = only_pushes(expert)
    if layout.position_dim != 3 or not (layout.has_gripper or pushes):
        return effector
    needed = np.median(
        [expert.layout.position(each.states)[:, 2].min() for each in expert.examples]
    )
    most = np.inf if pushes else _DOWN_THE_FINGERS * widest_opening(layout, play)
    sunk = np.clip(lowest - needed, 0, most) * np.eye(effector.size, dtype=np.float32)[2]
    return Affine(effector.matrix, effector.offset - sunk.astype(np.float32))


def only_pushes(expert: ExpertExperience) -> bool:
    """Whether it has objects, and no fingers that ever open."""
    layout = expert.layout
    opens = layout.has_gripper and widest_opening(layout, expert.examples) > _SHUT
    return bool(layout.object_columns) and not opens
