from dataclasses import dataclass

import gymnasium as gym
import numpy as np
import pytest

from dail.envs.making import Recipe
from dail.evaluation.tolerance import tolerance
from dail.sampling.sampler import Sampler


class Parking(gym.Env):
    observation_space = action_space = gym.spaces.Box(-1, 1, (2,))

    def __init__(self, radius):
        self.radius = radius

    def reset(self, *, seed=None, options=None):
        self.place = np.full(2, 0.5, "f")
        return self.place, {}

    def step(self, action):
        self.place = self.place + action
        return self.place, 0.0, False, False, {"success": np.linalg.norm(self.place) < self.radius}


gym.register("Parking-v0", entry_point=Parking, max_episode_steps=3)


@dataclass
class ToOrigin:
    def memory(self, count):
        return {}

    def act(self, state, memory):
        return -state, memory


@pytest.mark.parametrize("radius", [0.03, 0.2])
def test_it_is_the_radius_within_which_the_task_counts_as_done(radius):
    with Sampler.of(Recipe("Parking-v0", {"radius": radius})) as sampler:
        found = tolerance(sampler, ToOrigin(), [], np.eye(2), 1.0, np.random.default_rng(0))
    assert found == pytest.approx(radius, rel=0.25)
