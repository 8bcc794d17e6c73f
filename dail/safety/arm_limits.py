"""An arm's limits: joint ranges, speed, force against an obstacle, and room."""

from dataclasses import dataclass

import numpy as np

from dail.controllers.interface import Controller, Memory
from dail.core.arrays import Affine, Array, clip, join, namespace
from dail.geometry.rotations import constant
from dail.safety.drive import Drive, Reading, Sensed
from dail.safety.room import Clearance


@dataclass(frozen=True, kw_only=True)
class ArmLimits:
    """They bind the pose in which the arm would come to rest, so they hold under any delay.

    Attributes:
        effector: Reads the effector, in the robot's own frame.
        low: [channels], with `high` the range of each. One that starts outside may only go in.
        steps: [channels], the most that each command changes in a step.
        presses: [channels], how far each command may be past whatever holds it up.
        slack: Added to the `clearance`. A robot's own limits leave some to those of its policy.
        acceleration: Of a full step, in a step. A servo that is reversed at once overshoots.
        easing: The share of its excess by which a command that is held up backs off in a step.
        friction: Radians by which a joint may stay from its command with nothing in its way.
        rebound: A joint that comes free swings this many times as far as to its command.
        nudge: Of a full step, for the gradient of the clearance.
    """

    drive: Drive
    reading: Reading
    effector: Affine
    low: np.ndarray
    high: np.ndarray
    steps: np.ndarray
    presses: np.ndarray
    clearance: Clearance | None
    slack: float = 0.0
    acceleration: float = 0.5
    easing: float = 0.3
    friction: float = 0.02
    rebound: float = 1.5
    nudge: float = 0.05

    def sense(self, state: Array, memory: Memory) -> Sensed:
        """Take in [N, state_dim] states."""
        return self.drive.sense(self.reading(state), memory)

    def apply(self, action: Array, state: Array, memory: Memory) -> tuple[Array, Memory]:
        """The nearest [N, action_dim] actions that are allowed, and the next memory."""
        sensed = self.sense(state, memory)
        change = self.allowed(self.drive.change_for(action, sensed), sensed, state)
        return self.drive.send(change, sensed, action)

    def allowed(self, change: Array, sensed: Sensed, state: Array) -> Array:
        """The nearest [N, channels] `change` of the command that is allowed."""
        change = self._bounded(change, sensed)
        if self.clearance is None:
            return change
        xp = namespace(change)
        count = self.drive.joints

        # A finger that presses on an object may slip off it, and the arm then springs on.
        held_by = self.drive.absolute * (
            sensed.offset - clip(sensed.offset, -self.friction, self.friction)
        )

        def room(*changes: Array) -> Array:
            assert self.clearance
            poses = sensed.rest[:, None, :] + xp.stack(changes, axis=1)
            poses = xp.concat([poses, poses - self.rebound * held_by[:, None, :]], axis=1)[
                :, :, :count
            ]
            rooms = self.clearance(poses, sensed.measured[:, :count], self.effector(state))
            return xp.minimum(rooms[:, : len(changes)], rooms[:, len(changes) :]) + self.slack

        if xp is np and (room(change) >= 0).all():  # as it nearly always is
            return change
        # It slides along what is in the way, by the gradient in units of each joint's step.
        axes = constant(np.eye(count, self.steps.shape[0]), change) * self.steps
        nudged = [change + self.nudge * axes[index, :] for index in range(count)]
        rooms = room(0.0 * change, change, *nudged)
        wanted = rooms[:, 1:2]
        slope = (rooms[:, 2:] - wanted) / self.nudge
        back = (
            slope
            * xp.maximum(-wanted, 0.0)
            / (xp.sum(slope * slope, axis=1, keepdims=True) + 1e-12)
        )
        sliding = self._bounded(change + 1.1 * back @ axes, sensed)
        is_joint = constant(np.arange(self.steps.shape[0]) < count, change)
        options = [sliding * (1 - less * is_joint) for less in (0.8, 0.5, 0.0)]
        fits = room(*options) >= xp.minimum(rooms[:, :1], 0.0)
        best = change * (1 - is_joint)
        for index, option in enumerate(options):
            best = xp.where(fits[:, index : index + 1], option, best)
        return xp.where(wanted >= 0, change, best)

    def _bounded(self, change: Array, sensed: Sensed) -> Array:
        xp = namespace(change)
        drive = self.drive
        count = drive.joints
        is_joint = constant(np.arange(self.steps.shape[0]) < count, change)
        # A gripper's command goes past the object that it holds, and that is no offset.
        rest = sensed.rest - (1 - is_joint) * drive.absolute * sensed.offset
        # A joint that sticks will come to its command after all, so both stay in range.
        freed = sensed.rest - drive.absolute * sensed.offset
        change = clip(
            change,
            xp.minimum(self.low - xp.minimum(rest, freed), self.steps),
            xp.maximum(self.high - xp.maximum(rest, freed), -self.steps),
        )
        ahead = sensed.late - sensed.measured + (1 - drive.absolute) * sensed.offset
        excess = ahead - clip(ahead, -self.presses, self.presses)
        # Backing off takes time to show. Not to count what is under way would loosen a grip.
        pressed = xp.sign(excess) * (ahead + sensed.command - sensed.late) - self.presses
        back = -self.easing * xp.sign(excess) * clip(pressed, 0.0, xp.abs(excess))
        change = xp.where(excess * (change - back) > 0, back, change)
        # All joints slow down together, since clipping one would bend the hand's path.
        speed = xp.sign(change) * (sensed.line[:, 0, :] - sensed.line[:, 1, :]) / self.steps
        most = self.steps * clip(speed + self.acceleration, self.acceleration / 2, 1.0)
        fastest = xp.max(xp.abs(change / most)[:, :count], axis=1, keepdims=True)
        change = change / (1 + is_joint * xp.maximum(fastest - 1, 0.0))
        return clip(change, sensed.drift - self.steps, sensed.drift + self.steps)


@dataclass(frozen=True)
class Limited:
    """A controller that knows nothing of `limits`, kept within them."""

    inner: Controller
    limits: ArmLimits

    def memory(self, count: int) -> Memory:
        """The inner controller's, and the drive's."""
        return self.inner.memory(count) | self.limits.drive.memory(count)

    def act(self, state: Array, memory: Memory) -> tuple[Array, Memory]:
        """The allowed action. A controller that remembers its actions is told this one."""
        own = {name: each for name, each in memory.items() if not name.startswith("arm_")}
        action, after = self.inner.act(state, own)
        action, kept = self.limits.apply(action, state, memory)
        if "actions" in after:
            size = self.limits.drive.mixing.shape[1]
            after = after | {"actions": join(action, after["actions"][:, size:])}
        return action, after | kept
