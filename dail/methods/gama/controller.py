"""How `gama`, `anchored` and fine-tuning act."""

from dataclasses import dataclass

import numpy as np

from dail.policies.network import (
    Affine,
    Array,
    Controller,
    Memory,
    Network,
    act_nested,
    join,
    length,
    nested,
)

_POLICY = "policy_"  # starts the names of the expert's own memory
SHORT_OF_BOUND = 0.97  # artanh is infinite at an action's bound


@dataclass(frozen=True)
class Mapped:
    """g(expert(f(observation), goal)). `shared` puts the state's goals in the expert's frame.

    `rewrite` maps (f's output, the observation) to the expert's observation, objects included.
    `readout` gives the achieved goal from that, for a learner that does not observe its own.
    """

    expert: Controller
    state_map: Network
    action_map: Network
    shared: Affine
    observation_dim: int
    action_map_sees_observation: bool
    rewrite: Affine | None = None
    readout: Network | None = None

    def memory(self, count: int) -> Memory:
        """The expert's own memory; the maps have none."""
        return nested(_POLICY, self.expert.memory(count))

    def translate(self, state: Array) -> Array:
        """The expert's state for the learner's."""
        goals = self.shared(state)[:, self.observation_dim :]
        own = state[:, : self.observation_dim]
        mapped = self.state_map(own)
        mapped = self.rewrite(join(mapped, own)) if self.rewrite else mapped
        if self.readout:
            goals = join(self.readout(mapped), goals[:, self.readout.output_mean.shape[0] :])
        return join(mapped, goals)

    def act(self, state: Array, memory: Memory) -> tuple[Array, Memory]:
        """The expert's action on the mapped state, mapped back to the learner."""
        action, memory = act_nested(_POLICY, self.expert, self.translate(state), memory)
        if self.action_map_sees_observation:
            action = join(action, state[:, : self.observation_dim])
        return state.__array_namespace__().tanh(self.action_map(action)), memory


@dataclass(frozen=True)
class Geometry:
    """`read` gives `ways` vectors of `position_dim` columns, then any others. Lengths are added."""

    read: Affine
    ways: int
    position_dim: int

    @property
    def size(self) -> int:
        """The number of output columns."""
        return self.read.size + self.ways

    def __call__(self, state: Array) -> Array:
        values, size = self.read(state), self.position_dim
        starts = range(0, self.ways * size, size)
        return join(values, *(length(values[:, at : at + size]) for at in starts))


@dataclass(frozen=True)
class Residual:
    """`inner`'s action, shifted before its tanh by a `network` on the `view`.

    It remembers `past_dim` columns of its last actions, which a robot with a delay needs.
    """

    inner: Controller
    geometry: Geometry
    network: Network
    past_dim: int

    def memory(self, count: int) -> Memory:
        """The last actions, newest first, and the inner controller's."""
        return {"actions": np.zeros((count, self.past_dim), np.float32)} | self.inner.memory(count)

    def view(self, state: Array, past: Array, action: Array) -> Array:
        """The state, its geometry, the `past` actions and the inner controller's `action`."""
        return join(state, self.geometry(state), past, action)

    def act(self, state: Array, memory: Memory) -> tuple[Array, Memory]:
        """The corrected action."""
        given, inner = self.inner.act(state, {k: v for k, v in memory.items() if k != "actions"})
        action = self.corrected(state, memory["actions"], given)
        return action, {"actions": join(action, memory["actions"])[:, : self.past_dim]} | inner

    def corrected(self, state: Array, past: Array, action: Array) -> Array:
        """[N, action_dim] actions in [-1, 1], for those of the inner controller."""
        xp = state.__array_namespace__()
        inverse = 0.5 * xp.log((1 + SHORT_OF_BOUND * action) / (1 - SHORT_OF_BOUND * action))
        return xp.tanh(inverse + self.network(self.view(state, past, action)))
