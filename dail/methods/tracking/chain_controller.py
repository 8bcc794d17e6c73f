"""The tracker of an arm whose kinematic chain and servos have been identified from its play."""

from dataclasses import dataclass

import numpy as np

from dail.features.rotations import constant, cos, product
from dail.methods.tracking.controller import ERROR_LIMIT, Tracker
from dail.policies.network import Array, clip, join

_DAMPING = 0.06  # of a usual joint's effect; without it the joints race near a singular pose
_POSTURE_GAIN = 0.005  # the share of their way back to rest that spare joints go in a step


@dataclass(frozen=True)
class Chain:
    """A product of exponentials (Lynch and Park, Modern Robotics, chapter 4), base first.

    Joints count from `rest`, in units of `spread`. `twists` is [joints, 4, 4], one matrix for each
    hinge or slide, and `home` the hand's [4, 4] pose at rest, in the expert's frame.
    """

    rest: np.ndarray
    spread: np.ndarray
    twists: np.ndarray
    home: np.ndarray

    def __call__(self, joints: Array) -> tuple[Array, Array]:
        """The hand's [N, 4, 4] poses, and [N, 6, joints] Jacobians: its step, then its turn."""
        xp = joints.__array_namespace__()
        twists = xp.astype(self.twists, joints.dtype)
        axes = xp.stack([twists[:, 2, 1], twists[:, 0, 2], twists[:, 1, 0]], axis=1)
        rates = xp.sqrt(xp.sum(axes * axes, axis=1) + 1e-6)  # a slide's would be zero
        travel = (joints - self.rest) / self.spread
        angles = travel * rates
        terms = (
            travel,
            (1 - cos(angles)) / (rates * rates),
            (angles - xp.sin(angles)) / (rates * rates * rates),
        )
        squares = product(twists, twists)
        powers = twists, squares, product(squares, twists)
        moves = constant(np.eye(4), joints)
        for term, power in zip(terms, powers, strict=True):
            moves = moves + term[:, :, None, None] * power

        zeros = 0.0 * joints[:, :1, None]
        pose, columns = zeros + self.home, []  # type: ignore[var-annotated]
        for index in reversed(range(twists.shape[0])):
            move = moves[:, index, :, :]
            pose = product(move, pose)
            step = product(twists[index : index + 1, :3, :], pose[:, :, 3:])
            own = [step, zeros + axes[index, :][:, None]]
            columns = [
                xp.concat(own + [product(move[:, :3, :3], each) for each in columns], axis=2)
            ]
        jacobian = xp.concat([columns[0][:, :, 0::2], columns[0][:, :, 1::2]], axis=1)
        return pose, jacobian / self.spread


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
