"""An environment whose images are replaced by the poses of the objects in them."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np

from dail.core.errors import InputError, unknown
from dail.perception.keys import SIGHT, Fault, object_keys


class Seeing(gym.Wrapper):
    """A stored policy does the same for itself, and so takes the observation with its images.

    Args:
        keys: Those of the images.
        objects: How many there are.
        file: A stored `Perception`. Without one, `sight` is set once the cameras are calibrated.

    Attributes:
        last: The latest observation, with its images.
    """

    def __init__(
        self, env: gym.Env, keys: Sequence[str], objects: int, file: str | None = None
    ) -> None:
        super().__init__(env)
        space = env.observation_space
        if not isinstance(space, gym.spaces.Dict):
            raise InputError("with a `camera`, the observation must be a dict of images and joints")
        for key in keys:
            if key not in space.spaces:
                images = [name for name, each in space.items() if len(each.shape or ()) > 1]
                raise unknown("camera", key, images or ["none, as the observation has no image"])
        self._keys = keys
        self._blind = {SIGHT: np.array([float(Fault.UNCALIBRATED)])}
        for index in range(objects):
            self._blind |= zip(object_keys(index), (np.zeros(3), np.eye(3).ravel()), strict=True)
        self.numbers = gym.spaces.Dict({k: v for k, v in space.items() if k not in keys})
        added = {
            k: gym.spaces.Box(-np.inf, np.inf, v.shape, np.float64) for k, v in self._blind.items()
        }
        self.observation_space = gym.spaces.Dict({**self.numbers.spaces, **added})
        self.last: dict[str, Any] = {}
        self.sight: Any = None
        if file:
            from dail.perception.perception import Perception, Sight  # it needs OpenCV

            self.sight = Sight(Perception.load(Path(file)))

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict]:
        """Objects are searched for anew."""
        observation, info = self.env.reset(seed=seed, options=options)
        if self.sight:
            self.sight.reset()
        return self._seen(observation), info

    def step(self, action: Any) -> tuple[Any, Any, bool, bool, dict]:
        """Objects are tracked."""
        observation, *rest = self.env.step(action)
        return self._seen(observation), *rest  # type: ignore[return-value]

    def _seen(self, observation: dict[str, Any]) -> dict[str, Any]:
        self.last = observation
        numbers = {key: each for key, each in observation.items() if key not in self._keys}
        return numbers | (self.sight(observation) if self.sight else self._blind)
