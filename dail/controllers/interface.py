"""The controller interface, and how one controller runs inside another."""

from collections.abc import Mapping
from typing import Any, Protocol

import numpy as np

from dail.core.arrays import Array, namespace

Memory = dict[str, Array]


class Controller(Protocol):
    """A deterministic policy on batches, whose memory is passed in and out."""

    def memory(self, count: int) -> Memory:
        """Zeros, one row for each of `count` episodes that are about to start."""

    def act(self, state: Array, memory: Memory) -> tuple[Array, Memory]:
        """[N, action_dim] actions for [N, state_dim] states, and the next memory."""


def act_repeatably(controller: Controller, state: Array, memory: Memory) -> tuple[Array, Memory]:
    """Act in float64 and round to float32, so that every runtime keeps the very same memory.

    A controller that remembers its own actions amplifies any rounding difference while it is not
    the one that drives the robot, as when two runtimes are compared on one episode.
    """
    if not memory:
        return controller.act(state, memory)
    xp = namespace(state)
    astype = np.ndarray.astype if xp is np else xp.astype

    def cast(values: Memory, dtype: Any) -> Memory:  # a script's memory is its Python objects
        return {k: v if isinstance(v, list) else astype(v, dtype) for k, v in values.items()}

    action, after = controller.act(xp.astype(state, xp.float64), cast(memory, xp.float64))
    return xp.astype(action, xp.float32), cast(after, xp.float32)


def nested(prefix: str, memory: Memory) -> Memory:
    """An inner controller's memory, under names that cannot clash with the outer one's."""
    return {prefix + name: value for name, value in memory.items()}


def unnested(prefix: str, memory: Memory) -> Memory:
    """The inverse of `nested`, for a `memory` that has other entries too."""
    return {name.removeprefix(prefix): memory[name] for name in memory if name.startswith(prefix)}


def act_nested(
    prefix: str, inner: Controller, state: Array, memory: Memory
) -> tuple[Array, Memory]:
    """Let `inner` act on its `nested` part of `memory`. Returns its action and that part."""
    action, after = inner.act(state, unnested(prefix, memory))
    return action, nested(prefix, after)


def zeros(count: int, sizes: Mapping[str, int]) -> Memory:
    """The first memory of `count` episodes, with an entry of each of these `sizes`."""
    return {name: np.zeros((count, size), np.float32) for name, size in sizes.items()}


def either(flags: Array, first: Memory, second: Memory) -> Memory:
    """The rows of `first` where `flags` are set. A script's memory is its Python objects."""
    xp = namespace(flags)
    return {
        name: each if isinstance(each, list) else xp.where(flags, each, second[name])
        for name, each in first.items()
    }
