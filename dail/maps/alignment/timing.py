"""Maps across time: how many of the expert's steps does one of the learner's stand for?"""

import numpy as np
import tensorflow as tf

from dail.envs.making import step_rate
from dail.scenarios.domains import Domain

_RATIOS = np.geomspace(1 / 4, 4, 25)


class TimeRatio:
    """Only training needs it, and finds it again from the maps. So it is in no save group."""

    def __init__(self) -> None:
        self.value = tf.Variable(1.0, trainable=False)

    def rescaled(self, state: tf.Tensor, next_state: tf.Tensor) -> tf.Tensor:
        """Where a mapped step of the learner would be after one of the expert's."""
        return next_state + (next_state - state) * (1 / self.value - 1)


def best_ratio(ours: np.ndarray, theirs: np.ndarray) -> float:
    """By which the learner's mapped [N, columns] changes are most like the expert's model's.

    Each column's error counts as a share of its changes. So the columns that agree, such as an
    angle that its velocity carries on, outvote those that no ratio would mend.
    """
    stretched = _RATIOS[:, None, None] * theirs
    errors = np.abs(ours - stretched).sum(axis=1)
    sizes = (np.abs(ours) + np.abs(stretched)).sum(axis=1) + 1e-9
    return float(_RATIOS[(errors / sizes).mean(axis=1).argmin()])


def period_ratio(expert: Domain, learner: Domain) -> float:
    """The learner's control period over the expert's, or 1 if either is not declared."""
    theirs, ours = (
        each.sampler and step_rate(each.sampler.robot.env) for each in (expert, learner)
    )
    return theirs / ours if theirs and ours else 1.0
