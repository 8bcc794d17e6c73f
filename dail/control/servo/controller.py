"""The body controller of an arm under position or velocity servos, with a model."""

from dataclasses import dataclass

import numpy as np

from dail.control.arm import ArmController, way_to
from dail.control.chain.solver import joint_step
from dail.control.reference import EFFECTOR, Reference
from dail.controllers.interface import Memory, zeros
from dail.core.arrays import Affine, Array, join, length, namespace, no_longer_than
from dail.geometry.chain import Chain
from dail.geometry.rotations import constant, turn_between, turned
from dail.safety.arm_limits import ArmLimits
from dail.safety.drive import Sensed

_UNKNOWN = 100.0  # radians; no joint has such a range


@dataclass(frozen=True)
class Carried:
    """An object that goes with the hand while the fingers squeeze it.

    Attributes:
        way: Reads the way from the effector to it, in the robot's own frame.
        moves: [3, state_dim], what a step of it adds to a state.
        within: How near the effector it must be, in metres.
    """

    way: Affine
    moves: np.ndarray
    within: float


@dataclass(frozen=True, kw_only=True)
class ServoArm(ArmController):
    """Damped least squares on where the joints are by now, not on where they were last seen.

    Position comes first, so an arm with too few joints, or at its limits, lets its hand tilt.

    Attributes:
        chain: In the robot's own frame, as everything here is.
        to_own: [position_dim, 3], from a step in the expert's frame; `to_own_axes` from a turn.
        frame_scale: The expert's lengths over its own; and `opening_scale`, its openings.
        moves: [4, state_dim], what a step of the effector and of its opening add to a state.
        lowest: The least height of the effector with the hand upright, in metres.
        turn_weight: Metres that a radian of the hand's rotation counts as; 0 leaves it free.
        largest_turn: The most of a rotation's error that is asked for in a step, in radians.
        damping: In metres. Without it the joints race near a singular pose.
        posture_gain: The share of their way back to the first pose that spare joints go in a step.
        stuck: Of the most that the drive allows for; a joint that is held back more is on a stop.
        lead: How much farther than the joints should go their commands are sent, against the lag.
    """

    limits: ArmLimits
    chain: Chain
    to_own: np.ndarray
    to_own_axes: np.ndarray
    frame_scale: float
    opening_scale: float
    moves: np.ndarray
    carried: tuple[Carried, ...]
    lowest: float
    turn_weight: float
    damping: float
    lead: np.ndarray
    largest_turn: float = 0.06
    posture_gain: float = 0.01
    stuck: float = 0.9

    def memory(self, count: int) -> Memory:
        """The drive's, and the joints' first pose."""
        return self.limits.drive.memory(count) | zeros(
            count, {"started": 1, "first": self.limits.drive.joints}
        )

    def anticipate(self, state: Array, memory: Memory) -> Array:
        """With the effector, and what it carries, moved by the commands that do not show yet."""
        xp = namespace(state)
        drive = self.limits.drive
        count = drive.joints
        sensed = self.limits.sense(state, memory)
        ahead = sensed.line[:, 0, :] - sensed.late
        joints = sensed.measured[:, :count]
        step = self._place(joints + ahead[:, :count]) - self._place(joints)
        if drive.scale.shape[0] == count:
            return state + step @ self.moves[:3, :]
        squeeze = (
            sensed.measured - sensed.late - (1 - drive.absolute) * sensed.offset
        ) / drive.give
        is_gripping = squeeze[:, count:] > 0.4
        shift = join(step, xp.where(is_gripping, 0.0 * step[:, :1], ahead[:, count:])) @ self.moves
        for each in self.carried:
            is_held = is_gripping & (length(each.way(state)) < each.within)
            shift = shift + xp.where(is_held, step, 0.0 * step) @ each.moves
        return state + shift

    def follow(self, reference: Reference, state: Array, memory: Memory) -> tuple[Array, Memory]:
        """See `BodyController`. With no rotation to go to, the hand keeps its first."""
        xp = namespace(state)
        limits = self.limits
        count = limits.drive.joints
        size = self.to_own.shape[0]
        target = reference[EFFECTOR]
        sensed = limits.sense(state, memory)
        joints = sensed.now[:, :count]
        first = xp.where(memory["started"] > 0, memory["first"], joints)
        pose, jacobian = self.chain(joints)
        seen = self.chain(sensed.measured[:, :count])[0]

        error = way_to(target, self.effector(state))[0]
        way = error[:, :size] @ self.to_own + (seen - pose)[:, :3, 3]
        # Commands that led it under the floor would be moved aside by the limits, and the hand too.
        down = (self.lowest - pose[:, 2:3, 3]) / xp.max(self.lead[:count])
        way = join(way[:, :2], xp.maximum(way[:, 2:], down))
        if self.rotation and target.rotation is not None:
            upright = turned(_matrix(seen), self.turn_to(state, target.rotation) @ self.to_own_axes)
        else:
            upright = _matrix(self.chain(first)[0])
        turn = no_longer_than(0.5 * turn_between(_matrix(pose), upright), self.largest_turn)
        motion = join(no_longer_than(way, self.error_limit * self.stride / self.frame_scale), turn)
        posture = self.posture_gain * (first - joints)
        wanted = self.joint_step(jacobian, motion, self._room(sensed), posture)

        change = (sensed.now - sensed.rest)[:, :count] + self.lead[:count] * wanted
        if limits.steps.shape[0] > count:
            change = join(change, self._finger_change(error[:, size:], sensed))
        others = constant(np.zeros(self.action_dim), state)
        action, kept = limits.drive.send(limits.allowed(change, sensed, state), sensed, others)
        return action, kept | {"started": xp.ones_like(memory["started"]), "first": first}

    def feasible(self, reference: Reference, state: Array) -> Array:
        """See `BodyController`. In some poses and directions, a joint's speed binds first."""
        xp = namespace(state)
        count = self.limits.drive.joints
        joints = self.joints(state)
        way = reference[EFFECTOR].step @ self.to_own
        room = [0.0 * joints - _UNKNOWN, 0.0 * joints + _UNKNOWN]
        step = self.joint_step(self.chain(joints)[1], join(way, 0.0 * way), room, 0.0 * joints)
        fastest = xp.max(xp.abs(step) / self.limits.steps[:count], axis=1, keepdims=True)
        return xp.minimum(super().feasible(reference, state), 1 / xp.maximum(fastest, 1.0))

    def joints(self, state: Array) -> Array:
        """See `Modelled`."""
        return self.limits.reading(state)[:, : self.limits.drive.joints]

    def modelled_pose(self, joints: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """See `Modelled`."""
        pose = self.chain(joints)[0]
        rotation = self.to_own_axes @ pose[:, :3, :3]
        return pose[:, :3, 3] @ np.linalg.pinv(self.to_own), rotation.reshape(-1, 9)

    def steady_step(self, joints: np.ndarray, way: np.ndarray, turn: np.ndarray) -> np.ndarray:
        """See `Modelled`."""
        limits, count = self.limits, joints.shape[1]
        turn = no_longer_than(0.5 * turn @ self.to_own_axes, self.largest_turn)
        way = no_longer_than(way, self.error_limit * self.stride) @ self.to_own
        room = [each[:count] - joints for each in (limits.low, limits.high)]
        step = self.joint_step(self.chain(joints)[1], join(way, turn), room, 0 * joints)
        return step / np.maximum(np.abs(step / limits.steps[:count]).max(axis=1, keepdims=True), 1)

    def lowest_target(self, state: np.ndarray) -> float:
        """`lowest` in the expert's frame, from any [1, state_dim] `state`."""
        room = self.frame_scale * (self._place(self.joints(state))[0, 2] - self.lowest)
        return float(self.effector(state)[0, self.to_own.shape[0] - 1] - room)

    def _place(self, joints: Array) -> Array:
        return self.chain(joints)[0][:, :3, 3]

    def _finger_change(self, error: Array, sensed: Sensed) -> Array:
        """The [N, 1] change of the gripper's command, for the `error` in any opening."""
        xp = namespace(error)
        coasting = (sensed.now - sensed.rest)[:, -1:]
        if self.effector_dim == self.to_own.shape[0]:
            return coasting
        error = error / self.opening_scale
        change = coasting + self.lead[-1:] * (error + (sensed.measured - sensed.now)[:, -1:])
        # Fingers that take speeds would let go if they braked for a motion that an object stops.
        squeezes = (1 - self.limits.drive.absolute[-1:]) * error < 0
        return xp.where(squeezes, xp.minimum(change, error), change)

    def _room(self, sensed: Sensed) -> list[Array]:
        """How far each joint can go down and up. With no known range, it stops where it sticks."""
        xp = namespace(sensed.measured)
        limits = self.limits
        drive = limits.drive
        held_back = drive.absolute * (sensed.offset - drive.sag) / drive.give
        held_back = held_back + sensed.drift / (xp.abs(drive.scale) / 2)
        held_back = xp.where(limits.high - limits.low > _UNKNOWN, held_back, 0.0 * held_back)
        room = (
            xp.where(held_back > self.stuck, 0.0 * held_back, limits.low - sensed.now),
            xp.where(held_back < -self.stuck, 0.0 * held_back, limits.high - sensed.now),
        )
        return [each[:, : drive.joints] for each in room]

    def joint_step(self, jacobian: Array, motion: Array, room: list[Array], drift: Array) -> Array:
        """The solver's, with this arm's weights. A long [N, 6] `motion` is damped more."""
        weights = constant([1, 1, 1, *[self.turn_weight] * 3], motion)
        damping = self.damping**2 + 0.1 * length(motion[:, :3])[:, :, None] ** 2
        return joint_step(jacobian * weights[:, None], weights * motion, room, drift, damping)


def _matrix(poses: Array) -> Array:
    return namespace(poses).reshape(poses[:, :3, :3], (-1, 9))
