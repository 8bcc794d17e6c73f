"""Python experts that need their images, which no state holds. They can act only at home."""

import copy
from dataclasses import dataclass
from typing import Any

import numpy as np

from dail.controllers.behaviours import Acting, Behaviour, Decide
from dail.controllers.interface import Controller
from dail.controllers.scripted import Scripted
from dail.core.errors import InputError
from dail.envs.spaces import leaves
from dail.robots.robot import Robot
from dail.sampling.sampler import Sampler


@dataclass(frozen=True)
class WithImages:
    """A `script` as a behaviour, which is given its `robot`'s own observations."""

    script: Scripted
    robot: Any = None

    def on_robot(self, robot: Robot) -> Behaviour:
        """See `ReadsRobot`."""
        return WithImages(self.script, robot)

    def start(self, count: int, rng: np.random.Generator) -> Decide:
        """Begin `count` episodes."""
        memory = self.script.memory(count)

        def decide(_: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            action = self.script.ask(copy.deepcopy(self.robot.observations), memory)
            return (action.astype(np.float32),) * 2

        return decide


def needs_images(policy: Controller | None, sampler: Sampler | None) -> bool:
    """Whether it is Python code that fails, or acts otherwise, without its environment's images."""
    if not (isinstance(policy, Scripted) and sampler) or sampler.spec.sees_pixels:
        return False
    robot: Any = sampler.robot
    if not any(len(each.shape or ()) > 2 for _, each in leaves(robot.env.observation_space)):
        return False
    state = robot.reset([0])
    seeing = policy.ask(copy.deepcopy(robot.observations), policy.memory(1))
    try:
        return not np.allclose(policy.act(state, policy.memory(1))[0], seeing, atol=1e-4)
    except InputError:
        return True


def behaviour_of(policy: Controller, sampler: Sampler) -> Behaviour:
    """The `policy` as it acts on this sampler's robot."""
    if not (isinstance(policy, Scripted) and needs_images(policy, sampler)):
        return Acting(policy)
    sampler.run_one_at_a_time()  # it may keep earlier images anywhere
    return WithImages(policy)
