"""Getting a robot its body controller, from play and practice that read no task."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

from dail.control.limits_fit import fitted_limits
from dail.controllers.behaviours import Play
from dail.controllers.network import Network
from dail.controllers.storage import kinds_of, load_stored, save_controller
from dail.core.arrays import Affine
from dail.core.episodes import Episode, count_steps
from dail.core.errors import InputError
from dail.core.observations import ObservationForm, Part
from dail.core.specs import Spec
from dail.core.storage import load_arrays
from dail.experience.expert import ExpertExperience
from dail.experience.robot import Experience, short_horizon
from dail.safety.arm_limits import ArmLimits
from dail.scenarios.layout import Layout

MODEL = "tracking"  # the part that holds the robot's model, and the notes on its errors
_IN_NUMPY = "tracker"  # so that reusing an alignment need not start TensorFlow


@dataclass
class BodyFit(ABC):
    """One way to fit a body controller. Everything is made when it is first asked for.

    Attributes:
        robot: The robot to control.
        expert: Whose motion it must be able to follow.
        budget: The most steps of play and practice.
        covers_workspace: Whether it is to serve all of the expert's workspace, and so any task.
    """

    robot: Experience
    expert: ExpertExperience
    budget: int
    covers_workspace: bool = False
    kinds: ClassVar[tuple[type, ...]] = ()  # the classes of its stored controller

    def controller(self) -> Any:
        """The `BodyController`: an `ArmController`, `Arms`, `Fingertips` or a `Walker`."""

        def write(path: Path) -> None:
            save_controller(path, self.robot.spec, self._fit())

        kinds = kinds_of(Spec, Part, ObservationForm, Affine, Network, *self.kinds)
        return load_stored(self.robot.make(_IN_NUMPY, write, also=[MODEL]), lambda _: kinds)[1]

    def errors(self) -> dict[str, Any]:
        """How well its model and its controller did on data that they were not fitted to."""
        self.controller()
        return load_arrays(self.robot.path(MODEL))[1]

    @property
    def parts(self) -> "list[BodyFit]":
        """Those with a model each: itself, or its arms."""
        return [self]

    def part_of(self, index: int) -> "BodyFit":
        """The one of `parts` that has the effector with this `index`."""
        return self.parts[index % len(self.parts)]

    def steps(self) -> int:
        """How many its controller needed."""
        return count_steps(self.motion())

    def limits(self) -> ArmLimits | None:
        """Those of a limited arm, with its servos fitted to its play."""
        domain = self.robot.domain
        return fitted_limits(domain, self.play())[0] if domain.is_limited else None

    def controller_for(self, layout: Layout) -> Any:
        """The controller, for states of the same robot that have another `layout`."""
        raise InputError("this robot's controller serves only its own task; use --method shadow")

    def clock(self, wanted: float = 1.0) -> float:
        """How many of the expert's steps one of the robot's stands for."""
        return wanted

    @abstractmethod
    def play(self) -> list[Episode]:
        """The robot's random episodes, which come before any practice."""

    @abstractmethod
    def motion(self) -> list[Episode]:
        """Every episode that its controller needed."""

    @abstractmethod
    def _fit(self) -> Any:
        """The controller. This also stores the part called `MODEL`."""


class NoEffectorFit(BodyFit):
    """A robot whose effector is not observed has no body controller, and only plays."""

    def play(self) -> list[Episode]:
        """In the proxy task, whose model it is for."""
        robot = self.robot
        sampler = robot.domain.proxy_sampler or robot.sampler
        play = Play(robot.spec.action_dim)
        return robot.episodes(
            "play",
            lambda rng: sampler.steps(play, self.budget, rng, horizon=short_horizon(sampler.spec)),
        )

    def motion(self) -> list[Episode]:
        """Its play."""
        return self.play()

    def _fit(self) -> Any:
        raise InputError("a body controller needs the learner's `effector`; name it")
