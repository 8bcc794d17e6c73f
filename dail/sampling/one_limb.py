"""A sampler for one of a robot's arms, while the others stand still."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from dail.controllers.behaviours import Behaviour, Decide
from dail.core.episodes import Episode
from dail.core.specs import Spec
from dail.sampling.sampler import Sampler


class LimbSampler(Sampler):
    """The environments of `inner`, which closes them.

    Args:
        spec: With the arm's own actions.
        motors: [action_dim] flags of those.
        still: The [action_dim] action that the other motors get.
    """

    def __init__(self, inner: Sampler, spec: Spec, motors: np.ndarray, still: np.ndarray) -> None:
        super().__init__(lambda: inner.robot, any_step=inner.any_step, spare=inner.spare)
        self.spec = spec
        self._inner = inner
        self._motors = motors
        self._still = still

    def here(self) -> Sampler:
        """The same environments in this process."""
        return LimbSampler(self._inner.here(), self.spec, self._motors, self._still)

    def episodes(self, behaviour: Behaviour, *given: Any, **named: Any) -> list[Episode]:
        """As `Sampler.episodes`, with the arm's own actions in the behaviour and in the result."""
        own = self._motors
        found = self._inner.episodes(_Alone(behaviour, own, self._still), *given, **named)
        return [each.of_motors(own) for each in found]


@dataclass(frozen=True)
class _Alone:
    inner: Behaviour
    motors: np.ndarray
    still: np.ndarray

    def start(self, count: int, rng: np.random.Generator) -> Decide:
        decide = self.inner.start(count, rng)

        def whole(states: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            actions = np.tile(self.still.astype(np.float32), (2, count, 1))
            actions[:, :, self.motors] = decide(states)
            return actions[0], actions[1]

        return whole
