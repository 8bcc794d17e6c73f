"""How a Stable-Baselines3 agent acts, in NumPy."""

from dataclasses import dataclass

import numpy as np

from dail.controllers.interface import Controller, Memory, act_nested, nested
from dail.controllers.network import Network
from dail.core.arrays import Array, clip, join, namespace

_INNER = "agent_"


@dataclass(frozen=True)
class Agent:
    """An actor's deterministic action. `network` includes the observation's normaliser.

    `output` is "tanh" or "clip" for actions in [-1, 1], or "argmax" for a choice. The network's
    result is first kept within `limit`.
    """

    network: Network
    output: str
    limit: float

    def memory(self, count: int) -> Memory:
        """Nothing."""
        return {}

    def act(self, state: Array, memory: Memory) -> tuple[Array, Memory]:
        """[N, action_dim] actions in [-1, 1], or [N, 1] choices."""
        xp = namespace(state)
        result = self.network(state)
        if self.output == "argmax":
            return xp.astype(xp.argmax(result, axis=1, keepdims=True), result.dtype), memory
        result = clip(result, -self.limit, self.limit)
        return xp.tanh(result) if self.output == "tanh" else result, memory


@dataclass(frozen=True)
class TimeFeature:
    """Inserts the share of `horizon` that is left as the state's `column`.

    RL Baselines3 Zoo trains many agents with this one column more than their environment has.
    """

    inner: Controller
    column: int
    horizon: int

    def memory(self, count: int) -> Memory:
        """The steps taken so far, and the inner controller's memory."""
        return {"steps": np.zeros((count, 1), "f")} | nested(_INNER, self.inner.memory(count))

    def act(self, state: Array, memory: Memory) -> tuple[Array, Memory]:
        """The inner controller's action on the longer state."""
        left = clip(1 - memory["steps"] / self.horizon, 0.0, 1.0)
        width = state.shape[1]
        timed = join(state[:, : self.column], left, state[:, self.column : width])
        action, inner = act_nested(_INNER, self.inner, timed, memory)
        return action, {"steps": memory["steps"] + 1} | inner
