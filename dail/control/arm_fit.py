"""An arm's body controller: identified from its play if that can be done, and otherwise learned."""

from abc import abstractmethod
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from dail.control.arm import ArmController
from dail.control.body_fit import MODEL, BodyFit
from dail.control.cartesian.expert import CartesianExpert, cartesian_expert
from dail.control.chain.controller import ChainController
from dail.control.chain.identify import (
    IdentifiedArm,
    chain_miss,
    chain_readers,
    identify,
    may_be_chain,
    stored_joints,
)
from dail.control.chain.practice import ROUNDS, ChainPractice
from dail.control.learned.controller import LearnedController
from dail.control.learned.practice import REHEARSAL, TRIAL, Practice
from dail.control.tool_point import lowered_effector
from dail.control.tours import at_clock, at_own_pace, rim_tours, with_turns, workspace_tours
from dail.core.arrays import Affine
from dail.core.episodes import Episode, count_steps, hold_out
from dail.core.seeding import Rng, stream
from dail.core.startup import start_tensorflow
from dail.core.storage import load_arrays, save_arrays
from dail.evaluation.motion import effector_paths, fast_step
from dail.experience.robot import Experience
from dail.geometry.chain import Chain
from dail.safety.drive import Reading
from dail.scenarios.layout import Layout

if TYPE_CHECKING:
    from dail.control.learned.trainer import TrackerTrainer

FIRST_PLAY = 800  # steps, from which an arm is identified
_ROUND, _TRIAL = 200, 200  # steps of its practice. With a few to check it, all stay under 2,000.
_POOR_MOTORS = 0.6  # of a joint's usual step
_PLAY_BEFORE_ROUNDS = 0.3  # of the learner's budget
# A skill should fit into an episode this many times, since some scenes take longer. Much more, and
# a script that waits a fixed while for its fingers sets off before they grip.
_TIME_MARGIN = 1.7
# Times the updates, which halves the tracking error over so many poses. With no rehearsal to
# correct its model, a controller would spend them on exploiting that model's mistakes.
_WHOLE_WORKSPACE = 3


def target_slews(robot: Experience) -> np.ndarray:
    """[action_dim], the most that the limits let an absolute target change in a step."""
    slews = np.full(robot.spec.action_dim, np.inf)
    if robot.domain.is_limited and (limits := robot.sampler.robot.arm):
        drive = limits.drive
        targets = np.flatnonzero(drive.absolute[: drive.joints])
        slews[drive.mixing[targets].argmax(axis=1)] = np.abs(limits.steps / drive.scale)[targets]
    return slews


