"""Progress on a terminal. It appears after two seconds, and goes when its stage ends."""

import multiprocessing
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

from tqdm import tqdm

Item = TypeVar("Item")


def shown(items: Iterable[Item], stage: str) -> Iterable[Item]:
    """`items`, with a bar."""
    return _bar(items, stage, "{desc}: {percentage:3.0f}%|{bar}| {elapsed}<{remaining}")


def show_wait(ends_within: Callable[[float], bool], stage: str) -> None:
    """Show the time that passes until `ends_within`, which waits up to some seconds, is true."""
    for _ in _bar(iter(lambda: ends_within(0.5), True), stage, "{desc}: {elapsed}"):
        pass


def _bar(items: Iterable, stage: str, layout: str) -> Any:
    hidden = True if multiprocessing.parent_process() else None  # it would write over its parent's
    return tqdm(items, stage, leave=False, disable=hidden, bar_format=layout, delay=2)
