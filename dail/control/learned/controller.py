"""The tracker makes an effector follow a moving point; reaching is its simplest use."""

from dataclasses import dataclass

import numpy as np

from dail.controllers.interface import Memory
from dail.controllers.network import Network
from dail.core.arrays import Affine, Array, clip, join, length
from dail.geometry.rotations import nearer_half_turn, turn_between

ERROR_LIMIT = 3.0  # in strides; a farther reference is followed as if it were this near
_FULL_SPEED = 1.5  # strides: the fastest reference that a tracker is trained on


@dataclass(frozen=True)
class Tracker:
    """`robot` gives the robot's columns, ending with the effector's; `stride` is a fast step.

    One with a `rotation`, which reads the hand's matrix, turns the hand too, by about `turn_stride`
    radians in a fast step. A `symmetric` hand is the same after half a turn about its z axis.
    """

    network: Network
    robot: Affine
    effector_dim: int
    stride: float
    action_dim: int
    history: int
    rotation: Affine | None = None
    turn_stride: float | None = None
    symmetric: bool = False

    def memory(self, count: int) -> Memory:
        """Whether the episode has started, the last robot columns, and the last actions."""
        sizes = {"started": 1, "robot": self.robot.size, "actions": self.history * self.action_dim}
        sizes |= {"first_rotation": 9} if self.rotation else {}
        return {name: np.zeros((count, size), np.float32) for name, size in sizes.items()}

    def effector(self, state: Array) -> Array:
        """The followed features of [N, state_dim] states: [N, effector_dim]."""
        return self.robot(state)[:, -self.effector_dim :]

    def turn_to(self, state: Array, rotation: Array) -> Array:
        """The [N, 3] turn that brings the hand to `rotation`, or to what is as good and nearer."""
        actual = self.rotation(state)  # type: ignore[misc]
        return turn_between(
            actual, nearer_half_turn(rotation, actual) if self.symmetric else rotation
        )

    def feasible(self, state: Array, way: Array, turn: Array) -> Array:
        """The [N, 1] share of this step and turn of the hand that the robot can make at once."""
        xp = state.__array_namespace__()
        strides = xp.maximum(length(way) / self.stride, length(turn) / self.turn_stride)
        return _FULL_SPEED / xp.maximum(strides, _FULL_SPEED)

    def follow(
        self, state: Array, reference: Array, step: Array, memory: Memory
    ) -> tuple[Array, Memory]:
        """Act so that the effector is next at `reference`, which has just moved by `step`.

        Both are [N, effector_dim]: a position in the expert's frame, then any opening in metres.
        To turn the hand, `reference` ends with its matrix, and `step` with its turn; otherwise it
        keeps the rotation that it started with.
        Returns [N, action_dim] actions in [-1, 1], and the next memory.
        """
        xp, size, robot = state.__array_namespace__(), self.effector_dim, self.robot(state)
        error, own = reference[:, :size] - robot[:, -size:], {}
        if self.rotation:
            first = xp.where(memory["started"] > 0, memory["first_rotation"], self.rotation(state))
            turns = reference.shape[1] > size
            turn = self.turn_to(state, reference[:, size:] if turns else first)
            error, step = join(error, turn), step if turns else join(step, 0.0 * turn)
            own = {"first_rotation": first}
        change = (robot - memory["robot"]) * memory["started"]
        action = self.drive(state, robot, change, memory["actions"], error, step)
        return action, own | {
            "started": xp.ones_like(memory["started"]),
            "robot": robot,
            "actions": join(action, memory["actions"])[:, : self.history * self.action_dim],
        }

    def drive(
        self, state: Array, robot: Array, change: Array, actions: Array, error: Array, step: Array
    ) -> Array:
        """The action, from the robot's columns, their last change, and the last actions.

        `error` is the way to the reference. Like `step`, it ends with a turn if the hand can turn.
        """
        size = self.effector_dim
        inputs = [robot, change, actions, limited(error[:, :size] / self.stride)]
        inputs += [step[:, :size] / self.stride]
        if self.rotation:
            inputs += [
                limited(error[:, size:] / self.turn_stride),
                step[:, size:] / self.turn_stride,
            ]
        return state.__array_namespace__().tanh(self.network(join(*inputs)))


def limited(errors: Array) -> Array:
    """`errors` in strides, no longer than `ERROR_LIMIT`."""
    xp = errors.__array_namespace__()
    return errors * (ERROR_LIMIT / xp.maximum(length(errors), ERROR_LIMIT))


@dataclass(frozen=True)
class Reaching:
    """Send the effector to the goal, leaving any gripper as it is."""

    tracker: Tracker
    goal: Affine

    def memory(self, count: int) -> Memory:
        """The tracker's memory."""
        return self.tracker.memory(count)

    def act(self, state: Array, memory: Memory) -> tuple[Array, Memory]:
        """Follow the goal, as a reference that stands still."""
        reference = self.goal(state)
        if self.tracker.effector_dim > self.goal.size:
            reference = join(reference, self.tracker.effector(state)[:, -1:])
        return self.tracker.follow(state, reference, 0.0 * reference, memory)


OPEN_SPACE = 2.0  # strides of room where there is no object to be careful of


# How far the learner may lag, and how fast the reference may move: in strides, plus a share of
# the room to the nearest object. A learner that trails cuts corners, and hits what the expert
# goes round.
_LAG_STRIDES, _LAG_PER_ROOM = 0.4, 0.3
_SPEED_STRIDES, _SPEED_PER_ROOM = 0.6, 0.2
_STANDSTILL_LAG = 1.5  # allowed lags; the reference slows down from one less than this
_LEAST_PACE = 0.1  # or a reference that cannot be reached would stall the expert for good


def pace(lag: Array, step: Array, stride: float, room: Array) -> Array:
    """The share of the expert's `step` to take now, [N, 1], so that the learner keeps up.

    `step` is [N, position_dim]. `lag` is the learner's distance from the reference and `room`
    the effector's from touching an object, both [N, 1]. All are in the expert's unit of length.
    """
    xp = lag.__array_namespace__()
    allowed_lag = _LAG_STRIDES * stride + _LAG_PER_ROOM * room
    patience = clip(_STANDSTILL_LAG - lag / allowed_lag, _LEAST_PACE, 1.0)
    limit = _SPEED_STRIDES * stride + _SPEED_PER_ROOM * room
    return patience * limit / xp.maximum(length(step), limit)


def turning_pace(tracker: Tracker, state: Array, rotation: Array, turn: Array) -> Array:
    """The same for the expert's `turn`, from the `rotation` that its hand has now."""
    stride, lag = tracker.turn_stride or 1.0, length(tracker.turn_to(state, rotation))
    return pace(lag, turn, stride, OPEN_SPACE * stride)
