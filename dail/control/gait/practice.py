"""The velocities that a gait practises on: any way over the ground, or the expert's own."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from dail.control.gait.controller import Gait
from dail.control.reference import EFFECTOR, Target
from dail.controllers.behaviours import Decide
from dail.core.arrays import length

_STRETCH = 50  # steps in one direction, unless something is in the way
_PATIENCE = 15  # steps, after which a body that has got nowhere tries another direction
_NOWHERE = 0.25  # of the ground that it was asked to cover
_AT_FULL_SPEED = 0.6  # the share of stretches


class VelocityCommands(Protocol):
    """A source of velocities."""

    def draw(self, count: int, steps: int, speed: float, rng: np.random.Generator) -> np.ndarray:
        """[count, steps, velocity_dim] velocities, about `speed` at the fastest."""


class AnyDirection:
    """Straight lines over the ground."""

    def draw(self, count: int, steps: int, speed: float, rng: np.random.Generator) -> np.ndarray:
        angle = rng.uniform(0, 2 * np.pi, (count, 1, 1))
        share = np.where(rng.random(angle.shape) < _AT_FULL_SPEED, 1, rng.random(angle.shape))
        return np.repeat(speed * share * np.dstack([np.cos(angle), np.sin(angle)]), steps, axis=1)


@dataclass(frozen=True)
class LikeTheExpert:
    """Pieces of the expert's [T, velocity_dim] `velocities`."""

    velocities: Sequence[np.ndarray]

    def draw(self, count: int, steps: int, speed: float, rng: np.random.Generator) -> np.ndarray:
        together = np.concatenate(self.velocities)
        rows = rng.integers(len(together), size=(count, 1)) + np.arange(steps)
        return together.take(rows, axis=0, mode="wrap")


@dataclass(frozen=True)
class GaitPractice:
    """A `gait` on `commands`, with `noise` on its actions.

    `inwards` maps states to the way from the walls, as `Room` does, in the robot's own frame.
    """

    gait: Gait
    commands: VelocityCommands
    speed: float
    noise: float
    horizon: int
    inwards: Callable[[np.ndarray], np.ndarray] | None = None

    def start(self, count: int, rng: np.random.Generator) -> Decide:
        """Begin `count` episodes."""
        gait = self.gait
        lanes = np.arange(count)
        age = np.zeros(count, int)
        stretch = _STRETCH if gait.base else self.horizon
        memory = gait.memory(count)
        plans = self.commands.draw(count, stretch, self.speed, rng)
        places: list[np.ndarray] = []

        def decide(states: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            nonlocal memory
            over = age >= stretch
            if gait.base:
                places.append(gait.base.place(states))
                gone = places[-1] - places[-_PATIENCE:][0]
                wanted = _PATIENCE * plans[:, 0]
                blocked = (gone * wanted).sum(axis=1) < _NOWHERE * np.square(wanted).sum(axis=1)
                over |= blocked & (age > 1.5 * _PATIENCE)
            plans[over] = self.commands.draw(over.sum(), stretch, self.speed, rng)
            age[over] = 0
            velocity = plans[lanes, age]
            if self.inwards:
                velocity = velocity + self.speed * self.inwards(states)
                velocity *= self.speed / np.maximum(length(velocity), self.speed)
            raw, memory = gait.follow(
                {EFFECTOR: Target(None, velocity.astype("f"))}, states, memory
            )
            action = np.clip(raw + self.noise * rng.standard_normal(raw.shape), -1, 1).astype("f")
            memory["actions"] = action
            age[:] += 1
            return action, raw.astype("f")

        return decide
