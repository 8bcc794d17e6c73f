"""Progress bars for stages whose length is not known beforehand."""

from collections.abc import Iterable
from typing import TypeVar

from tqdm import tqdm

Item = TypeVar("Item")


def shown(items: Iterable[Item], stage: str) -> Iterable[Item]:
    """`items`, with a bar on a terminal once they have taken two seconds. It goes when they end."""
    layout = "{desc}: {percentage:3.0f}%|{bar}| {elapsed}<{remaining}"
    return tqdm(items, stage, leave=False, disable=None, bar_format=layout, delay=2)
