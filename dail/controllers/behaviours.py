"""Ways to act while collecting episodes: a controller as it is, with noise, or random play."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from dail.controllers.interface import Controller

# From states to the actions taken and the same before exploration noise.
Decide = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]


class Behaviour(Protocol):
    """Anything that can drive a batch of episodes. It may be random, unlike a controller."""

    def start(self, count: int, rng: np.random.Generator) -> Decide:
        """Begin `count` episodes; the result is called once a step."""


@dataclass(frozen=True)
class Acting:
    """A controller, with optional Gaussian noise and a share of uniformly random actions."""

    controller: Controller
    noise: float | np.ndarray = 0.0
    random_share: float = 0.0

    def start(self, count: int, rng: np.random.Generator) -> Decide:
        """Begin `count` episodes with an empty memory."""
        memory = self.controller.memory(count)
        held = np.zeros((count, 1), np.float32)
        is_random = np.zeros((count, 1), bool)

        def decide(states: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            nonlocal memory, held, is_random
            raw, memory = self.controller.act(states, memory)
            action = raw
            if np.any(self.noise):
                action = np.clip(action + self.noise * rng.standard_normal(raw.shape), -1, 1)
            if self.random_share:
                # Held for three steps on average: single random steps cancel out and go nowhere.
                redraw = rng.random((count, 1)) < (1 / 3 if held.shape == raw.shape else 1)
                is_random = np.where(redraw, rng.random((count, 1)) < self.random_share, is_random)
                held = np.where(redraw, rng.uniform(-1, 1, raw.shape), held)
                action = np.where(is_random, held, action)
            if "actions" in memory:  # a controller that remembers its actions needs the real ones
                older = memory["actions"][:, raw.shape[1] :]
                memory = memory | {"actions": np.hstack([action, older], dtype=np.float32)}
            return action.astype(np.float32), raw

        return decide


@dataclass(frozen=True)
class Held:
    """Another behaviour, which decides only once in this many `steps`."""

    behaviour: Behaviour
    steps: int

    def start(self, count: int, rng: np.random.Generator) -> Decide:
        """Begin `count` episodes."""
        inner = self.behaviour.start(count, rng)
        waiting: list[tuple[np.ndarray, np.ndarray]] = []

        def decide(states: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            if not waiting:
                waiting.extend([inner(states)] * self.steps)
            return waiting.pop()

        return decide


@dataclass(frozen=True)
class Play:
    """Correlated random actions, within `strength` of the middle one."""

    action_dim: int
    strength: float = 1.0

    def start(self, count: int, rng: np.random.Generator) -> Decide:
        """Begin `count` episodes at the middle action."""
        action = np.zeros((count, self.action_dim), np.float32)

        def decide(states: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            nonlocal action
            action = np.clip(0.8 * action + 0.36 * rng.standard_normal(action.shape, "f"), -1, 1)
            return (self.strength * action,) * 2

        return decide


@dataclass(frozen=True)
class Uniform:
    """Independent uniformly random actions: the `random` baseline."""

    action_dim: int
    choices: int = 0

    def start(self, count: int, rng: np.random.Generator) -> Decide:
        """Begin `count` episodes."""

        def decide(states: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            draw = rng.random((count, self.action_dim), np.float32)
            action = np.floor(draw * self.choices) if self.choices else 2 * draw - 1
            return action, action

        return decide


@dataclass(frozen=True)
class OpenLoop:
    """These [steps, action_dim] `actions` in turn, whatever happens."""

    actions: np.ndarray

    def start(self, count: int, rng: np.random.Generator) -> Decide:
        """Begin `count` equal episodes."""
        actions = iter(self.actions)
        return lambda states: (np.tile(next(actions), (count, 1)),) * 2
