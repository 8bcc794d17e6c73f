"""How `gama` and `anchored` act."""

from dataclasses import dataclass

import numpy as np

from dail.control.gripper.model import GripperModel
from dail.controllers.interface import Controller, Memory, act_nested, nested
from dail.controllers.network import Network
from dail.core.arrays import Affine, Array, clip, join, namespace

_POLICY = "policy_"  # starts the names of the expert's own memory


@dataclass(frozen=True)
class FingerMap:
    """The learner's fingers head for the change that the expert's would, if they were empty.

    Attributes:
        opening: Reads the learner's, in metres.
        theirs: The expert's gripper.
        inverse: From a change and the opening to the learner's gripper action.
        column: [action_dim], 1 at that action.
    """

    opening: Affine
    theirs: GripperModel
    inverse: Affine
    column: np.ndarray

    def __call__(self, state: Array, asked: Array, action: Array) -> Array:
        """The learner's [N, action_dim] `action`, whose gripper does as the expert `asked`."""
        opening = self.opening(state)
        grip = self.inverse(join(self.theirs.change(opening, asked), opening))
        return action + (clip(grip, -1.0, 1.0) - action) * self.column


@dataclass(frozen=True)
class Mapped:
    """g(expert(f(observation), goal)). `shared` puts the state's goals in the expert's frame.

    `rewrite` maps (f's output, the observation) to the expert's observation, objects included.
    `readout` gives the achieved goal from that, for a learner that does not observe its own.
    `fingers` give the grippers' actions in place of g.
    """

    expert: Controller
    state_map: Network
    action_map: Network
    shared: Affine
    observation_dim: int
    action_map_sees_observation: bool
    rewrite: Affine | None = None
    readout: Network | None = None
    fingers: tuple[FingerMap, ...] = ()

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
        asked, memory = act_nested(_POLICY, self.expert, self.translate(state), memory)
        own = [state[:, : self.observation_dim]] * self.action_map_sees_observation
        action = namespace(state).tanh(self.action_map(join(asked, *own)))
        for each in self.fingers:
            action = each(state, asked, action)
        return action, memory
