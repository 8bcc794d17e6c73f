"""The body controller of an arm whose kinematic chain and servos are identified from its play."""

from dataclasses import dataclass

import numpy as np

from dail.control.arm import ArmController, way_to
from dail.control.chain.solver import dexterity_gradient, joint_step
from dail.control.chain.stops import UNKNOWN
from dail.control.reference import EFFECTOR, Reference, Target
from dail.controllers.interface import Memory, zeros
from dail.controllers.network import Network
from dail.core.arrays import Affine, Array, clip, join, length, namespace, no_longer_than
from dail.geometry.chain import Chain
from dail.geometry.rotations import turn_between

_BACKING = 0.3  # of a fast step, at a stop
_NOTICED = 0.1  # of a usual step; a hand that is held back less is only lagging


@dataclass(frozen=True, kw_only=True)
class ChainController(ArmController):
    """Inverse kinematics gives the joints' reference, and a linear controller follows it.

    `robot` reads the joints, and then the effector. With no `rotation`, the chain gives the hand's.
    Joints count in their fast steps here, and the hand's motion in `scales`.

    Attributes:
        servos: From `servo_controller`.
        holding: From `holding_action`. It stands for the actions before the first.
        residual: From how each joint lifts the hand, to what gravity adds to the joints' steps.
        speeds: The fast steps of the joints and of any opening, in their own units.
        stops: [2, joints], the least and greatest positions, if any is known.
        scales: [6], a usual step and turn of the hand, which count alike.
        largest_turn: In radians: the most of a rotation's error that is asked for in a step. With
            0.1, a hand that contact has tilted stays so for long enough to spoil a push.
        square_within: In radians; see `_squared`.
        stalled: Closing fingers that make less than this share of their step hold something.
        leaning: The share of a missed step that counts as blocked at once; 0 for no `_lean`.
        damping: Of a usual joint's effect. Without it the joints race near a singular pose.
        position_damping: The same for the position alone. With it, an arm that has too few joints,
            or is at its stops, lets the hand tilt and keeps the position.
        posture_gain: The share of their way back to rest that spare joints go in a step.
        margin: This near to a stop, spare joints back away from it.
        dexterity_gain: How fast spare joints leave a singular pose.
    """

    chain: Chain
    servos: Network
    holding: Affine | None
    residual: Affine | None
    speeds: np.ndarray
    stops: np.ndarray | None
    scales: np.ndarray
    position_dim: int
    largest_turn: float = 0.3
    square_within: float = 0.2
    stalled: float | None = 0.5
    leaning: float = 0.2
    damping: float = 0.06
    position_damping: float | None = 0.12
    posture_gain: float = 0.005
    margin: float = 12.0
    dexterity_gain: float = 2.0

    def memory(self, count: int) -> Memory:
        """Its first rotation; its last columns and actions; what it asked for, and did not get."""
        sizes = {"started": 1, "robot": self.robot.size, "actions": self.history * self.action_dim}
        sizes |= {
            "first_rotation": 9,
            "ahead": self.chain.rest.shape[0],
            "closing": 1,
            "blocked": 3,
        }
        return zeros(count, sizes)

    def feasible(self, reference: Reference, state: Array) -> Array:
        """The [N, 1] share of the reference's step and turn that the joints' speeds allow."""
        joints = self.joints(state)
        jacobian = self._scaled(self.chain(joints)[1])
        return _within(self._ahead(jacobian, reference[EFFECTOR], joints), 1.0)

    def follow(self, reference: Reference, state: Array, memory: Memory) -> tuple[Array, Memory]:
        """See `BodyController`. With no rotation to go to, the hand keeps its first."""
        xp = namespace(state)
        target = reference[EFFECTOR]
        robot = self.robot(state)
        count = self.chain.rest.shape[0]
        change = (robot - memory["robot"]) * memory["started"]
        joints, moved = robot[:, :count], change[:, :count]
        pose, jacobian = self.chain(joints)
        rotation = self.rotation(state) if self.rotation else xp.reshape(pose[:, :3, :3], (-1, 9))
        first = xp.where(memory["started"] > 0, memory["first_rotation"], self._squared(rotation))
        wanted = first if target.rotation is None else target.rotation
        turn = self.turn_to(state, wanted) if self.rotation else turn_between(rotation, wanted)
        error, step = way_to(target, robot[:, count:])

        scaled = self._scaled(jacobian)
        lag = self._towards(joints, jacobian, error, turn)
        lag = lag * _within(lag, self.error_limit)
        ahead = self._ahead(scaled, target, joints)
        ahead = ahead * _within(ahead, 1.0)
        unmade = memory["ahead"] - moved / self.speeds[:count]
        unmade = xp.sum(scaled[:, :3, :] * unmade[:, None, :], axis=2)
        blocked = memory["blocked"] + self.leaning * (unmade - memory["blocked"])
        kept = {"robot": robot, "first_rotation": first, "ahead": ahead, "blocked": blocked}
        kept["closing"] = xp.maximum(step[:, -1:], -self.speeds[-1:])
        if self.leaning:
            lean = self._lean(scaled, blocked, self._room(joints))
            lag, ahead = lag + lean, ahead + lean

        if self.effector_dim > self.position_dim:
            speed = self.speeds[count:]
            joints = join(joints, robot[:, -1:])
            moved = join(moved, self._as_if_free(change[:, -1:], memory["closing"]))
            lag = join(lag, clip(error[:, -1:] / speed, -self.error_limit, self.error_limit))
            ahead = join(ahead, clip(step[:, -1:] / speed, -1.0, 1.0))
        past = memory["actions"]
        if self.holding:
            still = clip(self.holding(joints), -1.0, 1.0)
            past = xp.where(memory["started"] > 0, past, join(*[still] * self.history))
        load = [self.residual(jacobian[:, 2, :])] if self.residual else []
        action = clip(self.servos(join(joints, moved, past, lag, ahead, *load)), -1.0, 1.0)
        kept["actions"] = join(action, past)[:, : self.history * self.action_dim]
        return action, kept | {"started": xp.ones_like(memory["started"])}

    def joints(self, state: Array) -> Array:
        """See `Modelled`."""
        return self.robot(state)[:, : -self.effector_dim]

    def modelled_pose(self, joints: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """See `Modelled`."""
        pose = self.chain(joints)[0]
        return pose[:, : self.position_dim, 3], pose[:, :3, :3].reshape(-1, 9)

    def steady_step(self, joints: np.ndarray, way: np.ndarray, turn: np.ndarray) -> np.ndarray:
        """See `Modelled`."""
        step = self._towards(joints, self.chain(joints)[1], way, turn)
        return step * _within(step, 1.0) * self.speeds[: joints.shape[1]]

    def _towards(self, joints: Array, jacobian: Array, way: Array, turn: Array) -> Array:
        """The joints' step that takes the hand this `way` and makes this `turn`."""
        motion = self._motion(way, no_longer_than(turn, self.largest_turn))
        drift = self._drift(joints, jacobian)
        return self._solve(self._scaled(jacobian), motion, self._room(joints), drift)

    def _lean(self, jacobian: Array, blocked: Array, room: list[Array]) -> Array:
        """What to add to the joints' step, so that the hand presses the way that it is `blocked`.

        Servos that fall behind press by their own errors, which the arm's levers turn aside. A hand
        that friction holds up would dig itself in. So that part goes by the transposed Jacobian.
        """
        xp = namespace(blocked)
        size = length(blocked)
        blocked = blocked * clip(size / _NOTICED - 1, 0.0, 1.0)
        usual = joint_step(
            jacobian, join(blocked, 0.0 * blocked), room, 0.0 * room[0], self.damping**2
        )
        straight = xp.sum(jacobian[:, :3, :] * blocked[:, :, None], axis=1)
        return straight * (length(usual) / (length(straight) + 1e-9)) - usual

    def _as_if_free(self, change: Array, asked: Array) -> Array:
        """The fingers' last `change`; or what was `asked`, if an object has stopped them.

        They then squeeze as hard as the reference closes fast. To speed them up again would take
        all of their force, however gently the expert holds.
        """
        if self.stalled is None:
            return change
        is_stopped = (asked < 0) & (change > self.stalled * asked)
        return namespace(change).where(is_stopped, asked, change)

    def _squared(self, rotation: Array) -> Array:
        """A hand that starts nearly square to the table is meant to be square to it."""
        xp = namespace(rotation)
        square = xp.where(xp.abs(rotation) > 0.5, xp.sign(rotation), 0.0 * rotation)
        is_near = xp.max(xp.abs(rotation - square), axis=1, keepdims=True) < self.square_within
        return xp.where(is_near, square, rotation)

    def _ahead(self, jacobian: Array, target: Target, joints: Array) -> Array:
        """The joints' part in the target's own step and turn."""
        still = 0.0 * joints
        turn = join(*[still[:, :1]] * 3) if target.turn is None else target.turn
        motion = self._motion(target.step, turn)
        return self._solve(jacobian, motion, self._room(joints), still)

    def _solve(self, jacobian: Array, motion: Array, room: list[Array], drift: Array) -> Array:
        """The joints' step for the whole pose, corrected for what that leaves of the position."""
        step = joint_step(jacobian, motion, room, drift, self.damping**2)
        if self.position_damping is None:
            return step
        return joint_step(jacobian[:, :3, :], motion[:, :3], room, step, self.position_damping**2)

    def _scaled(self, jacobian: Array) -> Array:
        return jacobian * self.speeds[: jacobian.shape[2]] / self.scales[:, None]

    def _motion(self, way: Array, turn: Array) -> Array:
        level = [0.0 * way[:, :1]] * (3 - self.position_dim)
        return join(way[:, : self.position_dim], *level, turn) / self.scales

    def _room(self, joints: Array) -> list[Array]:
        """How far each joint can go down and up."""
        if self.stops is None:
            return [0.0 * joints - UNKNOWN, 0.0 * joints + UNKNOWN]
        speeds = self.speeds[: joints.shape[1]]
        return [(self.stops[side, :] - joints) / speeds for side in range(2)]

    def _drift(self, joints: Array, jacobian: Array) -> Array:
        """What spare joints do: they go back to rest, and away from stops and singular poses."""
        xp = namespace(joints)
        speeds = self.speeds[: joints.shape[1]]
        drift = self.posture_gain * (self.chain.rest - joints) / speeds
        if self.stops is not None:
            down, up = (xp.maximum(1 - xp.abs(x) / self.margin, 0.0) for x in self._room(joints))
            drift = drift + _BACKING * (down - up)
        if self.dexterity_gain and joints.shape[1] > 6:
            gradient = dexterity_gradient(jacobian * speeds, 1 / self.scales, 3 * self.damping)
            drift = drift + self.dexterity_gain * gradient
        return drift


def _within(steps: Array, limit: float) -> Array:
    """The [N, 1] factor that keeps every column within `limit`. Clipping would bend the path."""
    xp = namespace(steps)
    return limit / xp.maximum(xp.max(xp.abs(steps), axis=1, keepdims=True), limit)
