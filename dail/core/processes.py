"""The one pool of processes: sampler workers, spare cores, filming, and a sweep's runs."""

import logging
import multiprocessing
import os
import signal
import threading
import time
import uuid
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ProcessPoolExecutor, ThreadPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from functools import partial
from typing import Any, Generic, Self, TypeVar

from tqdm import tqdm

from dail.core.progress import show_wait, shown

Value = TypeVar("Value")
_WORTH_STARTING = 3.0  # seconds of work left; a process takes about two to start
_made: dict[uuid.UUID, "PerProcess"] = {}


class PerProcess(Generic[Value]):
    """A `value` that cannot be pickled. Each process that is sent it calls `make` once instead."""

    def __init__(self, value: Value, make: Callable[[], Value]) -> None:
        self.value = value
        self._make = make
        self._key = uuid.uuid4()

    def __reduce__(self) -> tuple:
        return _make_once, (self._key, self._make)


def _make_once(key: uuid.UUID, make: Callable[[], Any]) -> PerProcess:
    if key not in _made:
        _made[key] = PerProcess(make(), make)
    return _made[key]


class ProcessPool:
    """Processes that start when they are first needed, and never outlive their parent.

    A job is a callable that pickles. One whose process dies raises `BrokenProcessPool`, and the
    other jobs go on.

    Args:
        count: The most processes at once. With 0, `share` does everything itself.
        reuse: Whether a process takes further jobs after its first.
        log_level: What the processes log to standard error.
    """

    def __init__(
        self, count: int = 0, *, reuse: bool = True, log_level: int = logging.WARNING
    ) -> None:
        self.count = count
        self._reuse = reuse
        self._log_level = log_level
        self._threads = ThreadPoolExecutor(max(count, 1))  # each waits on one process
        self._lock = threading.Lock()
        self._running: set[ProcessPoolExecutor] = set()
        self._idle: list[ProcessPoolExecutor] = []
        self._sample: Future | None = None  # what `start` gives each process to unpickle

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def submit(self, job: Callable[[], Value]) -> Future[Value]:
        """Have another process do `job`, after those that were submitted before."""
        return self._threads.submit(self._carry_out, job)

    def map(self, jobs: Iterable[Callable[[], Value]]) -> Iterator[Value]:
        """The results of `jobs` in other processes, in order. The jobs may be endless."""
        begun: deque[Future[Value]] = deque()
        for job in jobs:
            begun.append(self.submit(job))
            if len(begun) > 2 * self.count:
                yield begun.popleft().result()
        yield from (each.result() for each in begun)

    def share(self, jobs: Sequence[Callable[[], Value]], stage: str = "") -> list[Value]:
        """The results of `jobs`, of which this process does the first, and its share of the rest.

        The others start only once the work turns out long. This process never waits for one to
        start, and redoes whatever one fails at. So they change nothing but the time.

        Args:
            jobs: Begun in order. A job may share jobs of its own.
            stage: The title of a progress bar; none without it.
        """
        offered = {}
        if self.count:
            self._hold_back()
            offered = {index: self.submit(jobs[index]) for index in range(1, len(jobs))}
        results: dict[int, Value] = {}
        started = time.monotonic()
        try:
            for index in shown(range(len(jobs)), stage) if stage else range(len(jobs)):
                if index not in offered or offered[index].cancel():
                    results[index] = jobs[index]()
                    each_takes = (time.monotonic() - started) / len(results)
                    if each_takes * (len(jobs) - 1 - index) > _WORTH_STARTING:
                        self.start(jobs[index])
            for index in offered.keys() - results.keys():
                wait_for([offered[index]], "on other cores")
                has_failed = offered[index].exception() is not None
                results[index] = jobs[index]() if has_failed else offered[index].result()
        except BaseException:
            self.close()  # nothing may go on writing to a run that has stopped
            raise
        return [results[index] for index in range(len(jobs))]

    def start(self, sample: Any = None) -> None:
        """Start the processes now. Each is ready once it has unpickled `sample`.

        That imports the modules of the work to come, and makes each `PerProcess` in it.
        """
        if self.count and not (waiting := self._hold_back()).done():
            with self._lock:  # in this thread, since loading TensorFlow hides standard error
                while len(self._running) < self.count:
                    self._idle.append(self._spawn())
                    self._idle[-1].submit(int)
            waiting.set_result(sample)

    def close(self) -> None:
        """End the processes for good, whatever they are doing."""
        with self._lock:
            self.count = 0
            for process in list(self._running):
                self._end(process)
        if self._sample:
            self._sample.cancel()
        self._threads.shutdown(cancel_futures=True)

    def _hold_back(self) -> Future:
        """Keep every thread from taking a job until `start` has made its process ready."""
        if self._sample is None:
            sample: Future = Future()
            self._sample = sample
            for _ in range(self.count):
                self._threads.submit(lambda: self._carry_out(partial(callable, sample.result())))
        return self._sample

    def _carry_out(self, job: Callable[[], Value]) -> Value:
        with self._lock:
            if not self.count:
                raise BrokenProcessPool("the pool is closed")
            process = self._idle.pop() if self._idle else self._spawn()
            outcome = process.submit(job)
        has_died = isinstance(outcome.exception(), BrokenProcessPool)
        with self._lock:
            if self._reuse and not has_died:
                self._idle.append(process)
            elif process in self._running:
                self._end(process)
        return outcome.result()

    def _spawn(self) -> ProcessPoolExecutor:
        context = multiprocessing.get_context("spawn")  # a fork after TensorFlow's start hangs
        process = ProcessPoolExecutor(1, context, _prepare_process, (self._log_level,))
        self._running.add(process)
        return process

    def _end(self, process: ProcessPoolExecutor) -> None:
        self._running.remove(process)
        for each in list(process._processes.values()):  # public only from Python 3.14
            each.kill()
        process.shutdown()


def wait_for(jobs: Sequence[Future], stage: str) -> None:
    """Wait until all `jobs` are over, and show the time that passes under the title `stage`."""
    show_wait(lambda seconds: not wait(jobs, seconds).not_done, stage)


def _prepare_process(log_level: int) -> None:
    def follow_parent() -> None:
        multiprocessing.parent_process().join()  # type: ignore[union-attr]
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent decides what Ctrl-C means
    threading.Thread(target=follow_parent, daemon=True).start()
    tqdm.set_lock(threading.RLock())  # its own lock is a semaphore, which a kill would leak
    log = logging.getLogger("dail")
    log.addHandler(logging.StreamHandler())
    log.setLevel(log_level)
