"""Stochastic policies. As a controller, one takes its most likely action."""

from dataclasses import dataclass

import numpy as np

from dail.controllers.actor import with_goal_error
from dail.controllers.behaviours import Decide
from dail.controllers.interface import Memory
from dail.controllers.network import Network
from dail.controllers.vision import ImageNetwork
from dail.core.arrays import Array, clip, namespace


@dataclass(frozen=True)
class Stochastic:
    """`network` gives logits if there are `choices`; else means, then any log deviations."""

    network: Network | ImageNetwork
    goal_dim: int
    action_dim: int
    choices: int
    inverse_temperature: float
    log_std: np.ndarray | None

    def memory(self, count: int) -> Memory:
        """Nothing."""
        return {}

    def act(self, state: Array, memory: Memory) -> tuple[Array, Memory]:
        """The most likely actions: [N, 1] choices, or [N, action_dim] means clipped to [-1, 1]."""
        xp = namespace(state)
        output = self.network(with_goal_error(state, self.goal_dim))
        if self.choices:
            return xp.astype(xp.argmax(output, axis=1, keepdims=True), xp.float32), memory
        return clip(output[:, : self.action_dim], -1.0, 1.0), memory

    def parameters(self, state: np.ndarray) -> np.ndarray:
        """The distribution at each state, as `dail.nn.distributions` takes it."""
        output = self.network(with_goal_error(state, self.goal_dim))
        if self.choices:
            return self.inverse_temperature * output
        if self.log_std is None:
            return output
        return np.hstack([output, np.broadcast_to(self.log_std, output.shape)])

    def start(self, count: int, rng: np.random.Generator) -> Decide:
        """As a behaviour, it samples. A Gaussian sample is clipped only by the environment."""

        def decide(states: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            parameters = self.parameters(states)
            if self.choices:
                noisy = parameters + rng.gumbel(size=parameters.shape)
                sample, mode = (x.argmax(1)[:, None].astype("f") for x in (noisy, parameters))
                return sample, mode
            mean, log_std = parameters[:, : self.action_dim], parameters[:, self.action_dim :]
            return mean + np.exp(log_std) * rng.standard_normal(mean.shape, "f"), mean

        return decide
