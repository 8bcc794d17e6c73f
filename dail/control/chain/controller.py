"""The body controller of an arm whose kinematic chain and servos are identified from its play."""

from dataclasses import dataclass

import numpy as np

from dail.control.arm import ReactiveController, Situation
from dail.control.reference import EFFECTOR, Reference
from dail.controllers.network import Network
from dail.core.arrays import Array, clip, join
from dail.geometry.chain import Chain
from dail.geometry.rotations import constant, product
from dail.geometry.solving import solve


@dataclass(frozen=True, kw_only=True)
class ChainController(ReactiveController):
    """Damped least squares gives the joints' reference, and a linear controller follows it.

    `robot` reads the joints, and then the effector.

    Attributes:
        servos: From `servo_controller`.
        speeds: The fast steps of the joints and of any opening, in their own units.
        scales: [6], a usual step and turn of the hand, which count alike.
        damping: Of a usual joint's effect. Without it the joints race near a singular pose.
        posture_gain: The share of their way back to rest that spare joints go in a step.
    """

    chain: Chain
    servos: Network
    speeds: np.ndarray
    scales: np.ndarray
    position_dim: int
    damping: float = 0.06
    posture_gain: float = 0.005

    def feasible(self, reference: Reference, state: Array) -> Array:
        """The [N, 1] share of the reference's step and turn that the joints' speeds allow."""
        target = reference[EFFECTOR]
        joints = self.robot(state)[:, : -self.effector_dim]
        turn = [0.0 * joints[:, :1]] * 3 if target.turn is None else [target.turn]
        return _within(self._solve(self._inverse(joints)[1], join(target.step, *turn)), 1.0)

    def drive(self, now: Situation) -> Array:
        xp = now.robot.__array_namespace__()
        count = self.chain.twists.shape[0]
        joints = now.robot[:, :count]
        change = now.change[:, :count]
        jacobian, inverse = self._inverse(joints)
        drift = self.posture_gain * (self.chain.rest - joints) / self.speeds[:count]
        drift = drift - xp.sum(inverse * product(jacobian, drift[:, :, None]), axis=1)
        lag = self._solve(inverse, now.error) + drift
        lag = lag * _within(lag, self.error_limit)
        ahead = self._solve(inverse, now.step)
        ahead = ahead * _within(ahead, 1.0)
        if self.effector_dim > self.position_dim:
            opening = slice(self.position_dim, self.effector_dim)
            speed = self.speeds[count:]
            most = self.error_limit
            lag = join(lag, clip(now.error[:, opening] / speed, -most, most))
            ahead = join(ahead, clip(now.step[:, opening] / speed, -1.0, 1.0))
            joints = join(joints, now.robot[:, -1:])
            change = join(change, now.change[:, -1:])
        return clip(self.servos(join(joints, change, now.actions, lag, ahead)), -1.0, 1.0)

    def _inverse(self, joints: Array) -> tuple[Array, Array]:
        """The Jacobian, from fast steps to `scales`; and its damped inverse, transposed."""
        xp = joints.__array_namespace__()
        eye = constant(np.eye(6), joints)
        jacobian = self.chain(joints)[1] * self.speeds[: joints.shape[1]] / self.scales[:, None]
        square = product(jacobian, xp.permute_dims(jacobian, (0, 2, 1))) + self.damping**2 * eye
        return jacobian, solve(square, jacobian)

    def _solve(self, inverse: Array, motion: Array) -> Array:
        """The joints' part in a `motion` of the hand, whose first columns are its step."""
        level = [0.0 * motion[:, :1]] * (3 - self.position_dim)
        wanted = join(motion[:, : self.position_dim], *level, motion[:, -3:]) / self.scales
        return motion.__array_namespace__().sum(inverse * wanted[:, :, None], axis=1)


def _within(steps: Array, limit: float) -> Array:
    """The [N, 1] factor that keeps every column within `limit`. Clipping would bend the path."""
    xp = steps.__array_namespace__()
    return limit / xp.maximum(xp.max(xp.abs(steps), axis=1, keepdims=True), limit)
