"""Memoryless maps around another controller."""

from dataclasses import dataclass

from dail.policies.network import Affine, Array, Controller, Memory, Network, join


@dataclass(frozen=True)
class Mapped:
    """g(expert(f(observation), goal)). `shared` puts the state's goals in the expert's frame."""

    expert: Controller
    state_map: Network
    action_map: Network
    shared: Affine
    observation_dim: int
    action_map_sees_observation: bool

    def memory(self, count: int) -> Memory:
        return self.expert.memory(count)

    def translate(self, state: Array) -> Array:
        """The expert's state for the learner's."""
        goals = self.shared(state)[:, self.observation_dim :]
        return join(self.state_map(state[:, : self.observation_dim]), goals)

    def act(self, state: Array, memory: Memory) -> tuple[Array, Memory]:
        action, memory = self.expert.act(self.translate(state), memory)
        if self.action_map_sees_observation:
            action = join(action, state[:, : self.observation_dim])
        return state.__array_namespace__().tanh(self.action_map(action)), memory


@dataclass(frozen=True)
class Viewed:
    """A controller that sees the state through `view`."""

    inner: Controller
    view: Affine

    def memory(self, count: int) -> Memory:
        return self.inner.memory(count)

    def act(self, state: Array, memory: Memory) -> tuple[Array, Memory]:
        return self.inner.act(self.view(state), memory)
