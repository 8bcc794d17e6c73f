"""What the diagnosis has to go by: motion, and the errors of the learned models."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.spatial import KDTree

from dail.core.episodes import Episode
from dail.evaluation.motion import effector_paths, fast_step, spread_of
from dail.evaluation.starts import frame_of_starts
from dail.geometry.frame_estimate import Estimate
from dail.scenarios.layout import Layout

NEAR = 0.15  # of the spread of an effector: a place this near counts as visited
_SLACK = 3  # an expert's time limit counts up to this many times what its skill takes


@dataclass(frozen=True)
class Evidence:
    """`demonstrations` are the expert's. `motion` is the learner's play and rehearsal, and
    `attempts` its first evaluation episodes, without their rewards and successes.

    `measured` has the tracker's errors and `model` those of the chosen method's expert model.
    `at_home` is the expert's success rate, and `on_own_robot` the chosen method's in its trial.
    """

    expert: Layout
    demonstrations: Sequence[Episode]
    learner: Layout
    motion: Sequence[Episode]
    measured: dict[str, Any]
    attempts: Sequence[Episode]
    model: dict[str, Any]
    at_home: float | None
    on_own_robot: float | None

    @cached_property
    def theirs(self) -> list[np.ndarray]:
        """The expert's effector paths."""
        return effector_paths(self.expert, self.demonstrations)

    @cached_property
    def ours(self) -> list[np.ndarray]:
        """The learner's, in the expert's frame."""
        return effector_paths(self.learner, self.motion)

    @cached_property
    def stride(self) -> float:
        """The expert's fast step."""
        return max(fast_step(self.theirs), 1e-12)

    @cached_property
    def spread(self) -> float:
        """How widely the expert's effector ranges."""
        return max(spread_of(np.concatenate(self.theirs)), 1e-12)

    @cached_property
    def speed(self) -> float:
        """The learner's fast step over the expert's."""
        return fast_step(self.ours) / self.stride

    @cached_property
    def ground(self) -> float:
        """How far the learner can go in an episode, over how far the expert can."""
        usual = _SLACK * np.mean([len(each) for each in self.demonstrations])
        return float(self.speed * self.learner.spec.horizon / min(self.expert.spec.horizon, usual))

    @cached_property
    def workspace_share(self) -> float:
        """The share of the expert's effector positions that the learner came near, or can."""
        if "reach_share" in self.measured:  # of its own scenes, as its model says
            return self.measured["reach_share"]
        if "reached" in self.measured.get("forecast", {}):
            return self.measured["forecast"]["reached"]
        visited = np.concatenate(self.ours + effector_paths(self.learner, self.attempts))
        gaps, _ = KDTree(visited).query(np.concatenate(self.theirs))
        return float(np.mean(gaps <= NEAR * max(self.spread, spread_of(visited))))

    @cached_property
    def first_states(self) -> tuple[Layout, np.ndarray, Layout, np.ndarray]:
        """Each domain's layout and [N, state_dim] first states. Reused play is of another task."""
        theirs, ours = (
            np.stack([each.states[0] for each in episodes])
            for episodes in (self.demonstrations, self.attempts or self.motion)
        )
        return self.expert, theirs, self.learner, ours

    @cached_property
    def starts(self) -> tuple[np.ndarray, np.ndarray]:
        """Both domains' first scenes, each in its own frame."""
        expert, theirs, learner, ours = self.first_states
        return expert.in_own_frame().scenes(theirs), learner.in_own_frame().scenes(ours)

    @cached_property
    def estimate(self) -> Estimate:
        """The frame that `starts` suggest."""
        return frame_of_starts(*self.first_states, np.random.default_rng(0))
