"""A hand's body controller: one network for all fingertips, whatever couples its joints."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.spatial.distance import pdist

from dail.control.arm import Effector
from dail.control.arm_fit import ArmFit, ExpertArmFit, LearnerArmFit
from dail.control.body_fit import BodyFit
from dail.control.gripper.linear import widest_opening
from dail.control.limbs.hand import Fingertips, Pinch
from dail.control.limbs.wiring import moving_motors
from dail.control.tours import at_clock
from dail.core.arrays import Affine
from dail.core.episodes import Episode
from dail.evaluation.motion import effector_paths, fast_step
from dail.geometry.feature import Feature, Point
from dail.scenarios.column_groups import GripperColumns
from dail.scenarios.layout import Layout

# Of a pinch's widest opening. What fingertips hold is thrown out by a faster step.
_STRIDE, _SQUEEZE, _SHUT, _OPEN = 0.2, 0.25, 0.25, 0.92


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
        return _LearnersTips(replace(self.robot, domain=ours), expert, self.budget, hand=self)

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

    def paths(self) -> list[np.ndarray]:
        """The [T, 3 * fingertips] positions that it must be able to follow."""
        return self.expert.paths

    def _fit(self) -> Any:
        return self._of(self.robot.layout, self.inner.controller())

    def _of(self, layout: Layout, inner: Any) -> Any:
        size = layout.position_dim
        tips = (
            Effector(robot=e.position, effector_dim=size, stride=inner.stride) for e in layout.limbs
        )
        return Fingertips(inner, tuple(tips))


@dataclass
class PinchFit(HandFit):
    """For a hand whose expert has a parallel gripper."""

    @cached_property
    def inner(self) -> ArmFit:
        ours = replace(self.robot.domain, layout=stacked(self.robot.layout))
        return _LearnersTips(replace(self.robot, domain=ours), self.expert, self.budget, hand=self)

    @property
    def parts(self) -> list[BodyFit]:
        return [self]

    def paths(self) -> list[np.ndarray]:
        stride = _STRIDE * widest_opening(self.robot.layout, self.play())
        clock = stride / fast_step([each[:, :3] for each in self.expert.paths])
        return at_clock([self._tips(each[:, :4]) for each in self.expert.paths], min(clock, 1))

    @cached_property
    def _tips(self) -> Affine:
        """See `Pinch`. The fingers keep the places beside each other that they start in."""
        layout = self.robot.layout
        axis = layout.hand.closing_axis
        start = self.inner.robot.layout.position(self.play()[0].states[0]).reshape(-1, 3)
        beside = np.vstack([np.zeros(3), start[1:] - start[1:].mean(axis=0)])
        beside -= np.outer(beside @ axis, axis)
        sides = np.r_[-0.5, [0.5] * (len(start) - 1)] * layout.frame.scale
        matrix = np.vstack([np.tile(np.eye(3), len(start)), np.kron(sides, axis)])
        offset = beside - layout.effector.offset[:3] + layout.frame.affine(3).offset
        return Affine(matrix.astype(np.float32), offset.ravel().astype(np.float32))

    def _of(self, layout: Layout, inner: Any) -> Pinch:
        play = self.play()
        widest = widest_opening(layout, play)
        tips = self.inner.robot.layout.position

        def distances(states: np.ndarray) -> np.ndarray:
            return np.array([pdist(each.reshape(-1, 3)) for each in tips(states)])

        return Pinch(
            robot=layout.effector,
            effector_dim=4,
            stride=min(_STRIDE * widest, fast_step(effector_paths(layout, play))),
            action_dim=inner.action_dim,
            history=inner.history,
            inner=inner,
            tips=self._tips,
            fingers=moving_motors(distances, play).astype(np.float32),
            squeeze=_SQUEEZE * widest,
            holding=(_SHUT * widest, _OPEN * widest),
        )


class _ExpertsTips(ExpertArmFit):
    def _paths(self) -> list[np.ndarray]:
        return self.expert.paths


@dataclass(kw_only=True)
class _LearnersTips(LearnerArmFit):
    hand: HandFit

    def clock(self, wanted: float = 1.0) -> float:
        return wanted

    def _paths(self) -> list[np.ndarray]:
        return self.hand.paths()
