"""Any goal environment, made into an awkward learner."""

from collections import deque
from typing import Any, cast

import gymnasium as gym
import numpy as np

from dail.core.specs import GOAL_KEYS
from dail.envs.making import base_env


class Altered(gym.Wrapper):
    """`base` with other controls and senses. Its task, rewards and successes stay the same.

    Controls: the first two actions are turned by `control_degrees`; actions are in units of
    1 / `control_scale`; `lag` is the share of the last command that lingers; `delay` is in steps.
    `motors` lists the action that each of the base's gets, from 1, and negative if it is reversed.
    Senses: `noise` is added to the observation and the achieved goal. The `planar_points`
    (pairs of observation columns) and both goals are turned by `world_degrees` and then moved
    by `world_offset`. Last, the observation is multiplied by `scales` and put in `order`.
    """

    metadata = {"render_modes": ["rgb_array"], "render_fps": 25}

    def __init__(
        self,
        base: str,
        base_kwargs: dict[str, Any] | None = None,
        *,
        control_degrees: float = 0.0,
        control_scale: float = 1.0,
        motors: tuple[int, ...] | None = None,
        lag: float = 0.0,
        delay: int = 0,
        noise: float = 0.0,
        world_degrees: float = 0.0,
        world_offset: tuple[float, float] = (0.0, 0.0),
        planar_points: tuple[tuple[int, int], ...] = (),
        scales: float | tuple[float, ...] = 1.0,
        order: tuple[int, ...] | None = None,
        render_mode: str | None = None,
    ) -> None:
        super().__init__(base_env(base, base_kwargs, render_mode))
        self.metadata = self.env.metadata
        self._control, self._world = _turn(control_degrees), _turn(world_degrees)
        self._scale, self._lag, self._delay, self._noise = control_scale, lag, delay, noise
        self._offset, self._points = np.array(world_offset), [list(p) for p in planar_points]
        size = gym.spaces.flatdim(self.env.observation_space["observation"])  # type: ignore[index]
        self._scales = np.broadcast_to(scales, size)
        self._order = list(range(size) if order is None else order)
        if sorted(self._order) != list(range(size)):
            raise ValueError(f"order must hold each of the columns 0 to {size - 1} once")
        self._bounds = cast(gym.spaces.Box, self.env.action_space)
        count = self._bounds.shape[0]
        self._motors = np.array(motors or range(1, count + 1))
        if sorted(np.abs(self._motors)) != list(range(1, count + 1)):
            raise ValueError(f"motors must hold each of 1 to {count} once, with either sign")
        low, high = (bound * control_scale for bound in (self._bounds.low, self._bounds.high))
        self.action_space = gym.spaces.Box(low, high, dtype=low.dtype)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict]:
        """Reset the base, and forget delayed and lingering commands."""
        observation, info = self.env.reset(seed=seed, options=options)
        self._command = np.zeros(self._bounds.shape)
        self._queue = deque([self._command] * self._delay)
        return self._sense(observation), info

    def step(self, action: np.ndarray) -> tuple[Any, Any, bool, bool, dict]:
        """Pass `action` through the altered controls, and the result through the altered senses."""
        requested = np.array(action, np.float64) / self._scale
        requested = np.sign(self._motors) * requested[np.abs(self._motors) - 1]
        requested[:2] = self._control @ requested[:2]
        self._queue.append(requested)
        self._command = self._lag * self._command + (1 - self._lag) * self._queue.popleft()
        command = np.clip(self._command, self._bounds.low, self._bounds.high)
        observation, *rest = self.env.step(command.astype(self._bounds.dtype))
        return self._sense(observation), *rest  # type: ignore[return-value]

    def _sense(self, observation: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
        columns, achieved, desired = (observation[key].copy() for key in GOAL_KEYS)
        if self._noise:
            columns += self.np_random.normal(0, self._noise, columns.shape)
            achieved += self.np_random.normal(0, self._noise, achieved.shape)
        pairs = [(columns, pair) for pair in self._points] + [(achieved, [0, 1]), (desired, [0, 1])]
        for values, pair in pairs:
            values[pair] = self._world @ values[pair] + self._offset
        return dict(
            zip(GOAL_KEYS, ((columns * self._scales)[self._order], achieved, desired), strict=True)
        )


def _turn(degrees: float) -> np.ndarray:
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    return np.array([[cos, -sin], [sin, cos]])