class ArmFit(BodyFit):
    """What fitting the learner's arm and the expert's own have in common."""

    kinds: ClassVar[tuple[type, ...]] = LearnedController, ChainController, Chain, Reading

    def controller_for(self, layout: Layout) -> ArmController:
        """The controller, for states of the same robot that have another `layout`."""
        arm = self.controller()
        if isinstance(arm, ChainController):
            joints = stored_joints(load_arrays(self.robot.path(MODEL))[0], layout)
            return replace(arm, **chain_readers(layout, joints))
        return replace(arm, robot=layout.robot)

    @cached_property
    def identified(self) -> IdentifiedArm | None:
        """The arm, if its first play shows a chain whose joints follow its actions."""
        if not self._tries_chain():
            return None
        robot = self.robot
        arm = identify(
            robot.layout, self._first_play(), robot.settings.tracker.history, self._slews()
        )
        return arm if arm and arm.motors.misses[: len(arm.joints)].mean() < _POOR_MOTORS else None

    @property
    def _knows_paths(self) -> bool:
        """If not, following today's paths well is no sign that the arm has practised enough."""
        return not (self.covers_workspace or self.expert.has_few_demonstrations)

    def _tries_chain(self) -> bool:
        """An alignment that has a network keeps it."""
        robot = self.robot
        if robot.has(MODEL):
            return load_arrays(robot.path(MODEL))[1].get("tracker") == "chain"
        return may_be_chain(robot.layout)

    def _slews(self) -> np.ndarray:
        return target_slews(self.robot)

    def _fit(self) -> ArmController:
        return self._from_chain(self.identified) if self.identified else self._learned()

    def _from_chain(self, arm: IdentifiedArm) -> ArmController:
        paths = self._paths()
        size = self.robot.layout.position_dim
        stride = fast_step([path[:, :size] for path in paths])
        play = self._first_play()
        rehearsed = self._practised(arm, paths, stride)
        arm = arm.refitted(play, rehearsed)
        controller = arm.controller(stride, [*play, *rehearsed])
        if self.robot.domain.is_limited:
            # Its hand stays turned as its owner left it. Steps that its limits hold back would
            # pass for an obstacle, and leaning on that would shake it.
            controller = replace(controller, square_within=0.0, leaning=0.0)
        unseen, lag = self._tried(controller, self._task_paths()) or (play, None)
        notes = {
            "tracker": "chain",
            "model_error": float(chain_miss(arm.arrays(), arm.layout, unseen)[0]),
            "tracking_error": lag,
            "joints": len(arm.joints),
            "sees_rotation": arm.sees_rotation,
            "late_steps": arm.motors.lateness,
            "finger_speed": float(arm.motors.speeds[-1]) * arm.layout.has_gripper,
        }
        save_arrays(self.robot.path(MODEL), arm.arrays(), notes)
        return controller

    def _learned(self) -> ArmController:
        start_tensorflow()
        from dail.control.learned.graph import Tracking
        from dail.control.learned.trainer import TrackerTrainer

        layout, settings = self.robot.layout, self.robot.settings
        nets = Tracking(layout, settings, self.robot.stream(MODEL))

        def fit(rng: Rng) -> dict[str, Any]:
            trainer = TrackerTrainer(
                nets, layout, self._paths(), settings, self._updates(), self.covers_workspace
            )
            return self._train(trainer, rng)

        self.robot.fitted(MODEL, nets, fit)
        return nets.export(layout)

    def _updates(self) -> tuple[int, int]:
        """Of the body's model and of the tracker, in one fit."""
        return self.robot.settings.model.updates, self.robot.settings.tracker.updates

    def _paths(self) -> list[np.ndarray]:
        """What the effector must be able to follow. All of it comes from the expert's side."""
        expert = cartesian_expert(self.expert)
        if isinstance(expert, str):
            return self.expert.paths
        paths = self.expert.paths if not self.covers_workspace else self._whole_workspace(expert)
        if self.covers_workspace and self.identified:
            return paths
        return at_clock(paths, clock) if (clock := self.clock()) > 1 else paths

    def _task_paths(self) -> list[np.ndarray]:
        """`_paths`, without tours of the workspace."""
        if not self.covers_workspace or isinstance(cartesian_expert(self.expert), str):
            return self._paths()
        return [self.expert.layout.pose(each.states) for each in self.expert.examples]

    def _whole_workspace(self, expert: CartesianExpert) -> list[np.ndarray]:
        layout = self.expert.layout
        paths = self._task_paths()
        if self.identified and (layout.turns_hand or self.robot.domain.is_limited):
            return paths  # an arm that may be real is not sent to its stops
        size = layout.effector.size
        if self.identified:
            return rim_tours(expert, paths[0][0, :size])
        rng = stream(self.robot.settings.seed, "tours")
        tours = workspace_tours(expert, paths[0][0, :size], rng)
        if layout.turns_hand:
            rotations = np.vstack(paths)[:, size:]
            tours = [with_turns(each, rotations, rng) for each in tours]
        return paths + tours

    def _practised(
        self, arm: IdentifiedArm, paths: list[np.ndarray], stride: float
    ) -> list[Episode]:
        """An identified arm's rehearsal of `paths`, whose fast step is `stride`."""
        return []

    def _tried(
        self, controller: ArmController, paths: list[np.ndarray]
    ) -> tuple[list[Episode], float] | None:
        """An identified arm's episodes along `paths`, and its usual lag; None if not tried."""
        return None

    @abstractmethod
    def _first_play(self) -> list[Episode]: ...

    @abstractmethod
    def _train(self, trainer: "TrackerTrainer", rng: Rng) -> dict[str, Any]: ...


class ExpertArmFit(ArmFit):
    """The expert's own robot, for its proxy task and for trying methods out. It never practises."""

    def play(self) -> list[Episode]:
        return self.expert.random_episodes

    def motion(self) -> list[Episode]:
        """Its play."""
        return self.play()

    def _first_play(self) -> list[Episode]:
        return self.play()

    def _train(self, trainer: "TrackerTrainer", rng: Rng) -> dict[str, Any]:
        trainer.fit([*self.play(), *self.expert.demonstrations], rng)
        return {}


