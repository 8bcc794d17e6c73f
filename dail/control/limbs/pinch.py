"""Fingertips that stand in for a parallel gripper: the thumb on one side, and the rest opposite."""

from dataclasses import dataclass

import numpy as np

from dail.control.arm import ArmController, way_to
from dail.control.chain.solver import joint_step
from dail.control.reference import EFFECTOR, Reference
from dail.controllers.interface import Memory, zeros
from dail.controllers.network import Network
from dail.core.arrays import Affine, Array, clip, join, namespace, no_longer_than
from dail.geometry.chain import Chain
from dail.geometry.rotations import turn_between
from dail.safety.drive import Reading


@dataclass(frozen=True, kw_only=True)
class Pinch(ArmController):
    """The arm and the wrist place the hand and keep it upright; the fingers only make its shape.

    So a squeeze never moves the arm. Joints count in their fast steps here, and lengths in strides.

    Attributes:
        joints: Reads their positions.
        chains: Each fingertip's, the thumb's first; and `picks`, [joints, its own] flags.
        tips: Reads the way from the pinch to each fingertip; `shape` gives it for an opening.
        middle: [fingertips], the weight of each in the pinch's position.
        fingers: [joints], 1 for each that changes the hand's shape.
        stops: [2, joints], the least and greatest positions.
        servos: From `servo_controller`; and `holding`, from `holding_action`.
        speeds: The joints' fast steps, in their own units.
        squeeze: The most by which the opening's target lies inside it, in metres.
        lever: The length that a radian of the hand's turn counts as.
        damping: A square, in strides.
        posture_gain: The share of their way back to the first pose that spare joints go in a step.
    """

    joints: Reading
    chains: tuple[Chain, ...]
    picks: tuple[np.ndarray, ...]
    tips: Affine
    shape: Affine
    middle: np.ndarray
    fingers: np.ndarray
    stops: np.ndarray
    servos: Network
    holding: Affine
    speeds: np.ndarray
    squeeze: float
    lever: float
    damping: float = 0.003
    posture_gain: float = 0.2

    def memory(self, count: int) -> Memory:
        """The joints' first and last positions, and the last actions."""
        sizes = {"started": 1, "first": self.joints.size, "joints": self.joints.size}
        return zeros(count, sizes | {"actions": self.history * self.action_dim})

    def follow(self, reference: Reference, state: Array, memory: Memory) -> tuple[Array, Memory]:
        """See `BodyController`."""
        xp = namespace(state)
        joints = self.joints(state)
        begun = memory["started"] > 0
        first = xp.where(begun, memory["first"], joints)
        real = self.effector(state)
        error, step = way_to(reference[EFFECTOR], real)
        opening = real[:, 3:] + clip(error[:, 3:], -self.squeeze, self.squeeze)

        jacobians = [self._jacobian(index, joints) for index in range(len(self.chains))]
        ways = xp.stack([each[:, :3, :] for each in jacobians], axis=1) / self.stride
        middle = xp.sum(ways * self.middle[:, None, None], axis=1)
        apart = xp.reshape(ways - middle[:, None, :, :], (-1, self.tips.size, self.joints.size))
        whole = xp.concat([middle, jacobians[0][:, 3:, :] * self.lever / self.stride], axis=1)
        room = [(self.stops[side, :] - joints) / self.speeds for side in range(2)]
        drift = self.posture_gain * (first - joints) / self.speeds

        def solved(jacobian: Array, own: Array, motion: Array, drift: Array) -> Array:
            return own * joint_step(
                jacobian * own, motion / self.stride, room, own * drift, self.damping
            )

        carriers = 1 - self.fingers
        turn = self.lever * turn_between(*(self._palm(each, first) for each in (joints, first)))
        way = no_longer_than(error[:, :3] - step[:, :3], self.error_limit * self.stride)
        ahead = solved(whole, carriers, join(step[:, :3], 0.0 * turn), 0.0 * drift)
        lag = ahead + solved(whole, carriers, join(way, turn), drift)
        lag = lag + solved(apart, self.fingers, self.shape(opening) - self.tips(state), drift)

        moved = (joints - memory["joints"]) * memory["started"]
        past = xp.where(
            begun, memory["actions"], join(*[clip(self.holding(joints), -1.0, 1.0)] * self.history)
        )
        action = clip(self.servos(join(joints, moved, past, lag, ahead, 0.0 * lag)), -1.0, 1.0)
        kept = {"started": xp.ones_like(memory["started"]), "first": first, "joints": joints}
        return action, kept | {"actions": join(action, past)[:, : self.history * self.action_dim]}

    def _jacobian(self, index: int, joints: Array) -> Array:
        """[N, 6, joints], of one fingertip."""
        xp = namespace(joints)
        picks = self.picks[index]
        own = self.chains[index](joints @ picks)[1]
        return xp.sum(own[:, :, None, :] * picks, axis=3) * self.speeds

    def _palm(self, joints: Array, first: Array) -> Array:
        """The [N, 9] rotation of the thumb, if its own joints were still as at `first`."""
        pose = self.chains[0]((joints + self.fingers * (first - joints)) @ self.picks[0])[0]
        return namespace(pose).reshape(pose[:, :3, :3], (-1, 9))
