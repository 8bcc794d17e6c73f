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
        return zeros(count, sizes) | nested(_POLICY, self.expert.policy.memory(count))

    def next_reference(self, state: Array, body: Any, memory: Memory) -> tuple[Reference, Memory]:
        xp = state.__array_namespace__()
        size = self.position_dim
        real = body.effector(state)
        own = self._ask(state, real, memory)
        virtual = self.expert.effector(own["body"])
        step = self.expert.step(own["body"], own["expert_action"])[:, :size]
        squeeze = self._squeeze(own, memory)
        target, share = self._paced(state, body, own, virtual, step, 1.0, 0.0)
        if hand := self.hand:  # the grip is not slowed with the rest
            opening = virtual[:, size:]
            wanted = xp.minimum(opening + squeeze, hand.fully_open)
            target = replace(target, opening=wanted, opening_step=squeeze)
            if hand.frees:
                own["if_empty"] = xp.where(squeeze < 0, opening + share * squeeze, opening + 1.0)
        target = self._freed(target, real, virtual, own, body.stride)
        return {EFFECTOR: target}, own | {"target": virtual[:, :size], "pace": share}

    def _ask(self, state: Array, real: Array, memory: Memory) -> Memory:
        """`_virtual_body`, the "expert_action" for it, and the policy's memory."""
        own = self._virtual_body(state, real, memory)
        asked = join(own["body"], self.goal(state))
        action, remembered = act_nested(_POLICY, self.expert.policy, asked, memory)
        return own | {"expert_action": action} | remembered

    def _squeeze(self, own: Memory, memory: Memory) -> Array:
        """The [N, 1] change that the expert's fingers would make if they were empty; or None."""
        if not self.hand:
            return None
        opening, last = (self.expert.effector(each["body"])[:, -1:] for each in (own, memory))
        return self.hand.model.change(
            opening, own["expert_action"], (opening - last) * memory["started"]
        )

    def _aside(self, virtual: Array, real: Array, near: Nearest) -> Array:
        """Where the learner's effector should be, for the virtual one."""
        size = self.position_dim
        narrower_by = virtual[:, size:] - real[:, size:] if self.hand else None
        return virtual[:, :size] + (
            self.hand.sidestep(narrower_by, near.towards) if self.hand else 0.0
        )

    def _paced(
        self,
        state: Array,
        body: Any,
        own: Memory,
        virtual: Array,
        step: Array,
        most: Array,
        done: Array,
    ) -> tuple[Target, Array]:
        """The target for the hand, and the [N, 1] share of the expert's `step` that this takes.

        Args:
            virtual: The expert's effector and any opening, with a share of its step `done`.
            most: The greatest share.
        """
        xp = state.__array_namespace__()
        size = self.position_dim
        real = body.effector(state)
        near = self._nearest(virtual[:, :size], own, body.stride)
        here = self._aside(virtual, real, near)
        lag = length(here - real[:, :size])
        if self.hand:
            lag = lag + self.hand.lag(virtual[:, size:], real[:, size:])
        share = xp.minimum(self.pacing.share(lag, step, body.stride, near.room), most)
        if self.expert.rotation:
            rotation, turn = self.expert.turn(own["body"], own["expert_action"])
            rotation = turned(rotation, done * turn)
            share = xp.minimum(share, self.pacing.turning_share(body, state, rotation, turn))
        if self.shortfall:
            share = share * clip(self.waking * (length(self.shortfall(state)) - 1), 0.0, 1.0)
        target = Target(here + share * step, share * step)
        if self.expert.rotation:
            target = replace(target, rotation=turned(rotation, share * turn), turn=share * turn)
        return target, share

    def _freed(
        self, target: Target, real: Array, virtual: Array, own: Memory, stride: float
    ) -> Target:
        """`target`, changed for an effector that has landed on an object."""
        if self.position_dim != 3 or not self.objects.size:
            return target
        near = self._nearest(real[:, :3], own, stride)
        here = self._aside(virtual, real, self._nearest(virtual[:, :3], own, stride))
        target = self.recovery.step_off(target, real, here, near, self.expert.contact, stride)
        if self.hand and self.hand.straddles:
            return self.recovery.straddle(target, real, virtual, near, self.hand, stride)
        return target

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
        size = self.position_dim
        objects = [seen["objects"][:, at : at + size] for at in range(0, self.objects.size, size)]
        return nearest_object(place, objects, self.expert.contact)
