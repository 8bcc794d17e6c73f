"""A reference says where things should be, and a body controller gets there.

Positions are in the expert's frame and unit of length, openings in metres, and turns in radians.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Protocol

from dail.controllers.interface import Memory
from dail.core.arrays import Affine, Array, no_longer_than

EFFECTOR = "effector"  # the name of a robot's only one


@dataclass(frozen=True)
class Target:
    """Where one effector should be after this step. All but the step may be None.

    Attributes:
        position: [N, position_dim]; None for a body that is only given its velocity.
        step: [N, position_dim], how far that position has just moved.
        opening: [N, 1], between the fingers. Without one, they stay as they are.
        opening_step: [N, 1], its change.
        rotation: [N, 9], a matrix row by row. Without one, the hand keeps its first.
        turn: [N, 3], the rotation vector by which that has just turned.
    """

    position: Array
    step: Array
    opening: Array = None
    opening_step: Array = None
    rotation: Array = None
    turn: Array = None


Reference = Mapping[str, Target]  # by the effector's name


class BodyController(Protocol):
    """Turns references into one robot's actions. It knows nothing of the task."""

    def memory(self, count: int) -> Memory:
        """Zeros for `count` episodes. Its entry "started" is 1 from the second step on."""

    def follow(self, reference: Reference, state: Array, memory: Memory) -> tuple[Array, Memory]:
        """[N, action_dim] actions in [-1, 1] for [N, state_dim] states, and the next memory."""

    def anticipate(self, state: Array, memory: Memory) -> Array:
        """The state as it probably is by now, if the robot is seen or driven with a delay."""

    def feasible(self, reference: Reference, state: Array) -> Array:
        """The [N, 1] share of the reference's step and turn that the robot can make at once."""


class ReferenceSource(Protocol):
    """Gives the next reference. This is all that one retargeting method adds to another."""

    def memory(self, count: int) -> Memory:
        """Zeros for `count` episodes, under other names than the body controller's.

        An entry "target", [count, position_dim], is drawn in `paths.png` as the intended path.
        """

    def next_reference(self, state: Array, body: Any, memory: Memory) -> tuple[Reference, Memory]:
        """The reference for this step, and the source's next memory.

        Args:
            state: The learner's [N, state_dim] states.
            body: Its body controller, which reads its effector and knows how fast it can go.
            memory: The source's entries and the body controller's.
        """


@dataclass(frozen=True)
class Retargeting:
    """The controller of every method that follows a reference."""

    source: ReferenceSource
    body: BodyController

    def memory(self, count: int) -> Memory:
        """The source's and the body controller's."""
        return self.source.memory(count) | self.body.memory(count)

    def act(self, state: Array, memory: Memory) -> tuple[Array, Memory]:
        """[N, action_dim] actions in [-1, 1], and the next memory."""
        reference, planned = self.source.next_reference(
            self.body.anticipate(state, memory), self.body, memory
        )
        action, followed = self.body.follow(reference, state, memory)
        return action, planned | followed


@dataclass(frozen=True)
class Reaching:
    """The simplest source: the effector should be at the `goal`, which is read from the state."""

    goal: Affine

    def memory(self, count: int) -> Memory:
        """Nothing."""
        return {}

    def next_reference(self, state: Array, body: Any, memory: Memory) -> tuple[Reference, Memory]:
        """The goal, as a target that stands still."""
        goal = self.goal(state)
        return {EFFECTOR: Target(goal, 0.0 * goal)}, {}


@dataclass(frozen=True)
class Stepping(Reaching):
    """The effector goes to the `goal` in steps of a stride, and in one if it is that near."""

    def next_reference(self, state: Array, body: Any, memory: Memory) -> tuple[Reference, Memory]:
        """The next place on the way."""
        place = body.effector(state)[:, : self.goal.size]
        step = no_longer_than(self.goal(state) - place, body.stride)
        return {EFFECTOR: Target(place + step, step)}, {}
