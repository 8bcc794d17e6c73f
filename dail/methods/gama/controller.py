"""How `gama` and `anchored` act."""

from dataclasses import dataclass

from dail.policies.network import (
    Affine,
    Array,
    Controller,
    Memory,
    Network,
    act_nested,
    join,
    nested,
)

_POLICY = "policy_"  # starts the names of the expert's own memory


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
        """The expert's own memory; the maps have none."""
        return nested(_POLICY, self.expert.memory(count))

    def translate(self, state: Array) -> Array:
        """The expert's state for the learner's."""
        goals = self.shared(state)[:, self.observation_dim :]
        return join(self.state_map(state[:, : self.observation_dim]), goals)

    def act(self, state: Array, memory: Memory) -> tuple[Array, Memory]:
        """The expert's action on the mapped state, mapped back to the learner."""
        action, memory = act_nested(_POLICY, self.expert, self.translate(state), memory)
        if self.action_map_sees_observation:
            action = join(action, state[:, : self.observation_dim])
        return state.__array_namespace__().tanh(self.action_map(action)), memory
