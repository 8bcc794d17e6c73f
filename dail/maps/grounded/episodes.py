"""The episodes that `grounded` learns from: motion, and where a robot fell."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from dail.controllers.behaviours import Acting, Behaviour, Decide, Play
from dail.core.episodes import Episode
from dail.core.seeding import Rng
from dail.core.storage import load_arrays, save_arrays
from dail.evaluation.likeness import Likeness, fall_rate
from dail.experience.expert import ExpertExperience
from dail.experience.robot import Experience, short_horizon
from dail.maps.grounded.controller import Grounded

_CLEAN_STEPS = 8000
_NOISES = (0.15, 0.35)  # the second leads to the stumbles that a badly mapped learner makes
_FALLS_IN_PLAY = 3  # times as often as the expert's


@dataclass
class Collector:
    """Collects in both domains, and stores what it collects with how each episode ended."""

    expert: ExpertExperience
    learner: Experience

    def stored(
        self, robot: Experience, name: str, behaviour: Behaviour, steps: int, *, short: bool = False
    ) -> list[Episode]:
        """`steps` steps of `behaviour`, collected once. They keep `terminated`, if it is a fall."""
        endings = f"episodes-{name}-endings"

        def collect(rng: Rng) -> list[Episode]:
            horizon = short_horizon(robot.spec) if short else None
            found = robot.sampler.steps(behaviour, steps, rng, horizon=horizon)
            found = found if robot is self.expert else self.without_task(found)
            terminated = np.array([each.terminated for each in found])
            save_arrays(robot.path(endings), {"terminated": terminated})
            return found

        robot.episodes(name, collect, also=[endings])
        return self.kept(robot, name)

    def kept(self, robot: Experience, name: str) -> list[Episode]:
        """What `stored` has collected under this name; nothing if it has not."""
        if not (episodes := robot.stored(name)):
            return []
        endings = load_arrays(robot.path(f"episodes-{name}-endings"))[0]
        return [
            replace(each, terminated=bool(ended))
            for each, ended in zip(episodes, endings["terminated"], strict=True)
        ]

    def without_task(self, episodes: Sequence[Episode]) -> list[Episode]:
        """The learner's episodes with nothing of its task: no reward, and no end by success."""
        return [
            replace(
                each.motion_only(),
                terminated=each.terminated and each.successes is None and self.ends_are_falls,
            )
            for each in episodes
        ]

    @cached_property
    def expert_play(self) -> list[Episode]:
        """The expert's random episodes."""
        expert = self.expert
        steps = self.expert.settings.data.expert_play
        return self.stored(expert, "body-play", Play(expert.spec.action_dim), steps, short=True)

    @cached_property
    def clean(self) -> list[Episode]:
        """The expert's policy, with no noise."""
        steps = min(_CLEAN_STEPS, self.expert.settings.grounded.expert_steps)
        return self.stored(self.expert, "clean", Acting(self.expert.policy), steps)

    def expert_motion(self) -> list[Episode]:
        """All that the model of the expert's body is fitted to."""
        found = [*self.expert_play, *self.clean]
        steps = max(self.expert.settings.grounded.expert_steps // len(_NOISES), 1)
        for index, noise in enumerate(_NOISES):
            behaviour = Acting(self.expert.policy, noise)
            found += self.stored(self.expert, f"noisy-{index}", behaviour, steps)
        return found

    @cached_property
    def ends_are_falls(self) -> bool:
        """Whether the expert avoids what ends an episode. If not, an ending may mean success."""
        return fall_rate(self.expert_play) > _FALLS_IN_PLAY * fall_rate(self.clean)

    @cached_property
    def likeness(self) -> Likeness:
        """The reward-free score of the learner's episodes."""
        return Likeness(self.without_task(self.clean), self.expert.spec.horizon)


@dataclass(frozen=True)
class Wavering:
    """`grounded`, with noise on the expert's action: a strong motor does not amplify that."""

    grounded: Grounded
    noise: float

    def start(self, count: int, rng: np.random.Generator) -> Decide:
        """Begin `count` episodes."""
        expert = Acting(self.grounded.expert, self.noise).start(count, rng)

        def decide(states: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            action = self.grounded.action_map(states, expert(states)[0]).astype(np.float32)
            return action, action

        return decide
