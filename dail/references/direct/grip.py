"""`direct`'s target for the learner's fingers. Openings are on the expert's scale, in metres."""

from dataclasses import dataclass, replace

from dail.control.gripper.model import STUCK, Fingers
from dail.control.reference import Target
from dail.controllers.interface import Memory
from dail.core.arrays import Array, clip, namespace

GRIP_MEMORY = {"grip": 1, "squeeze": 1, "opening": 1, "overclosed": 1}


@dataclass(frozen=True)
class Grip:
    """The learner's fingers do what the expert's `fingers` would.

    Attributes:
        scale: The learner's opening for one metre of the expert's.
        firmness: Times their pace once they hold something. Their pace is then their force, which
            should be the same share of the most that they have as the expert's is.
        slack: Of the fingers' fastest step: how far their target leads with no command.
        lead_strides: A greater error in the opening would crowd out the position's.
        stalled: Fingers that make less than this share of the commanded step hold something.
    """

    fingers: Fingers
    scale: float
    firmness: float = 1.0
    slack: float = 0.1
    lead_strides: float = 2.0
    stalled: float = 0.1

    def shown(self, opening: Array, memory: Memory) -> tuple[Array, Array]:
        """The [N, 1] opening that the expert is told, and by how much that may be too small.

        An expert waits until its fingers have closed as far as they do around its own object. So
        once the learner's have stopped at a wider one, it is told that they go on closing.
        """
        xp = namespace(opening)
        fingers = self.fingers
        squeeze = memory["squeeze"]
        is_closing = squeeze < -2 * self.slack * fingers.speed
        has_stalled = xp.logical_and(
            is_closing, opening - memory["opening"] > self.stalled * squeeze
        )
        overclosed = xp.where(squeeze > 0, 0.0 * squeeze, memory["overclosed"])
        overclosed = xp.where(has_stalled, memory["overclosed"] - squeeze, overclosed)
        opening = clip(opening, fingers.closed, fingers.widest)
        return xp.maximum(opening - overclosed, xp.minimum(opening, fingers.holding)), overclosed

    def holds(self, opening: Array, overclosed: Array) -> Array:
        """[N, 1] flags: have the fingers stalled before they were shut?"""
        return overclosed * clip(opening - self.fingers.closed - self.fingers.speed, 0.0, 1.0) > 0

    def advance(self, opening: Array, squeeze: Array, clock: float, memory: Memory) -> Memory:
        """The fingers' next target, `grip`, when they head for a change of `squeeze`.

        The target starts where the expert's fingers do, which may take no command to stay open.
        """
        xp = namespace(opening)
        fingers = self.fingers
        slack = self.slack * fingers.speed
        # Fingers that were pressed against a stop or an object have no speed to lose first.
        moved = (opening - memory["opening"]) * memory["started"]
        last = xp.where(squeeze * memory["squeeze"] < 0, moved, memory["squeeze"])
        squeeze = squeeze + fingers.model.inertia**clock * (last - squeeze)
        grip = xp.where(memory["started"] > 0, memory["grip"], 0.0 * opening + fingers.start)
        # Closing starts from the real fingers, and leads them by one step, which sets the force.
        grip = xp.where(squeeze < -slack, opening, grip) + squeeze
        most = xp.maximum(xp.abs(squeeze), slack)
        grip = clip(grip, opening - most, fingers.widest + most)
        return {"grip": grip, "squeeze": squeeze, "opening": opening}

    def aimed(self, target: Target, real: Array, stride: float, planned: Memory) -> Target:
        """`target` with the learner's opening, from its `real` one and what `advance` `planned`."""
        most = self.lead_strides * stride
        lead = clip(self.scale * (planned["grip"] - planned["opening"]), -most, most)
        step = clip(self.scale * planned["squeeze"], -most, most)
        return replace(target, opening=real + lead, opening_step=step)


def opening_scale(learner_widest: float, expert_widest: float) -> float:
    """`Grip.scale`. Fingers that never open have no range to match, so metres stay metres."""
    return learner_widest / expert_widest if min(learner_widest, expert_widest) > STUCK else 1.0
