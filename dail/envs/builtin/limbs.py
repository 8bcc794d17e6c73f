"""Gymnasium's cheetah and swimmer with a limb more, and a task in which speed follows a pattern."""

import copy
import tempfile
from importlib.resources import files
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import gymnasium as gym
import numpy as np
from gymnasium.envs.mujoco.half_cheetah_v5 import HalfCheetahEnv
from gymnasium.envs.mujoco.swimmer_v5 import SwimmerEnv

from dail.envs.making import base_env


def three_legged_cheetah(**kwargs: Any) -> gym.Env:
    """HalfCheetah-v5 with a copy of its hind leg in the middle, and the same total mass."""
    model = _with_copy("half_cheetah.xml", "bthigh", "torso", "0 0 0")
    return _made(HalfCheetahEnv, model, kwargs)


def four_link_swimmer(**kwargs: Any) -> gym.Env:
    """Swimmer-v5 with a copy of its last link behind that."""
    return _made(SwimmerEnv, _with_copy("swimmer.xml", "back", "back", "-1 0 0"), kwargs)


def _with_copy(file: str, limb: str, parent: str, position: str) -> Any:
    """Gymnasium's model, with a copy of `limb` and its motors at `position` in `parent`."""
    model: Any = ElementTree.fromstring(
        files("gymnasium.envs.mujoco").joinpath("assets", file).read_text()
    )
    body = copy.deepcopy(model.find(f".//body[@name='{limb}']"))
    body.set("pos", position)
    for joint in body.iter("joint"):
        motor = model.find(f"actuator/motor[@joint='{joint.get('name')}']")
        attributes = motor.attrib | dict.fromkeys(("joint", "name"), f"extra_{joint.get('name')}")
        ElementTree.SubElement(model.find("actuator"), "motor", attributes)
    for each in body.iterfind(".//*[@name]"):
        each.set("name", f"extra_{each.get('name')}")
    body.set("name", f"extra_{limb}")
    model.find(f".//body[@name='{parent}']").append(body)
    return model


def _made(kind: type, model: Any, kwargs: dict[str, Any]) -> gym.Env:
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder) / "model.xml").write_bytes(ElementTree.tostring(model))
        return kind(xml_file=str(path), **kwargs)


class SpeedPattern(gym.Wrapper):
    """`base`, a robot that reports its `x_velocity`, must speed up and slow down in turn.

    The wanted speed is a sine from 0 to `top` m/s, over `period` steps. The observation ends with
    the cosine and sine of a phase that starts anywhere; only the reward tells what speed goes with
    it. That is 1 at the wanted speed, and 0 at half of `top` from it. A steady speed earns 0.36
    at best.
    """

    metadata = {"render_modes": ["rgb_array"]}

    def __init__(
        self, base: str, top: float = 3.0, period: int = 200, render_mode: str | None = None
    ) -> None:
        if not (top > 0 and period > 0):
            raise ValueError("top and period must be over 0")
        super().__init__(base_env(base, None, render_mode))
        self.top, self.period, self.phase, self.metadata = top, period, 0.0, self.env.metadata
        size = gym.spaces.flatdim(self.env.observation_space) + 2
        self.observation_space = gym.spaces.Box(-np.inf, np.inf, (size,), np.float64)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[np.ndarray, dict]:
        """Draws the phase."""
        observation, info = self.env.reset(seed=seed, options=options)
        self.phase = self.np_random.uniform(0, 2 * np.pi)
        return self._with_phase(observation), info

    def step(self, action: np.ndarray) -> tuple[np.ndarray, float, bool, bool, dict]:
        """The robot's own step, with this task's reward."""
        observation, _, terminated, truncated, info = self.env.step(action)
        self.phase += 2 * np.pi / self.period
        miss = abs(2 * info["x_velocity"] / self.top - 1 - np.sin(self.phase))
        return self._with_phase(observation), float(1 - miss), terminated, truncated, info

    def _with_phase(self, observation: np.ndarray) -> np.ndarray:
        return np.append(observation, [np.cos(self.phase), np.sin(self.phase)])
