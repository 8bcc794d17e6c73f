"""The body controller of several arms, each with its own motors and its own controller."""

from dataclasses import dataclass
from functools import reduce

import numpy as np

from dail.control.arm import ArmController
from dail.control.reference import EFFECTOR, Reference
from dail.controllers.interface import Memory, nested, unnested, zeros
from dail.core.arrays import Array, join, namespace


@dataclass(frozen=True)
class Arms:
    """A `BodyController`.

    Attributes:
        effectors: Each arm's controller.
        motors: For each, [its action_dim, action_dim] flags of the action that each of its own is.
    """

    effectors: tuple[ArmController, ...]
    motors: tuple[np.ndarray, ...]

    def memory(self, count: int) -> Memory:
        """Each arm's; and the last "actions", which noise or limits may replace."""
        own = zeros(count, {"started": 1, "actions": self.motors[0].shape[1]})
        for index, arm in enumerate(self.effectors):
            own |= nested(f"limb{index}_", arm.memory(count))
        return own

    def anticipate(self, state: Array, memory: Memory) -> Array:
        """The state as it is."""
        return state

    def feasible(self, reference: Reference, state: Array) -> Array:
        """The least of the arms' shares, so that they keep time with each other."""
        pairs = zip(self.effectors, reference.values(), strict=True)
        shares = [arm.feasible({EFFECTOR: target}, state) for arm, target in pairs]
        return reduce(namespace(state).minimum, shares)

    def follow(self, reference: Reference, state: Array, memory: Memory) -> tuple[Array, Memory]:
        """See `BodyController`."""
        xp = namespace(state)
        action = 0.0 * memory["actions"]
        kept = {"started": xp.ones_like(memory["started"])}
        for index, target in enumerate(reference.values()):
            arm, motors = self.effectors[index], self.motors[index]
            own = unnested(f"limb{index}_", memory)
            if arm.history:
                executed = memory["actions"] @ xp.permute_dims(motors, (1, 0))
                own["actions"] = join(executed, own["actions"][:, arm.action_dim :])
            part, own = arm.follow({EFFECTOR: target}, state, own)
            action = action + part @ motors
            kept |= nested(f"limb{index}_", own)
        return action, kept | {"actions": action}
