"""A hand's body controller: one network for all fingertips, whatever couples its joints."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from dail.control.arm import Effector
from dail.control.arm_fit import ArmFit, ExpertArmFit, LearnerArmFit
from dail.control.body_fit import BodyFit
from dail.control.limbs.hand import Fingertips
from dail.core.episodes import Episode
from dail.geometry.feature import Feature, Point
from dail.scenarios.column_groups import GripperColumns
from dail.scenarios.layout import Layout

_EFFORT = 3  # times an arm's updates; with fewer, it misses places at the edge of a finger's reach


@dataclass(frozen=True, kw_only=True)
class _Stacked(Layout):
    """Its one effector has the columns of all `tips`."""

    tips: Layout

    @property
    def followed(self) -> list[Feature]:
        return [Point(replace(self.tips, frame=self.frame).position)]


def stacked(layout: Layout) -> Layout:
    """The layout in which all fingertips are one effector."""
    first = replace(layout.hands[0], fingers=(), gripper=GripperColumns([]), offset=())
    tips = layout
    if fingers := layout.hands[0].fingers:
        tips = replace(
            layout, hands=tuple(replace(first, position=e) for e in (first.position, *fingers))
        )
    whole = replace(first, position=layout.position_columns)
    return _Stacked(**vars(replace(layout, hands=(whole,))), tips=tips)


@dataclass
class HandFit(BodyFit):
    """For the learner, or for the expert's own robot."""

    @cached_property
    def inner(self) -> ArmFit:
        """Of all fingertips as one effector."""
        theirs, ours = (
            replace(e.domain, layout=stacked(e.layout)) for e in (self.expert, self.robot)
        )
        expert = replace(self.expert, domain=theirs, whole=self.expert)
        if self.robot is self.expert:
            return _ExpertsTips(expert, expert, 0)
        return _LearnersTips(replace(self.robot, domain=ours), expert, self.budget)

    @property
    def parts(self) -> list[BodyFit]:
        return [self.inner]

    def controller(self) -> Any:
        return self._fit()

    def controller_for(self, layout: Layout) -> Any:
        return self._of(layout, self.inner.controller_for(stacked(layout)))

    def play(self) -> list[Episode]:
        return self.inner.play()

    def motion(self) -> list[Episode]:
        return self.inner.motion()

    def _fit(self) -> Any:
        return self._of(self.robot.layout, self.inner.controller())

    def _of(self, layout: Layout, inner: Any) -> Any:
        size = layout.position_dim
        tips = (
            Effector(robot=e.position, effector_dim=size, stride=inner.stride) for e in layout.limbs
        )
        return Fingertips(inner, tuple(tips))


class _ExpertsTips(ExpertArmFit):
    def _paths(self) -> list[np.ndarray]:
        return self.expert.paths


class _LearnersTips(LearnerArmFit):
    progress = np.inf  # its trials are too short to show a round's gain, so it takes all its steps

    def _updates(self) -> tuple[int, int]:
        model, tracker = super()._updates()
        return _EFFORT * model, _EFFORT * tracker

    def _paths(self) -> list[np.ndarray]:
        return self.expert.paths
