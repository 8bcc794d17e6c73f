"""Several arms play together. Then each is fitted as any arm is, while the others stand still."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from dail.control.arm_fit import FIRST_PLAY, ArmFit, ExpertArmFit, LearnerArmFit, target_slews
from dail.control.body_fit import MODEL, BodyFit
from dail.control.cartesian.expert import CartesianExpert
from dail.control.limbs.arms import Arms
from dail.control.wiring import Wiring, find_wiring
from dail.core.episodes import Episode, count_steps
from dail.core.storage import load_arrays, save_arrays
from dail.experience.robot import Experience, limb_suffix
from dail.sampling.one_limb import LimbSampler
from dail.scenarios.layout import Layout

_PLAY_FOR_NETWORKS = 0.4  # of the budget


@dataclass
class ArmsFit(BodyFit):
    """For the learner, or for the expert's own robot."""

    kinds: ClassVar[tuple[type, ...]] = Arms, *ArmFit.kinds

    @cached_property
    def first_play(self) -> list[Episode]:
        """From which the motors are told apart."""
        if self.robot is self.expert:
            return self.expert.random_episodes
        return self.robot.play(min(FIRST_PLAY, self.budget // 2))

    @cached_property
    def wiring(self) -> Wiring:
        """Which motors and columns are each arm's."""
        if self.robot.has(MODEL) and "motors" in (stored := load_arrays(self.robot.path(MODEL))[0]):
            return Wiring(stored["motors"], stored["columns"])
        return find_wiring(self.robot.layout, self.first_play)

    @cached_property
    def parts(self) -> list[BodyFit]:
        return [self._arm(index) for index in range(len(self.robot.layout.hands))]

    def play(self) -> list[Episode]:
        """See `BodyFit`. If any arm is no chain, they play some more."""
        robot, first = self.robot, self.first_play
        steps = int(_PLAY_FOR_NETWORKS * self.budget) - count_steps(first)
        is_open = steps > 0 and not (robot.recordings or robot.has(MODEL))
        if is_open and not all(isinstance(e, ArmFit) and e.identified for e in self.parts):
            robot.play(steps, "more-play")
        return first + robot.stored("more-play")

    def motion(self) -> list[Episode]:
        """What they did together."""
        return self.play()

    def steps(self) -> int:
        together = count_steps(self.play())
        return together + sum(each.steps() - together for each in self.parts)

    def clock(self, wanted: float = 1.0) -> float:
        """The slowest arm's."""
        return min(each.clock(wanted) for each in self.parts)

    def controller_for(self, layout: Layout) -> Arms:
        arms = (e.controller_for(self.wiring.limb(layout, i)) for i, e in enumerate(self.parts))
        return replace(self.controller(), effectors=tuple(arms))

    def _fit(self) -> Arms:
        motors = self.wiring.motors
        errors = [each.errors() for each in self.parts]
        notes: dict[str, Any] = {"tracker": "arms"}
        for key in ("model_error", "tracking_error", "late_steps"):
            notes[key] = max(each.get(key) or 0 for each in errors)
        notes["motors"] = [np.flatnonzero(motors == each).tolist() for each in range(len(errors))]
        save_arrays(
            self.robot.path(MODEL), {"motors": motors, "columns": self.wiring.columns}, notes
        )
        flags = np.eye(len(motors), dtype=np.float32)
        return Arms(
            tuple(e.controller() for e in self.parts), tuple(flags[e] for e in notes["motors"])
        )

    def _arm(self, index: int) -> BodyFit:
        robot, wiring = self.robot, self.wiring
        layout = wiring.limb(robot.layout, index)
        domain = replace(
            robot.domain, layout=layout, recordings=wiring.motion(robot.recordings, index)
        )
        expert = self.expert.limbs[index]
        if robot is self.expert:  # which never practises, so that its episodes stand for it
            shown = wiring.motion([*self.first_play, *expert.demonstrations], index)
            own = replace(expert, domain=replace(domain, recordings=shown), whole=None)
            return ExpertArmFit(own, own, 0)
        if domain.sampler:
            sampler = LimbSampler(
                domain.sampler, layout.spec, wiring.motors == index, self._still()
            )
            domain = replace(domain, sampler=sampler)
        limb = Experience(domain, robot.stages, robot.settings, suffix=limb_suffix(index))
        budget = int((1 - _PLAY_FOR_NETWORKS) * self.budget) // len(robot.layout.hands)
        return _OneOfSeveral(limb, expert, budget, self.covers_workspace, whole=self, index=index)

    def _still(self) -> np.ndarray:
        """No speed; or for servos that take targets, those at which gentle play begins."""
        limits = self.robot.domain.is_limited and self.robot.sampler.robot.arm
        takes_targets = limits.drive.absolute @ limits.drive.mixing if limits else 0.0
        return takes_targets * self.first_play[0].actions[0]


@dataclass(kw_only=True)
class _OneOfSeveral(LearnerArmFit):
    """The arm with this `index`. It rehearses only the expert's own paths, which are clear."""

    whole: ArmsFit
    index: int

    def play(self) -> list[Episode]:
        return self.whole.wiring.motion(self.whole.play(), self.index)

    def limits(self) -> None:
        """They are the whole robot's."""

    @property
    def _knows_paths(self) -> bool:
        return False

    def _first_play(self) -> list[Episode]:
        return self.whole.wiring.motion(self.whole.first_play, self.index)

    def _whole_workspace(self, expert: CartesianExpert) -> list[np.ndarray]:
        return self._task_paths()

    def _slews(self) -> np.ndarray:
        return target_slews(self.whole.robot)[self.whole.wiring.motors == self.index]
