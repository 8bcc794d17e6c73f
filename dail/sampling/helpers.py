"""Spare cores for long collections: processes that take groups of episodes beside this one."""

import time
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ProcessPoolExecutor
from contextlib import suppress
from typing import Any

from dail.core.progress import shown
from dail.sampling.workers import end_pool, worker_pool

_WORTH_STARTING = 3.0  # seconds of work left; a process takes about two to start


class Helpers:
    """Up to `count` processes, which `prepare` themselves. None starts until a job turns out long.

    This process never waits for one to start, and redoes whatever one fails at. So they change
    nothing but the time, and an environment's error is raised here.
    """

    def __init__(self, count: int, prepare: Callable[[], None]) -> None:
        self._count, self._prepare = count, prepare
        self._pool: ProcessPoolExecutor | None = None
        self._started: list[Future] = []

    def map(
        self, here: Callable[[Any], Any], there: Callable[[Any], Any], items: Sequence, stage: str
    ) -> list:
        """`here` of each item, in order. `there` gives the same in a helper, and is pickled."""
        waiting, results, begun = deque(range(len(items))), [], time.monotonic()
        handed: dict[int, Future] = {}
        for index in shown(range(len(items)), stage):
            self._hand_out(there, items, waiting, handed)
            if waiting:
                waiting.popleft()
            is_done = index in handed and not handed[index].exception()
            results.append(handed[index].result() if is_done else here(items[index]))
            if (time.monotonic() - begun) * len(waiting) / len(results) > _WORTH_STARTING:
                self._start()
        return results

    def close(self) -> None:
        """End the processes."""
        if self._pool:
            end_pool(self._pool)

    def _start(self) -> None:
        if self._count and not self._pool:
            self._pool = worker_pool(self._count, self._prepare)
            self._started = [self._pool.submit(int) for _ in range(self._count)]

    def _hand_out(
        self,
        there: Callable[[Any], Any],
        items: Sequence,
        waiting: deque,
        handed: dict[int, Future],
    ) -> None:
        """From the far end. Each helper gets a second item, so as not to idle while we are busy."""
        ready = sum(each.done() and not each.exception() for each in self._started)
        with suppress(RuntimeError):  # a helper has died, and the pool with it
            while len(waiting) > 1:
                busy = sum(not job.done() for job in handed.values())
                if busy >= min(2 * ready, ready * len(waiting) - 1):
                    break
                handed[waiting[-1]] = self._pool.submit(there, items[waiting[-1]])  # type: ignore[union-attr]
                waiting.pop()
