"""What a transfer method is: it says why it does not apply, or fits a controller from data."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar, Self, TypeVar

from dail.config import Settings
from dail.control.arm_fit import ExpertArmFit, LearnerArmFit
from dail.control.body_fit import BodyFit, NoEffectorFit
from dail.control.gait.fit import GaitFit
from dail.control.limbs.arms_fit import ArmsFit
from dail.control.limbs.coordination_fit import coordinated
from dail.control.limbs.hand_fit import HandFit
from dail.control.limbs.pinch_fit import PinchFit
from dail.control.lowering_fit import lowered
from dail.control.reference import Retargeting
from dail.control.servo.fit import ServoArmFit
from dail.core.episodes import count_steps
from dail.experience.expert import ExpertExperience
from dail.experience.robot import Experience
from dail.scenarios.domains import Domain
from dail.scenarios.recorded import LEAST_STEPS

Value = TypeVar("Value")


@dataclass(frozen=True)
class Setup:
    """What is known of a transfer before any robot plays.

    Attributes:
        no_proxy_episodes: Why there can be none, or None if there can.
        reuses_alignment: Whether the learner's steps are another run's, and it may take no more.
        poses_learner: Whether methods see the learner's rotations as matrices.
    """

    expert: Domain
    learner: Domain
    no_proxy_episodes: str | None = None
    reuses_alignment: bool = False
    poses_learner: bool = False

    @property
    def shares_velocity(self) -> bool:
        """Whether the two bodies have only a `velocity` in common."""
        return bool(self.learner.layout.body.velocity)

    @property
    def is_same_body(self) -> bool:
        """Whether the scenario names nothing to share, since the whole observation is."""
        has_effector = self.expert.layout.has_effector or self.learner.layout.has_effector
        return not (has_effector or self.shares_velocity)

    @property
    def is_between_effectors(self) -> bool:
        """Whether it is neither of those, so that the expert's effector says what the skill is."""
        return not (self.is_same_body or self.shares_velocity)

    @property
    def no_effectors(self) -> str | None:
        """Why the learner's effector cannot follow the expert's, or None if it can."""
        if self.is_same_body:
            return "it needs an `effector`"
        return None if self.learner.layout.has_effector else "it needs the learner's `effector`"

    @property
    def no_policy(self) -> str | None:
        """Why no policy or model can be fitted to the expert's recordings, or None."""
        expert = self.expert
        if expert.recordings and (steps := count_steps(expert.recordings)) < LEAST_STEPS:
            return f"the recordings hold {steps} steps, and it needs {LEAST_STEPS} or more"
        if expert.recordings and expert.spec.goal_dim and not expert.has_recorded_goals:
            return "the learner has a goal, and the recordings have none"
        return None


@dataclass(frozen=True)
class Budget:
    """The learner steps that a method may take.

    Attributes:
        body: For the play and practice that give the learner its body controller.
        proxy: Of proxy episodes, in each domain.
        own: For a method that needs no body controller, and collects for itself.
        covers_workspace: Whether practice tours all of the workspace, and not only the task's part.
    """

    body: int
    proxy: int
    own: int
    covers_workspace: bool = False


@dataclass
class TransferData:
    """What a method fits from. Nothing is collected or trained until it is asked for."""

    expert: ExpertExperience
    learner: Experience
    budget: Budget
    _known: dict[Any, Any] = field(default_factory=dict, init=False)

    @property
    def settings(self) -> Settings:
        """The run's."""
        return self.learner.settings

    @cached_property
    def body(self) -> BodyFit:
        """The learner's play, and its body controller."""
        if self.learner is self.expert:
            return self.expert_body
        kind: type[BodyFit] = LearnerArmFit
        if self.learner.layout.walks:
            kind = GaitFit
        elif not self.learner.layout.has_effector:
            kind = NoEffectorFit
        elif self.learner.domain.arm_model:
            kind = ServoArmFit
        return self._fit_of(self.learner, kind, self.budget.body)

    @cached_property
    def expert_body(self) -> BodyFit:
        """The same for the expert's own robot."""
        return self._fit_of(self.expert, ExpertArmFit, 0)

    def _fit_of(self, robot: Experience, for_one: type[BodyFit], steps: int) -> BodyFit:
        given = robot, self.expert, steps, self.budget.covers_workspace
        layout = robot.layout
        if layout.hands[0].fingers:
            return PinchFit(*given)
        if len(layout.hands) == 1 or not layout.has_effector:
            return for_one(*given)
        arms = ArmsFit(*given)
        is_hand = not layout.may_be_arms or (layout.has_bare_points and arms.wiring.is_shared)
        return HandFit(*given) if is_hand else arms

    def once(self, make: Callable[[Self], Value]) -> Value:
        """`make(self)`, worked out only once in each process."""
        if make not in self._known:
            self._known[make] = make(self)
        return self._known[make]

    def at_home(self) -> Self:
        """The same data, with the expert's own robot as the learner."""
        return replace(self, learner=self.expert)