class LearnerArmFit(ArmFit):
    """Play alone rarely visits the poses that a task needs, so the learner also rehearses."""

    progress: ClassVar[float] = 0.9  # a round has helped if it leaves less than this share of lag

    def controller(self) -> Any:
        """With a limited chain's tool point as low as this expert needs it."""
        arm = super().controller()
        layout = self.robot.layout
        limits = isinstance(arm, ChainController) and layout.position_dim == 3 and self.limits()
        if not (limits and limits.clearance):
            return arm
        start = self.play()[0].states[:1]
        room = limits.effector(start)[0, -1] - limits.clearance.box.low[-1]
        lowest = layout.position(start)[0, -1] - layout.frame.scale * room
        lowest += arm.stride / 2  # it slows down before the floor, and the expert swings past
        sunk = lowered_effector(layout, lowest, self.play(), self.expert).offset
        sunk = np.pad(sunk - layout.effector.offset, (len(arm.chain.rest), 0))
        linear = Affine(arm.robot.linear.matrix, arm.robot.linear.offset + sunk)
        return replace(arm, robot=replace(arm.robot, linear=linear))

    def play(self) -> list[Episode]:
        """See `BodyFit`. An arm that turns out not to be a chain plays some more."""
        robot = self.robot
        steps = int(_PLAY_BEFORE_ROUNDS * self.budget) if self._knows_paths else self._most_play
        is_over = robot.recordings or robot.has("episodes-rehearsal") or self.identified
        first = robot.play(steps)
        steps -= count_steps(first)
        if not (is_over or steps <= 0):
            robot.play(steps, "more-play")
        return first + robot.stored("more-play")

    def motion(self) -> list[Episode]:
        self.controller()
        robot = self.robot
        return robot.recordings or [
            *self.play(),
            *robot.stored("rehearsal"),
            *robot.stored("trial"),
        ]

    def clock(self, wanted: float = 1.0) -> float:
        """The `wanted` one, unless the learner is too slow or short of time."""
        expert = cartesian_expert(self.expert)
        if isinstance(expert, str):
            return 1.0
        possible = self._stride() / expert.stride
        if self.robot.has(MODEL) and self._tries_chain():  # which is slowed step by step
            possible = max(possible, 1.0)
        needed = _TIME_MARGIN * expert.duration / self.robot.spec.horizon
        needed = needed if self.robot.domain.recipe else 0  # recordings have no time limit
        slowest = 1.0 if expert.wrist else 0.02  # a hand that turns is slowed step by step
        return float(np.clip(min(max(needed, wanted), possible), slowest, None))

    @property
    def _sparing(self) -> int:
        """An arm that moves gently and may need a person for each reset takes half the steps."""
        return 2 if self.robot.domain.is_limited and self.robot.sampler.robot.may_be_real else 1

    @property
    def _most_play(self) -> int:
        return self.budget - sum(int(share * self.budget) for share in (REHEARSAL, TRIAL))

    def _stride(self) -> float:
        return fast_step(effector_paths(self.robot.layout, self.play()))

    def _first_play(self) -> list[Episode]:
        return self.robot.play(min(FIRST_PLAY // self._sparing, self._most_play))

    def _paths(self) -> list[np.ndarray]:
        if not self.expert.has_few_demonstrations:
            return super()._paths()
        size = self.robot.layout.position_dim
        rng = stream(self.robot.settings.seed, "tours")
        return at_own_pace(self.expert.paths, size, self._stride(), self.robot.spec.horizon, rng)

    def _practised(
        self, arm: IdentifiedArm, paths: list[np.ndarray], stride: float
    ) -> list[Episode]:
        if self.robot.recordings:
            return []
        steps = min(_ROUND // self._sparing, int(REHEARSAL * self.budget / ROUNDS))
        rounds = ChainPractice(Practice(self.robot, paths, self.budget), stride, steps)
        is_over = self.robot.has("episodes-rehearsal")
        rehearsed = [] if is_over else rounds.rounds(arm, self._first_play())
        return self.robot.episodes("rehearsal", lambda _: rehearsed)

    def _tried(
        self, controller: ArmController, paths: list[np.ndarray]
    ) -> tuple[list[Episode], float] | None:
        if self.robot.recordings:
            return None
        steps = min(_TRIAL // self._sparing, int(TRIAL * self.budget))
        episodes, lags = Practice(self.robot, paths, self.budget).trial(controller, steps)
        return episodes, float(np.median(lags))

    def _updates(self) -> tuple[int, int]:
        model, tracker = super()._updates()
        takes_tours = self.covers_workspace and not self.robot.recordings
        return model, tracker * (_WHOLE_WORKSPACE if takes_tours else 1)

    def _train(self, trainer: "TrackerTrainer", rng: Rng) -> dict[str, Any]:
        if self.robot.recordings:
            fitting, held_out = hold_out(self.robot.recordings)
            trainer.fit(fitting, rng)
            trainer.fit(fitting, rng)
            return {"model_error": trainer.model_error(held_out), "tracking_error": None}
        practice = Practice(self.robot, trainer.paths, self.budget)
        play = self.play()
        if self._knows_paths and not self.robot.has("episodes-rehearsal"):
            return practice.in_rounds(trainer, play, rng, self.progress)
        return practice.at_once(trainer, play, rng)
