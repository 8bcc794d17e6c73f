"""Spare cores: processes that take jobs beside this one."""

import logging
import threading
import time
import uuid
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Generic, TypeVar

from dail.core.progress import show_wait, shown
from dail.sampling.workers import end_pool, worker_pool

Value = TypeVar("Value")
_WORTH_STARTING = 3.0  # seconds of work left; a process takes about two to start
_made: dict[uuid.UUID, "PerProcess"] = {}


class PerProcess(Generic[Value]):
    """A `value` that cannot be pickled. Each process that is sent it calls `make` once instead."""

    def __init__(self, value: Value, make: Callable[[], Value]) -> None:
        self.value, self._make, self._key = value, make, uuid.uuid4()

    def __reduce__(self) -> tuple:
        return _make_once, (self._key, self._make)


def _make_once(key: uuid.UUID, make: Callable[[], Any]) -> PerProcess:
    if key not in _made:
        _made[key] = PerProcess(make(), make)
    return _made[key]


@dataclass(eq=False)
class _Offer:
    """The jobs of one call, by their place in it: still `waiting`, or `taken` by a helper."""

    waiting: deque[tuple[int, Callable[[], Any]]]
    taken: dict[Future, int] = field(default_factory=dict)


class Helpers:
    """Up to `count` processes. None starts until some work turns out long.

    This process never waits for one to start, and redoes whatever one fails at. So they change
    nothing but the time, and a job's error is raised here.
    """

    def __init__(self, count: int = 0) -> None:
        self.count = count
        self._pools: list[ProcessPoolExecutor] = []
        self._offers: list[_Offer] = []  # a job may offer jobs of its own; the outermost is first
        self._changed = threading.Condition()

    def run(self, jobs: Sequence[Callable[[], Value]], stage: str = "") -> list[Value]:
        """Each job's result. They are begun in order, here or in a helper, which gets a pickle."""
        offer, results, begun = _Offer(deque(enumerate(jobs))), {}, time.monotonic()
        try:
            for _ in shown(jobs, stage) if stage else jobs:
                index, job = self._next(offer, jobs)
                results[index] = job()
                if (time.monotonic() - begun) * len(offer.waiting) / len(results) > _WORTH_STARTING:
                    self.start(jobs[0])
        except BaseException:
            self.close()  # nothing may go on writing to a run that has stopped
            raise
        finally:
            with self._changed:
                self._offers = [each for each in self._offers if each is not offer]
        return [results[index] for index in range(len(jobs))]

    def start(self, sample: Any) -> None:
        """Start the processes, if they have not been. Each is ready once it has unpickled `sample`.

        That imports the modules of the work to come, and makes each `PerProcess` in it.
        """
        level = logging.getLogger("dail").getEffectiveLevel()
        while len(self._pools) < self.count:
            self._pools.append(pool := worker_pool(1, partial(_log_from, level)))
            ready = pool.submit(callable, sample)
            threading.Thread(target=self._serve, args=(pool, ready), daemon=True).start()

    def close(self) -> None:
        """End the processes, for good."""
        with self._changed:
            self.count = 0
            self._changed.notify_all()
        while self._pools:
            end_pool(self._pools.pop())

    def _next(self, offer: _Offer, jobs: Sequence[Callable]) -> tuple[int, Callable]:
        """A job's place, and what gives its result: one that a helper has finished, if any."""
        with self._changed:
            if offer not in self._offers:  # only now, so that the first job stays here
                self._offers.append(offer)
            if offer.waiting and not any(each.done() for each in offer.taken):
                self._changed.notify_all()
                return offer.waiting.popleft()
            taken = list(offer.taken)
        show_wait(
            lambda seconds: bool(wait(taken, seconds, FIRST_COMPLETED).done), "on other cores"
        )
        future = next(each for each in taken if each.done())
        with self._changed:
            index = offer.taken.pop(future)
        return index, jobs[index] if future.exception() else future.result

    def _serve(self, pool: ProcessPoolExecutor, busy: Future) -> None:
        """Keep one helper supplied. This thread mostly sleeps."""
        with suppress(RuntimeError):  # the helper has died
            while wait([busy]):
                with self._changed:
                    self._changed.wait_for(lambda: not self.count or self._open_offer())
                    if not (self.count and (offer := self._open_offer())):
                        return
                    busy = pool.submit(offer.waiting[0][1])
                    offer.taken[busy] = offer.waiting.popleft()[0]

    def _open_offer(self) -> _Offer | None:
        return next((each for each in self._offers if each.waiting), None)


def _log_from(level: int) -> None:
    log = logging.getLogger("dail")
    log.addHandler(logging.StreamHandler())
    log.setLevel(level)
