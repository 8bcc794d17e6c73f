"""Collecting episodes, in this process or in sampler processes."""

import math
from collections.abc import Callable
from concurrent.futures.process import BrokenProcessPool
from functools import partial
from typing import Any

import numpy as np

from dail.controllers.behaviours import Behaviour
from dail.core.episodes import Episode, count_steps
from dail.core.errors import RunError
from dail.core.processes import PerProcess, ProcessPool
from dail.core.progress import shown
from dail.core.seeding import draw_seeds
from dail.core.specs import Spec
from dail.envs.making import Recipe
from dail.robots.care import Care
from dail.robots.careful import CarefulRobot
from dail.robots.robot import Robot
from dail.sampling.rollout import rollout


class Sampler:
    """Runs behaviours on one robot. Close it, or use it in a `with`, to end its processes.

    Episodes run side by side in groups of up to `robot.lanes`, and a process takes whole groups,
    so no result depends on the number of processes. Sent to another process, a sampler opens its
    own robot there, once.

    Args:
        open_robot: Opens the robot of this process.
        workers: With more than one, that many other processes run all episodes.
        any_step: Whether success counts at any step, and not only at the last.
        spread: Make the groups smaller until every worker has one.
        in_workers: Opens another process's robot, if `open_robot` cannot be pickled.
        spare: Without workers, these processes share the groups. Their owner closes them.
    """

    def __init__(
        self,
        open_robot: Callable[[], Robot],
        workers: int = 1,
        any_step: bool = False,
        *,
        spread: bool = False,
        in_workers: Callable[[], Robot] | None = None,
        spare: ProcessPool | None = None,
    ) -> None:
        self.robot = open_robot()
        self.spec = self.robot.spec
        self.name = self.robot.name
        self.any_step = any_step
        self.workers = workers
        self.spare = spare or ProcessPool()
        self._spread = spread
        self._own = PerProcess(self.robot, in_workers or open_robot)
        self._pool = ProcessPool(workers if workers > 1 else 0)

    def __reduce__(self) -> tuple:
        return _sampler_of, (self._own, self.any_step)

    @classmethod
    def of(
        cls,
        recipe: Recipe,
        copies: int = 8,
        workers: int = 1,
        spec: Spec | None = None,
        spread: bool = False,
    ) -> "Sampler":
        """A sampler in which each of `workers` steps up to `copies` of the environment."""
        return cls(partial(recipe.robot, copies, spec), workers, recipe.any_step, spread=spread)

    @property
    def care(self) -> Care:
        """What keeps its robot safe."""
        return self.robot.care if isinstance(self.robot, CarefulRobot) else Care()

    def here(self) -> "Sampler":
        """The same robot in this process alone, for a behaviour that takes notes."""
        return Sampler(lambda: self.robot, any_step=self.any_step)

    def wrapped(self, wrap: Callable[[Robot], Robot]) -> "Sampler":
        """The same robot, seen through `wrap`. Its module must not import TensorFlow."""
        return Sampler(partial(_wrapped, self, wrap), spare=self.spare)

    def run_one_at_a_time(self) -> None:
        """From now on, no two episodes of one process overlap, and no spare core helps."""
        self.robot.lanes = 1
        self.spare = ProcessPool()

    def first_state(self, seed: int) -> np.ndarray:
        """The [1, state_dim] state after a reset."""
        return self.robot.reset([seed])

    def __enter__(self) -> "Sampler":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        """End the workers and close the environments."""
        self._pool.close()
        self.robot.close()

    def episodes(
        self,
        behaviour: Behaviour,
        count: int,
        rng: np.random.Generator,
        horizon: int | None = None,
        *,
        until_success: int = 0,
        ends_at_rest: bool = False,
    ) -> list[Episode]:
        """`count` episodes, cut at `horizon` if that comes before the environment's limit."""
        horizon = min(horizon or self.spec.step_limit, self.spec.step_limit)
        at_once = self.workers if self._spread else 1
        rounds = math.ceil(count / (self.robot.lanes * at_once))
        groups = np.array_split(draw_seeds(rng, count), min(count, rounds * at_once))
        stage = f"stepping {self.name}"
        jobs = [
            partial(
                _work,
                self._own,
                behaviour,
                seeds.tolist(),
                horizon,
                None,
                until_success,
                ends_at_rest,
            )
            for seeds in groups
        ]
        if self.workers == 1:
            results = self.spare.share(jobs, stage)
        else:
            try:
                sent = [self._pool.submit(each) for each in jobs]
                results = [each.result() for each in shown(sent, stage)]
            except BrokenProcessPool as error:
                raise RunError(
                    f"a sampler process for {self.name} died; run the same command to carry on, "
                    "or pass --workers 1 to see the environment's own error"
                ) from error
        return [episode for result in results for episode in result]

    def steps(
        self,
        behaviour: Behaviour,
        steps: int,
        rng: np.random.Generator,
        *,
        horizon: int | None = None,
        limit: int | None = None,
    ) -> list[Episode]:
        """Episodes of at least `steps` steps in all, and never more than `limit` (or `steps`)."""
        horizon = min(horizon or self.spec.step_limit, self.spec.step_limit)
        limit = steps if limit is None else limit
        longest = min(horizon, self.spec.horizon)
        episodes: list[Episode] = []
        while (taken := count_steps(episodes)) < min(steps, limit):
            usual = taken / len(episodes) if episodes else longest
            count = min(math.ceil((steps - taken) / usual), max(1, (limit - taken) // longest))
            length = min(horizon, (limit - taken) // count)
            episodes += self.episodes(behaviour, count, rng, length, ends_at_rest=True)
            longest = max(longest, *map(len, episodes))
        return episodes


def _sampler_of(robot: PerProcess[Robot], any_step: bool) -> Sampler:
    return Sampler(lambda: robot.value, any_step=any_step)


def _wrapped(sampler: Sampler, wrap: Callable[[Robot], Robot]) -> Robot:
    return wrap(sampler.robot)


def _work(robot: PerProcess[Robot], *arguments: Any) -> list[Episode]:
    return rollout(robot.value, *arguments)
