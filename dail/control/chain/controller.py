"""The tracker of an arm whose kinematic chain and servos have been identified from its play."""

from dataclasses import dataclass

import numpy as np

from dail.control.learned.controller import ERROR_LIMIT, Tracker
from dail.core.arrays import Array, clip, join
from dail.geometry.chain import Chain
from dail.geometry.rotations import constant, product

_DAMPING = 0.06  # of a usual joint's effect; without it the joints race near a singular pose
_POSTURE_GAIN = 0.005  # the share of their way back to rest that spare joints go in a step


@dataclass(frozen=True, kw_only=True)
class ChainTracker(Tracker):
    """Damped least squares through `chain` gives the joints' reference, and `network` follows it.

    `robot` gives the joints, and then the effector. `speeds` are the fast steps of the joints and
    of any opening. `scales`, [6], are a usual step and turn of the hand, which count alike.
    """

    chain: Chain
    speeds: np.ndarray
    scales: np.ndarray
    position_dim: int

    def feasible(self, state: Array, way: Array, turn: Array) -> Array:
        """The [N, 1] share of this step and turn of the hand that the joints' speeds allow."""
        joints = self.robot(state)[:, : -self.effector_dim]
        return _within(self._solve(self._inverse(joints)[1], join(way, turn)), 1.0)

    def drive(
        self, state: Array, robot: Array, change: Array, actions: Array, error: Array, step: Array
    ) -> Array:
        """As `Tracker.drive`."""
        xp, count = state.__array_namespace__(), self.chain.twists.shape[0]
        joints, speeds = robot[:, :count], self.speeds[:count]
        jacobian, inverse = self._inverse(joints)
        drift = _POSTURE_GAIN * (self.chain.rest - joints) / speeds
        drift = drift - xp.sum(inverse * product(jacobian, drift[:, :, None]), axis=1)
        lag, ahead = self._solve(inverse, error) + drift, self._solve(inverse, step)
        lag, ahead = lag * _within(lag, ERROR_LIMIT), ahead * _within(ahead, 1.0)
        if self.effector_dim > self.position_dim:
            opening, speed = slice(self.position_dim, self.effector_dim), self.speeds[count:]
            lag = join(lag, clip(error[:, opening] / speed, -ERROR_LIMIT, ERROR_LIMIT))
            ahead = join(ahead, clip(step[:, opening] / speed, -1.0, 1.0))
            joints, change = join(joints, robot[:, -1:]), join(change[:, :count], change[:, -1:])
        inputs = join(joints, change[:, : joints.shape[1]], actions, lag, ahead)
        return clip(self.network(inputs), -1.0, 1.0)

    def _inverse(self, joints: Array) -> tuple[Array, Array]:
        """The Jacobian, from fast steps to `scales`; and its damped inverse, transposed."""
        xp, eye = joints.__array_namespace__(), constant(np.eye(6), joints)
        jacobian = self.chain(joints)[1] * self.speeds[: joints.shape[1]] / self.scales[:, None]
        square = product(jacobian, xp.permute_dims(jacobian, (0, 2, 1))) + _DAMPING**2 * eye
        system = xp.concat([square, jacobian], axis=2)
        for index in range(6):  # Gauss-Jordan elimination, since ONNX has no solver
            at = slice(index, index + 1)
            row = system[:, at, :] / system[:, at, at]
            system = system - (system[:, :, at] - eye[:, at]) * row
        return jacobian, system[:, :, 6:]

    def _solve(self, inverse: Array, motion: Array) -> Array:
        """The joints' part in a `motion` of the hand, whose first columns are its step."""
        level = [0.0 * motion[:, :1]] * (3 - self.position_dim)
        wanted = join(motion[:, : self.position_dim], *level, motion[:, -3:]) / self.scales
        return motion.__array_namespace__().sum(inverse * wanted[:, :, None], axis=1)


def _within(steps: Array, limit: float) -> Array:
    """The [N, 1] factor that keeps every column within `limit`. Clipping would bend the path."""
    xp = steps.__array_namespace__()
    return limit / xp.maximum(xp.max(xp.abs(steps), axis=1, keepdims=True), limit)
