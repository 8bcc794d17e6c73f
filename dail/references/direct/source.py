"""`direct`'s references. Nothing of the expert is simulated but the hidden targets of its hands."""

from dataclasses import dataclass, replace
from functools import reduce
from typing import Any

from dail.control.reference import Reference, reference_of
from dail.controllers.interface import Controller, Memory, act_nested, nested, unnested, zeros
from dail.core.arrays import Affine, Array, clip, join, namespace
from dail.references.direct.hand import DirectHand

_POLICY = "policy_"  # starts the names of the expert's own memory


@dataclass(frozen=True)
class Direct:
    """Asks the expert's `policy`, moves its targets, and gives where its hands would go next.

    All `hands` slow down together, so that they keep the expert's timing.

    Attributes:
        fill: From what both robots share (effectors and openings, scene, and the rotations of the
            hands that have a wrist), its last change and the last action, to the expert's state.
        scene: Reads the learner's objects, goal and objects' rotations, in the expert's frame.
        clock: How many of the expert's steps one of the learner's stands for.
        foresight: The steps by which the learner acts late. The expert is shown where things will
            be by then, since its own loop would swing with any more lag than it has at home.
        least_pace: The clock slows down to this share where the joints could not keep up. Otherwise
            the target would run ahead, and the expert would overshoot.
        headroom: The share of the joints' speed that is planned for.
    """

    policy: Controller
    fill: Affine
    hands: tuple[DirectHand, ...]
    scene: Affine
    clock: float
    foresight: float = 0.0
    least_pace: float = 0.25
    headroom: float = 0.8

    def memory(self, count: int) -> Memory:
        """Each hand's, what was last shared and commanded, and the first hand's target."""
        actions, size = self.hands[0].arm.gain.shape
        shared = self.scene.size + sum(size + bool(e.grip) + 9 * bool(e.wrist) for e in self.hands)
        own = zeros(count, {"target": size, "expert_action": actions, "shared": shared})
        for index, hand in enumerate(self.hands):
            own |= nested(f"hand{index}_", hand.memory(count))
        return own | nested(_POLICY, self.policy.memory(count))

    def next_reference(self, state: Array, body: Any, memory: Memory) -> tuple[Reference, Memory]:
        """See `ReferenceSource`."""
        xp = namespace(state)
        started = {"started": memory["started"]}
        hands = [
            hand.at(state, effector, unnested(f"hand{index}_", memory) | started)
            for index, (hand, effector) in enumerate(zip(self.hands, body.effectors, strict=True))
        ]
        parts = [each for hand in hands for each in hand.shown]
        parts += [self.scene(state)] if self.scene.size else []
        shared = join(*parts, *(each.rotation for each in hands if each.model.wrist))
        change = (shared - memory["shared"]) * memory["started"]
        ahead = shared + self.foresight * change
        asked = self.fill(join(ahead, change / self.clock, memory["expert_action"]))
        action, remembered = act_nested(_POLICY, self.policy, asked, memory)

        def aim(share: Array) -> Reference:
            return reference_of(
                each.aim(action, share * self.clock, self.foresight) for each in hands
            )

        reference = aim(1.0)
        share: Array = 1.0
        if any(each.wrist for each in self.hands):
            # A wrist is often far slower than the expert's. Targets that ran on would be overshot.
            part = body.feasible(reference, state)
            reference = reference_of(
                h.cut_short(t, part) for h, t in zip(hands, reference.values(), strict=True)
            )
        elif self.least_pace < 1:
            hurried = {
                name: replace(t, step=t.step / self.headroom) for name, t in reference.items()
            }
            share = clip(body.feasible(hurried, state), self.least_pace, 1.0)
            reference = aim(share)

        kept_up = reduce(xp.minimum, [each.kept_up(self.clock) for each in hands])
        targets = [
            hand.gripping(target, action, self.clock, kept_up, share)
            for hand, target in zip(hands, reference.values(), strict=True)
        ]
        own = {"target": hands[0].kept["target"], "expert_action": action, "shared": shared}
        for index, hand in enumerate(hands):
            own |= nested(f"hand{index}_", hand.kept)
        return reference_of(targets), own | remembered
