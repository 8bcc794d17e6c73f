"""A reference says where things should be, and a body controller gets there.

Positions are in the expert's frame and unit of length, openings in metres, and turns in radians.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Protocol

from dail.controllers.interface import Memory
from dail.core.arrays import Affine, Array, no_longer_than

EFFECTOR = "effector"  # the name of a robot's first one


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


Reference = Mapping[str, Target]  # by the effector's name, in the scenario's order


def effector_name(index: int) -> str:
    """What references and messages call an effector."""
    return f"{EFFECTOR} {index + 1}" if index else EFFECTOR


def reference_of(targets: Iterable[Target]) -> Reference:
    """From a target for each effector, in order."""
    return {effector_name(index): each for index, each in enumerate(targets)}


class BodyController(Protocol):
    """Turns references into one robot's actions. It knows nothing of the task.

    One that follows positions has `effectors` too: a `dail.control.arm.Effector` for each.
    """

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
            body: Its body controller, whose `effectors` read the state and know their speeds.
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
    """The simplest source: each effector should be at its point of the `goal` in the state."""

    goal: Affine

    def memory(self, count: int) -> Memory:
        """Nothing."""
        return {}

    def next_reference(self, state: Array, body: Any, memory: Memory) -> tuple[Reference, Memory]:
        """A target for each point."""
        goal = self.goal(state)
        size = self.goal.size // len(body.effectors)
        return reference_of(
            self._target(goal[:, index * size : (index + 1) * size], each, state)
            for index, each in enumerate(body.effectors)
        ), {}

    def _target(self, goal: Array, effector: Any, state: Array) -> Target:
        return Target(goal, 0.0 * goal)


@dataclass(frozen=True)
class Stepping(Reaching):
    """Each effector goes to its goal in steps of a stride, and in one if it is that near."""

    def _target(self, goal: Array, effector: Any, state: Array) -> Target:
        place = effector.effector(state)[:, : goal.shape[1]]
        step = no_longer_than(goal - place, effector.stride)
        return Target(place + step, step)
