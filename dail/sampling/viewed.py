"""A sampler whose states are seen through a function."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from dail.controllers.behaviours import Behaviour, Decide, Play
from dail.core.episodes import Episode
from dail.core.specs import Spec
from dail.sampling.sampler import Sampler

View = Callable[[np.ndarray], np.ndarray]  # from one batch of states to another


def viewed(episodes: Sequence[Episode], view: View | None) -> list[Episode]:
    """`episodes` with their states seen through `view`, if there is one."""
    return [replace(each, states=view(each.states)) if view else each for each in episodes]


class ViewedSampler(Sampler):
    """The environments and workers of `inner`, which closes them. `spec` fits the view.

    `check` is shown the episodes as they were, and may refuse them.
    """

    def __init__(
        self, inner: Sampler, view: View, spec: Spec, check: Callable[[list[Episode]], None]
    ) -> None:
        super().__init__(lambda: inner.robot, any_step=inner.any_step, spare=inner.spare)
        self._inner = inner
        self._view = view
        self._check = check
        self.spec = spec

    def __reduce__(self) -> tuple:
        return ViewedSampler, (self._inner, self._view, self.spec, self._check)

    def here(self) -> Sampler:
        """The same environments in this process."""
        return ViewedSampler(self._inner.here(), self._view, self.spec, self._check)

    def first_state(self, seed: int) -> np.ndarray:
        """The viewed [1, state_dim] state after a reset."""
        return self._view(self._inner.first_state(seed))

    def episodes(self, behaviour: Behaviour, *given: Any, **named: Any) -> list[Episode]:
        """As `Sampler.episodes`, with viewed states for the behaviour and in the result."""
        seeing = behaviour if isinstance(behaviour, Play) else _Viewing(behaviour, self._view)
        found = self._inner.episodes(seeing, *given, **named)
        self._check(found)
        return viewed(found, self._view)


@dataclass(frozen=True)
class _Viewing:
    inner: Behaviour
    view: View

    def start(self, count: int, rng: np.random.Generator) -> Decide:
        decide = self.inner.start(count, rng)
        return lambda states: decide(self.view(states))
