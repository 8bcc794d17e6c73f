"""Acting through an action map: the learner's action that has the effect of the expert's."""

from dataclasses import dataclass

from dail.controllers.interface import Controller, Memory, act_nested, nested
from dail.controllers.network import Network
from dail.core.arrays import Affine, Array, clip, join

_EXPERT = "expert_"


@dataclass(frozen=True)
class ActionMap:
    """A learner's action `u` acts as the expert's `gains(u) + correction(state, step)` would.

    `inverse` undoes `gains`. The step is the one that the expert's `model` predicts from the state
    and the expert's action. Both actions are in [-1, 1].
    """

    inverse: Affine
    correction: Network | None = None
    model: Network | None = None

    def needed(self, state: Array, expert_action: Array) -> Array:
        """[N, action_dim] actions with the same effect. Beyond ±1, the learner is too weak."""
        if not (self.correction and self.model):
            return self.inverse(expert_action)
        step = self.model(join(state, expert_action))
        return self.inverse(expert_action - self.correction(join(state, step)))

    def __call__(self, state: Array, expert_action: Array) -> Array:
        return clip(self.needed(state, expert_action), -1.0, 1.0)


@dataclass(frozen=True)
class Grounded:
    """The `expert` acts on the learner's own state, and its action goes through the map."""

    expert: Controller
    action_map: ActionMap

    def memory(self, count: int) -> Memory:
        """The expert's."""
        return nested(_EXPERT, self.expert.memory(count))

    def act(self, state: Array, memory: Memory) -> tuple[Array, Memory]:
        """[N, action_dim] actions of the learner."""
        action, memory = act_nested(_EXPERT, self.expert, state, memory)
        return self.action_map(state, action), memory
