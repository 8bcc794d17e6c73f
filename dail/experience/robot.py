"""One robot's episodes and fitted parts. Each is read from the run folder if it is there."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, Self, TypeVar

import numpy as np

from dail.config import Settings
from dail.controllers.behaviours import Behaviour
from dail.core.episodes import Episode, load_motion, save_motion
from dail.core.seeding import Rng, stream
from dail.core.specs import Spec
from dail.core.stages import Stages
from dail.evaluation.safety import safety_of
from dail.sampling.sampler import Sampler
from dail.sampling.viewed import viewed
from dail.scenarios.domains import Domain
from dail.scenarios.layout import Layout

log = logging.getLogger(__name__)
Value = TypeVar("Value")


@dataclass
class Experience:
    """All that a method may know of one robot.

    Episodes leave here without rewards or successes, so no method can read them.

    Attributes:
        suffix: Ends the names of its parts, if it is one of a robot's limbs.
    """

    domain: Domain
    stages: Stages
    settings: Settings
    suffix: str = field(default="", kw_only=True)
    _known: dict[Any, Any] = field(default_factory=dict, init=False)

    @property
    def layout(self) -> Layout:
        """What its columns mean."""
        return self.domain.layout

    @property
    def spec(self) -> Spec:
        """Its shapes and bounds."""
        return self.domain.spec

    @property
    def recordings(self) -> list[Episode]:
        """The scenario's. A robot that has any is never stepped to learn."""
        return self.domain.recordings

    @property
    def sampler(self) -> Sampler:
        """Steps the robot. Use it inside `episodes`, which stores what it collects."""
        return self.domain.live

    def stream(self, *names: str) -> Rng:
        """The run's random stream for this robot and the purpose called `names`."""
        return stream(self.settings.seed, self.domain.name, *names)

    def once(self, make: Callable[[Self], Value]) -> Value:
        """`make(self)`, worked out only once in each process."""
        if make not in self._known:
            self._known[make] = make(self)
        return self._known[make]

    def path(self, part: str) -> Path:
        """The file of this robot's `part`."""
        return self.stages.path(self._output(part))

    def has(self, part: str) -> bool:
        """Whether the run has that part."""
        return self.stages.has(self._output(part))

    def parts(self, prefix: str) -> list[str]:
        """The parts that the run has and that start with `prefix`, in order."""
        return [each.partition("/")[2] for each in self.stages.outputs(self._output(prefix))]

    def make(self, part: str, write: Callable[[Path], Any], also: Sequence[str] = ()) -> Path:
        """The file of a `part`. The first time, `write` makes it, and `also` those parts."""
        others = [self._output(each) for each in also]
        return self.stages.make(self._output(part), lambda: write(self.path(part)), others)

    def episodes(
        self, name: str, collect: Callable[[Rng], list[Episode]], also: Sequence[str] = ()
    ) -> list[Episode]:
        """The episodes called `name`. At first, `collect` makes them, and `also` those parts."""
        poses = self.domain.poses

        def write(path: Path) -> None:
            found = collect(self.stream("collect", name))
            save_motion(path, viewed(found, poses and poses.undo), safety_of(found))

        self.make(f"episodes-{name}", write, also)
        return self.stored(name)

    def stored(self, name: str) -> list[Episode]:
        """The episodes called `name`; none if they have not been collected."""
        part = f"episodes-{name}"
        if part not in self._known and self.has(part):
            self._known[part] = viewed(load_motion(self.path(part)), self.domain.poses)
        return self._known.get(part, [])

    def fitted(self, part: str, module: Any, fit: Callable[[Rng], Any]) -> Any:
        """Restore a TensorFlow `module`, or `fit` and save it. Returns what `fit` noted."""
        from dail.checkpoint import restore_variables, save_variables

        def write(path: Path) -> None:
            log.info("fitting the %s's %s", self.domain.name, part)
            save_variables(path, module, fit(self.stream("fit", part)))

        return restore_variables(self.make(part, write), module)

    def play(self, steps: int, name: str = "play") -> list[Episode]:
        """So many `steps` of random actions; recordings stand in for them."""
        collect = partial(self.in_short_episodes, self.domain.play(), steps)
        return self.recordings or self.episodes(name, collect)

    def in_short_episodes(self, behaviour: Behaviour, steps: int, rng: Rng) -> list[Episode]:
        """For `episodes`: so many `steps` of a `behaviour`, cut at `short_horizon`."""
        horizon = None if self.domain.is_limited else short_horizon(self.spec)  # it homes itself
        return self.sampler.steps(behaviour, steps, rng, horizon=horizon)

    def one_each(self, behaviours: Sequence[Behaviour], steps: int, rng: Rng) -> list[Episode]:
        """For `episodes`: one episode of up to `steps` for each of the `behaviours`."""
        return [self.sampler.episodes(each, 1, rng, steps)[0] for each in behaviours]

    def _output(self, part: str) -> str:
        return f"{self.domain.name}/{part}{self.suffix}"


def limb_suffix(index: int) -> str:
    """The `Experience.suffix` of the limb with this `index`."""
    return f"-effector-{index + 1}"


def short_horizon(spec: Spec) -> int:
    """Short episodes see many start poses; a long horizon suggests short steps, which need more."""
    return min(spec.step_limit, int(np.clip(spec.horizon // 2, 50, 200)))