@dataclass(frozen=True)
class Fitted:
    """What a method made.

    Attributes:
        controller: From the learner's states to its actions. It is stored field by field.
        diagnosis: Figures for `results.json`, measured without the learner's target task.
        learner_steps: Those that it took besides the body controller's.
        exact: Whether the expert acts on the real scene, and on nothing that a model has guessed.
    """

    controller: Any
    diagnosis: dict[str, Any] = field(default_factory=dict)
    learner_steps: int = 0
    exact: bool = False


Stage = Callable[[TransferData], Any]  # for another process, it and its result must pickle


class Method(ABC):
    """A way to move a skill. Only `fit` must be written.

    Attributes:
        controllers: A plug-in's own dataclasses. A stored policy may hold these and dail's.
        needs_body: Whether it asks for `TransferData.body`, whose steps then count as its own.
        needs_policy: Whether it asks the expert's policy, which is cloned if need be.
        trains_networks: Whether `fit` takes long enough to be worth a spare core.
        several_effectors: Whether it serves a robot that has more than one.
        first_episodes: What `fit` collects anyway, for spare cores while TensorFlow loads.
    """

    controllers: ClassVar[tuple[type, ...]] = ()
    needs_body: ClassVar[bool] = True
    needs_policy: ClassVar[bool] = True
    trains_networks: ClassVar[bool] = False
    several_effectors: ClassVar[bool] = False
    first_episodes: ClassVar[tuple[Stage, ...]] = ()

    def is_default(self, setup: Setup) -> bool:
        """Whether it is tried when no method is named. A plug-in never is."""
        return False

    def why_not(self, setup: Setup) -> str | None:
        """Why it does not apply, as in "it needs a gripper"; None if it does."""
        return None

    def why_not_this_expert(self, data: TransferData) -> str | None:
        """The same, once it may look at the expert's episodes."""
        return None

    def first_stages(self, data: TransferData) -> dict[str, Stage]:
        """What `fit` begins with, by name, for spare cores to make side by side."""
        return {}

    @abstractmethod
    def fit(self, data: TransferData) -> Fitted:
        """Train, or restore what the run folder holds."""

    def diagnose(self, figures: dict[str, Any]) -> dict[str, Any] | None:
        """A `cause` and `warnings` from its own `figures`; None to judge the effector's motion."""
        return None


class RetargetingMethod(Method):
    """A method that only says where the effector should be. Only `source` must be written.

    It can drive any robot. So it is tried on the expert's own, and under the `ik` baseline.
    """

    def why_not(self, setup: Setup) -> str | None:
        return setup.no_effectors or (setup.no_policy if self.needs_policy else None)

    @abstractmethod
    def source(self, data: TransferData) -> Fitted:
        """As `fit`, with a `ReferenceSource` in place of the controller."""

    def fit(self, data: TransferData) -> Fitted:
        """The source, with the learner's body controller."""
        body = data.body.controller()
        fitted = self.source(data)
        source = fitted.controller
        if self.needs_policy and data.learner.domain.arm_model:
            source = lowered(source, data.expert, data.learner.layout, data.body.play())
        if isinstance(data.body, ArmsFit):
            source = coordinated(source, data.expert)
        return replace(fitted, controller=Retargeting(source, body))
