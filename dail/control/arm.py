"""What every body controller of an arm shares: reading its hand, and remembering its actions."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, NamedTuple

from dail.control.reference import EFFECTOR, Reference, Target
from dail.controllers.interface import Memory, zeros
from dail.core.arrays import Affine, Array, join, length, namespace
from dail.geometry.rotations import nearer_half_turn, turn_between


class Situation(NamedTuple):
    """What an arm's action is worked out from.

    Attributes:
        robot: The [N, robot_dim] robot columns, which end with the effector's.
        change: Their change in the last step.
        actions: The last [N, history * action_dim] actions, newest first.
        error: The way to the target: position, any opening, and a turn if the hand can turn.
        step: How far the target has just moved, in the same columns.
    """

    robot: Array
    change: Array
    actions: Array
    error: Array
    step: Array


@dataclass(frozen=True, kw_only=True)
class Effector:
    """What a reference source knows of one effector: where it is, and how fast it can go.

    Attributes:
        robot: Reads the robot's columns, ending with the effector's position and any opening.
        effector_dim: How many columns those two have.
        stride: A fast step of the effector, in the expert's unit of length.
        rotation: Reads the hand's matrix. With it, the hand is turned too.
        turn_stride: A fast turn of the hand, in radians.
        symmetric: Whether the hand is the same after half a turn about its z axis.
        error_limit: In strides. A farther target is followed as if it were this near.
        top_speed: In strides: the fastest reference that it is made for.
    """

    robot: Any  # an `Affine` or a `Reading`
    effector_dim: int
    stride: float
    rotation: Affine | None = None
    turn_stride: float | None = None
    symmetric: bool = False
    error_limit: float = 3.0
    top_speed: float = 1.5

    def effector(self, state: Array) -> Array:
        """The [N, effector_dim] position and any opening, in [N, state_dim] states."""
        return self.robot(state)[:, -self.effector_dim :]

    def hand_rotation(self, state: Array) -> Array:
        """The hand's [N, 9] matrix. Only for a controller that has a `rotation`."""
        assert self.rotation
        return self.rotation(state)

    def turn_to(self, state: Array, rotation: Array) -> Array:
        """The [N, 3] turn that brings the hand to `rotation`, or to what is as good and nearer."""
        actual = self.hand_rotation(state)
        wanted = nearer_half_turn(rotation, actual) if self.symmetric else rotation
        return turn_between(actual, wanted)


@dataclass(frozen=True, kw_only=True)
class ArmController(Effector, ABC):
    """A `BodyController` for one effector. It remembers a `history` of so many actions."""

    action_dim: int
    history: int

    @property
    def effectors(self) -> tuple[Effector, ...]:
        """Itself."""
        return (self,)

    def feasible(self, reference: Reference, state: Array) -> Array:
        xp = namespace(state)
        target = reference[EFFECTOR]
        strides = length(target.step) / self.stride
        if target.turn is not None:
            strides = xp.maximum(strides, length(target.turn) / self.turn_stride)
        return self.top_speed / xp.maximum(strides, self.top_speed)

    def anticipate(self, state: Array, memory: Memory) -> Array:
        """The state as it is."""
        return state

    @abstractmethod
    def memory(self, count: int) -> Memory:
        """See `BodyController`."""

    @abstractmethod
    def follow(self, reference: Reference, state: Array, memory: Memory) -> tuple[Array, Memory]:
        """See `BodyController`."""


@dataclass(frozen=True, kw_only=True)
class ReactiveController(ArmController):
    """Works each action out from the `Situation` alone."""

    def memory(self, count: int) -> Memory:
        """Whether the episode has started, the last robot columns, and the last actions."""
        sizes = {"started": 1, "robot": self.robot.size, "actions": self.history * self.action_dim}
        if self.rotation:
            sizes["first_rotation"] = 9
        return zeros(count, sizes)

    def follow(self, reference: Reference, state: Array, memory: Memory) -> tuple[Array, Memory]:
        """See `BodyController`. With no rotation to go to, the hand keeps its first."""
        xp = namespace(state)
        target = reference[EFFECTOR]
        robot = self.robot(state)
        error, step = way_to(target, robot[:, -self.effector_dim :])
        kept = {"started": xp.ones_like(memory["started"]), "robot": robot}
        if self.rotation:
            first = xp.where(memory["started"] > 0, memory["first_rotation"], self.rotation(state))
            turn = self.turn_to(state, first if target.rotation is None else target.rotation)
            error = join(error, turn)
            step = join(step, 0.0 * turn if target.turn is None else target.turn)
            kept["first_rotation"] = first
        change = (robot - memory["robot"]) * memory["started"]
        action = self.drive(Situation(robot, change, memory["actions"], error, step))
        kept["actions"] = join(action, memory["actions"])[:, : self.history * self.action_dim]
        return action, kept

    @abstractmethod
    def drive(self, now: Situation) -> Array:
        """[N, action_dim] actions in [-1, 1]."""


def way_to(target: Target, effector: Array) -> tuple[Array, Array]:
    """The [N, effector_dim] error and step. An opening with no target has neither."""
    size = effector.shape[1]  # which cuts the opening off again, for a hand that has none
    opening, opening_step = effector[:, -1:], 0.0 * effector[:, -1:]
    if target.opening is not None:
        opening, opening_step = target.opening, target.opening_step
    step = join(target.step, opening_step)[:, :size]
    if target.position is None:
        return step, step
    return join(target.position, opening)[:, :size] - effector, step
