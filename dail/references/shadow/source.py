"""`shadow`'s references: a virtual expert runs beside the learner, and waits for it."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from dail.control.pacing import Pacing
from dail.control.reference import EFFECTOR, Reference, Target
from dail.controllers.interface import Memory, act_nested, nested, zeros
from dail.core.arrays import Affine, Array, clip, join, length
from dail.geometry.rotations import turned
from dail.references.shadow.contact import Nearest, Recovery, nearest_object
from dail.references.shadow.hand import Hand
from dail.references.shadow.virtual_expert import VirtualExpert

_POLICY = "policy_"  # starts the names of the expert's own memory


@dataclass(frozen=True)
class Shadow:
    """Advances the virtual `expert`, asks its policy, and gives where its effector goes next.

    Attributes:
        objects: Reads the learner's objects, in the expert's frame; so do `goal` and `rotations`.
        shortfall: Reads the way from the learner's achieved to its desired goal. The virtual expert
            rests while that is shorter than 1.
        waking: How fast its pace returns beyond that. At 2, it is full again at 1.5.
    """

    expert: VirtualExpert
    hand: Hand | None
    objects: Affine
    goal: Affine
    position_dim: int
    rotations: Affine | None = None
    shortfall: Affine | None = None
    waking: float = 2.0
    pacing: Pacing = field(default_factory=Pacing)
    recovery: Recovery = field(default_factory=Recovery)

    def memory(self, count: int) -> Memory:
        """The virtual body with its place, last action and pace, the objects, and the policy's."""
        body = self.expert.starts.shape[1]
        sizes = {"body": body, "expert_action": self.expert.model.input_mean.shape[0] - body}
        sizes |= {"pace": 1, "target": self.position_dim}
        if self.objects.size:
            sizes["objects"] = self.objects.size
        if self.hand and self.hand.frees:
            sizes["if_empty"] = 1
        if self.hand and self.hand.finger_step:
            sizes |= {"opening": 1, "stalled": 1}
        return zeros(count, sizes) | nested(_POLICY, self.expert.policy.memory(count))

    def next_reference(self, state: Array, body: Any, memory: Memory) -> tuple[Reference, Memory]:
        xp = state.__array_namespace__()
        expert, hand, size = self.expert, self.hand, self.position_dim
        real = body.effector(state)
        own = self._virtual_body(state, real, memory)
        asked = join(own["body"], self.goal(state))
        action, remembered = act_nested(_POLICY, expert.policy, asked, memory)
        virtual = expert.effector(own["body"])
        own["target"] = here = virtual[:, :size]
        near = self._nearest(here, own, body.stride)

        lag = 0.0
        if hand:
            opening = virtual[:, size:]
            before = (opening - expert.effector(memory["body"])[:, size:]) * memory["started"]
            squeeze = hand.model.change(opening, action, before)
            here = here + hand.sidestep(opening - real[:, size:], near.towards)
            lag = hand.lag(opening, real[:, size:])
        step = expert.step(own["body"], action)[:, :size]
        share = self.pacing.share(lag + length(here - real[:, :size]), step, body.stride, near.room)
        if expert.rotation:
            rotation, turn = expert.turn(own["body"], action)
            share = xp.minimum(share, self.pacing.turning_share(body, state, rotation, turn))
        if hand and hand.finger_step:
            waiting, fingers = hand.closing_share(opening, real[:, size:], memory)
            share = xp.minimum(share, waiting)
            own |= fingers
        if self.shortfall:
            share = share * clip(self.waking * (length(self.shortfall(state)) - 1), 0.0, 1.0)

        target = Target(here + share * step, share * step)
        if expert.rotation:
            target = replace(target, rotation=turned(rotation, share * turn), turn=share * turn)
        if hand:  # the grip is not slowed with the rest
            wanted = xp.minimum(opening + squeeze, hand.fully_open)
            target = replace(target, opening=wanted, opening_step=squeeze)
        if hand and hand.frees:
            own["if_empty"] = xp.where(squeeze < 0, opening + share * squeeze, opening + 1.0)
        if size == 3 and self.objects.size:
            near = self._nearest(real[:, :3], own, body.stride)
            target = self.recovery.step_off(target, real, here, near, expert.contact, body.stride)
            if hand and hand.straddles:
                target = self.recovery.straddle(target, real, virtual, near, hand, body.stride)
        return {EFFECTOR: target}, own | {"expert_action": action, "pace": share} | remembered

    def _virtual_body(self, state: Array, real: Array, memory: Memory) -> Memory:
        """The "body" after its last action, with the real "objects" written in; and those."""
        xp = state.__array_namespace__()
        expert, size = self.expert, self.position_dim
        seen = {"objects": self.objects(state)} if self.objects.size else {}
        moved = seen["objects"] - memory["objects"] if seen else None
        body = expert.advance(memory["body"], memory["expert_action"], memory["pace"], moved)
        if self.hand and self.hand.frees:
            body = expert.narrowed(body, xp.maximum(memory["if_empty"], real[:, size:]))
        if not (xp is np and memory["started"].all()):  # the search is half of a step's time
            body = xp.where(memory["started"] > 0, body, expert.nearest_start(real[:, :size]))
        rotations = [self.rotations(state)] if self.rotations else []
        return seen | {"body": expert.rewrite(join(body, *seen.values(), *rotations))}

    def _nearest(self, place: Array, seen: Memory, stride: float) -> Nearest:
        if not self.objects.size or self.objects.size % self.position_dim:
            return Nearest(0.0 * place, 0.0 * place[:, :1] + self.pacing.open_space * stride)
        return nearest_object(place, seen["objects"], self.expert.contact)
