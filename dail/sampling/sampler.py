"""Collecting episodes, in this process or in sampler processes."""

import math
from collections.abc import Callable, Sequence
from concurrent.futures.process import BrokenProcessPool
from functools import partial

import numpy as np

from dail.controllers.behaviours import Behaviour
from dail.core.episodes import Episode, count_steps
from dail.core.errors import RunError
from dail.core.progress import shown
from dail.core.seeding import draw_seeds
from dail.core.specs import Spec
from dail.envs.making import Recipe
from dail.robots.robot import Batch, open_batch
from dail.sampling.helpers import Helpers, PerProcess
from dail.sampling.rollout import rollout
from dail.sampling.workers import end_pool, worker_pool


class Sampler:
    """Runs behaviours in one environment.

    With several workers, each is a process with its own environments, and gets the behaviour,
    weights included, through a queue. Close the sampler, or use it in a `with`, to end them.
    `any_step` says that the environment's success counts at any step, and not only at the last.

    Episodes run side by side in groups of up to `batch.lanes`, and a worker takes whole groups,
    so no result depends on the number of workers. With `spread`, groups are made smaller until
    every worker has one. `in_workers` makes their batches, if `make_batch` cannot be pickled.
    A sampler with no workers may share its groups with `helpers`, which their owner closes.
    Sent to another process, a sampler opens its own environments there, once.
    """

    def __init__(
        self,
        make_batch: Callable[[], Batch],
        workers: int = 1,
        any_step: bool = False,
        *,
        spread: bool = False,
        in_workers: Callable[[], Batch] | None = None,
        helpers: Helpers | None = None,
    ) -> None:
        self.batch, self.any_step, self._spread = make_batch(), any_step, spread
        self.spec, self.name, self.workers = self.batch.spec, self.batch.name, workers
        self._own = PerProcess(self.batch, in_workers or make_batch)
        self._pool = worker_pool(workers) if workers > 1 else None
        self.helpers = helpers or Helpers()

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
        return cls(
            partial(open_batch, recipe, copies, spec), workers, recipe.any_step, spread=spread
        )

    def here(self) -> "Sampler":
        """The same environments in this process, for a behaviour that reads them or takes notes."""
        return Sampler(lambda: self.batch, any_step=self.any_step)

    def wrapped(self, wrap: Callable[[Batch], Batch]) -> "Sampler":
        """The same environments, seen through `wrap`. Its module must not import TensorFlow."""
        return Sampler(partial(_wrapped, self, wrap), helpers=self.helpers)

    def first_state(self, seed: int) -> np.ndarray:
        """The [1, state_dim] state after a reset."""
        return self.batch.reset([seed])

    def __enter__(self) -> "Sampler":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        """End the workers and close the environments."""
        if self._pool:
            end_pool(self._pool)
        self.batch.close()

    def episodes(
        self,
        behaviour: Behaviour,
        count: int,
        rng: np.random.Generator,
        horizon: int | None = None,
        *,
        until_success: int = 0,
    ) -> list[Episode]:
        """`count` episodes, cut at `horizon` if that comes before the environment's limit."""
        horizon = min(horizon or self.spec.step_limit, self.spec.step_limit)
        at_once = self.workers if self._spread else 1
        rounds = math.ceil(count / (self.batch.lanes * at_once))
        groups = np.array_split(draw_seeds(rng, count), min(count, rounds * at_once))
        stage = f"stepping {self.name}"
        jobs = [
            partial(_work, self._own, behaviour, seeds.tolist(), horizon, until_success)
            for seeds in groups
        ]
        if self._pool is None:
            results = self.helpers.run(jobs, stage)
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
            episodes += self.episodes(behaviour, count, rng, min(horizon, (limit - taken) // count))
            longest = max(longest, *map(len, episodes))
        return episodes


def _sampler_of(batch: PerProcess[Batch], any_step: bool) -> Sampler:
    return Sampler(lambda: batch.value, any_step=any_step)


def _wrapped(sampler: Sampler, wrap: Callable[[Batch], Batch]) -> Batch:
    return wrap(sampler.batch)


def _work(
    batch: PerProcess[Batch], behaviour: Behaviour, seeds: Sequence[int], horizon: int, wins: int
) -> list[Episode]:
    return rollout(batch.value, behaviour, seeds, horizon, None, wins)
