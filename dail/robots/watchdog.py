"""Saying so when a step hangs. The thread that watches is global, as the process's clock is."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

log = logging.getLogger(__name__)

PATIENCE = 10.0  # seconds
_steps: dict[str, float] = {}  # when each robot that is being stepped began


@contextmanager
def watched(name: str) -> Iterator[None]:
    """Around a step of the robot called `name`."""
    _start_watching()
    _steps[name] = time.monotonic()
    try:
        yield
    finally:
        _steps.pop(name, None)


def report_hangs(reported: set[float]) -> None:
    """Warn of each step that has taken too long, unless it is among those `reported`."""
    for name, began in list(_steps.items()):
        if time.monotonic() - began > PATIENCE and began not in reported:
            reported.add(began)
            log.warning(
                "warning: a step of %s has not returned for %.0f s; if it is a real robot, it may "
                "still be moving, so stop it. Ctrl-C ends the command",
                name,
                PATIENCE,
            )


@cache
def _start_watching() -> None:
    def watch() -> None:
        reported: set[float] = set()
        while not threading.Event().wait(2):
            report_hangs(reported)

    threading.Thread(target=watch, daemon=True).start()
