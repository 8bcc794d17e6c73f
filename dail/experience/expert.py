"""The expert's experience: its play, and its policy on the target task."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from dail.controllers.behaviours import Acting
from dail.controllers.interface import Controller
from dail.core.episodes import Episode, count_steps
from dail.core.seeding import Rng
from dail.experience.robot import Experience, limb_suffix

NEVER_STEPPED = "it needs the expert's play, and an expert given as recordings is never stepped"
_NOISE = 0.2
_EXAMPLES = 24  # or `_EXAMPLE_STEPS`, whichever comes first
_EXAMPLE_STEPS = 1200
_FEWEST_EXAMPLES = 6
_ENOUGH_TO_CLONE = 100  # episodes; with fewer, a method that needs no policy is chosen


@dataclass
class ExpertExperience(Experience):
    """Recordings stand in for every kind of episode.

    Attributes:
        policy: The expert's, on this domain's states.
        task_steps: How many steps the `demonstrations` have.
        is_cloned: Whether the policy comes from the recordings, less what `hold_out` keeps back.
        whole: The robot's, if this is of one of its `limbs`.
    """

    policy: Controller
    task_steps: int
    is_cloned: bool = False
    whole: "ExpertExperience | None" = None

    @property
    def has_few_demonstrations(self) -> bool:
        """Whether the expert is only recordings, and too few for a good clone."""
        return self.is_cloned and len(self.recordings) < _ENOUGH_TO_CLONE

    @cached_property
    def limbs(self) -> list[Self]:
        """The same for each effector alone. All have the whole robot's episodes and actions."""
        if len(self.layout.hands) == 1:
            return [self]
        return [
            replace(
                self,
                domain=replace(self.domain, layout=layout),
                suffix=limb_suffix(index),
                whole=self,
            )
            for index, layout in enumerate(self.layout.limbs)
        ]

    @cached_property
    def random_episodes(self) -> list[Episode]:
        """Its play."""
        return (self.whole or self).play(self.settings.data.expert_play)

    @cached_property
    def demonstrations(self) -> list[Episode]:
        """The policy with noise, so that models of it cover small mistakes."""
        behaviour = Acting(self.policy, _NOISE)
        return self.recordings or (self.whole or self).episodes(
            "task", lambda rng: self.sampler.steps(behaviour, self.task_steps, rng)
        )

    @cached_property
    def examples(self) -> list[Episode]:
        """A few episodes of the policy without noise, each up to its first success."""

        def collect(rng: Rng) -> list[Episode]:
            found: list[Episode] = []
            wanted = _EXAMPLES
            while len(found) < wanted:
                found += self.sampler.episodes(Acting(self.policy), 1, rng, until_success=True)
                wanted = _EXAMPLES if count_steps(found) < _EXAMPLE_STEPS else _FEWEST_EXAMPLES
            return found

        return self.recordings or (self.whole or self).episodes("examples", collect)

    @cached_property
    def paths(self) -> list[np.ndarray]:
        """The effector's [T + 1, columns] `Layout.pose` in each of the `demonstrations`."""
        pose = self.layout.pose
        return [pose(episode.states) for episode in self.demonstrations]
