"""A policy's guard: on input that cannot be true, it holds still and keeps its memory."""

from dataclasses import dataclass

import numpy as np

from dail.controllers.interface import Controller, Memory, either, zeros
from dail.core.arrays import Affine, Array, namespace
from dail.geometry.rotations import constant

FAULT = "fault"  # the entry of the memory that holds an index into `FAULTS`
FAULTS = (
    None,
    "the observation holds NaN or infinity",
    "the observation is frozen",
    "the observation is impossible",
    "the policy has no finite action",
)
_OWN = "guard_"


@dataclass(frozen=True, kw_only=True)
class Guarded:
    """Watches what the `inner` controller is given, and what it answers.

    Attributes:
        robot: Reads the columns that change whenever the robot moves.
        fast: [robot columns], a change after which nothing stops dead.
        efforts: [action_dim]. An action, or a change of one that `keeps`, times these is 1 where
            the robot is sure to move.
        watched: Reads the joints, the effector and the objects.
        jumps: [watched columns], the most that each can change in a step.
        turns: [watched columns], 2π for an angle, which may wrap, and otherwise 0.
        places: [watched columns, objects], flags of the columns that are never all zero.
        keeps: [action_dim], 1 where holding repeats the last action, and 0 where it sends zero.
        first: [action_dim], what stands for the last action in an episode's first step.
        patience: Steps that a robot at rest may take to show an action.
        believed_after: Steps after which a jump is taken for real, as when a person moved things.
        backs_off_after: Steps after which a frozen robot takes one step back, in case it is jammed.
    """

    inner: Controller
    robot: Affine
    fast: np.ndarray
    efforts: np.ndarray
    watched: Affine
    jumps: np.ndarray
    turns: np.ndarray
    places: np.ndarray
    keeps: np.ndarray
    first: np.ndarray
    patience: int = 9
    believed_after: int = 30
    backs_off_after: int = 50

    def memory(self, count: int) -> Memory:
        """The inner controller's; the last good readings and action; and the `FAULT`."""
        actions = self.keeps.shape[0]
        sizes = {"robot": self.robot.size, "watched": self.watched.size}
        sizes |= {"action": actions, "undo": actions}
        sizes |= dict.fromkeys(("started", "was_fast", "still", "effort", "held"), 1)
        own = {_OWN + name: size for name, size in sizes.items()}
        return self.inner.memory(count) | zeros(count, own | {FAULT: 1})

    def act(self, state: Array, memory: Memory) -> tuple[Array, Memory]:
        """The inner controller's action, or one that holds."""
        xp = namespace(state)
        own = {k.removeprefix(_OWN): v for k, v in memory.items() if k.startswith(_OWN)}
        before = {k: v for k, v in memory.items() if not k.startswith(_OWN) and k != FAULT}
        is_finite = _all(xp.isfinite(state))
        state = xp.where(is_finite, state, xp.zeros_like(state))
        zero = 0.0 * own["held"]
        started = own["started"] > 0

        moved = xp.abs(self.robot(state) - own["robot"])
        is_still = started & _all(moved <= 1e-7 * xp.abs(own["robot"]))
        stopped_dead = (own["was_fast"] > 0) & (own["effort"] > 1)
        never_began = (own["still"] >= self.patience) & (own["effort"] > 3)
        fault = xp.where(is_still & (stopped_dead | never_began), zero + 2, zero)
        fault = xp.where(self._is_impossible(state, own), zero + 3, fault)
        fault = xp.where(is_finite, fault, zero + 1)

        last = xp.where(started, own["action"], 0.0 * own["action"] + self.first)
        action, after = last, before
        if not (xp is np and fault.all()):  # a script must not be shown such a state
            action, after = self.inner.act(state, before)
            fault = xp.where(_all(xp.isfinite(action)) | (fault > 0), fault, zero + 4)
        is_good = fault == 0
        backs_off = (fault == 2) & (own["held"] == self.backs_off_after)
        action = xp.where(is_good, action, xp.where(backs_off, own["undo"], self.keeps * last))

        effort = xp.max(xp.abs(action - self.keeps * last) * self.efforts, axis=1, keepdims=True)
        effort = xp.where(effort > 1, effort, zero)
        was_fast = xp.where(started & ~_all(moved < self.fast), zero + 1, zero)
        good = {
            "robot": self.robot(state),
            "watched": self.watched(state),
            "undo": self.keeps * last - (1 - self.keeps) * action,
            "started": zero + 1,
            "was_fast": was_fast,
            "still": xp.where(is_still & (own["effort"] > 1), own["still"] + 1, zero),
            "effort": effort + xp.where(is_still, own["effort"], zero),
        }
        if not (xp is np and is_good.all()):  # choosing takes a twentieth of a step
            good, after = either(is_good, good, own), either(is_good, after, before)
        own |= good
        own |= {"action": action, "held": xp.where(is_good, zero, own["held"] + 1)}
        kept = {_OWN + name: each for name, each in own.items()}
        return action, after | kept | {FAULT: fault}

    def _is_impossible(self, state: Array, own: Memory) -> Array:
        xp = namespace(state)
        watched = self.watched(state)
        change = xp.abs(watched - own["watched"])
        is_near = _all(xp.minimum(change, xp.abs(change - self.turns)) <= self.jumps)
        has_jumped = ~is_near & (own["started"] > 0) & (own["held"] < self.believed_after)
        is_nowhere = (xp.abs(watched) @ self.places == 0) & (xp.sum(self.places, axis=0) > 0)
        return has_jumped | ~_all(~is_nowhere)


@dataclass(frozen=True)
class Finite:
    """The guard of a policy that was stored with no knowledge of its robot's motion.

    On NaN it keeps its memory and sends the middle action, if that `is_rest`. If that might be a
    jump, it fails instead.
    """

    inner: Controller
    is_rest: bool

    def memory(self, count: int) -> Memory:
        """The inner controller's."""
        return self.inner.memory(count)

    def act(self, state: Array, memory: Memory) -> tuple[Array, Memory]:
        """The inner controller's action, or the middle one."""
        xp = namespace(state)
        is_good = _all(xp.isfinite(state))
        action, after = self.inner.act(xp.where(is_good, state, xp.zeros_like(state)), memory)
        is_good = is_good & _all(xp.isfinite(action))
        if not self.is_rest:  # ONNX can only fail by an index that is out of range
            action = action * xp.take(
                constant([[1]], action), xp.astype(~is_good[:, 0], xp.int64), axis=0
            )
        return xp.where(is_good, action, xp.zeros_like(action)), either(is_good, after, memory)


def _all(flags: Array) -> Array:
    """[N, 1] from [N, columns]."""
    return namespace(flags).all(flags, axis=1, keepdims=True)
