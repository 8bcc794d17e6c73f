"""`shadow`'s references: a virtual expert runs beside the learner, and waits for it."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from dail.control.arm import Effector
from dail.control.pacing import Pacing
from dail.control.reference import Reference, Target, reference_of
from dail.controllers.interface import Memory, act_nested, nested, zeros
from dail.core.arrays import Affine, Array, clip, join, length, namespace
from dail.geometry.rotations import turned
from dail.references.shadow.contact import Nearest, Recovery, nearest_object
from dail.references.shadow.hand import Hand
from dail.references.shadow.virtual_expert import VirtualExpert

_POLICY = "policy_"  # starts the names of the expert's own memory


class Move(NamedTuple):
    """One of the learner's effectors, and the expert's step that it is to follow.

    Attributes:
        real: Its [N, position_dim] place and then any opening; `virtual` has the expert's.
        step: [N, position_dim].
        rotation: The expert's [N, 9] matrix and its [N, 3] `turn`, or None for both.
    """

    effector: Effector
    hand: Hand | None
    real: Array
    virtual: Array
    step: Array
    rotation: Array
    turn: Array


@dataclass(frozen=True)
class Shadow:
    """Advances the virtual `expert`, asks its policy, and gives where its effectors go next.

    Attributes:
        hands: For each effector, how its gripper follows; None if it has none.
        turning: For each, whether it turns as the expert's does.
        objects: Reads the learner's objects, in the expert's frame; so do `goal` and `rotations`.
        shortfall: Reads the way from the learner's achieved to its desired goal. The virtual expert
            rests while that is shorter than 1.
        waking: How fast its pace returns beyond that. At 2, it is full again at 1.5.
    """

    expert: VirtualExpert
    hands: tuple[Hand | None, ...]
    turning: tuple[bool, ...]
    objects: Affine
    goal: Affine
    position_dim: int
    rotations: Affine | None = None
    shortfall: Affine | None = None
    waking: float = 2.0
    pacing: Pacing = field(default_factory=Pacing)
    recovery: Recovery = field(default_factory=Recovery)

    @property
    def hand(self) -> Hand | None:
        """The first effector's."""
        return self.hands[0]

    def memory(self, count: int) -> Memory:
        """The virtual body with its place, last action and pace, the objects, and the policy's."""
        body = self.expert.starts.shape[1]
        sizes = {"body": body, "expert_action": self.expert.model.input_mean.shape[0] - body}
        sizes |= {"pace": 1, "target": self.position_dim}
        if self.objects.size:
            sizes["objects"] = self.objects.size
        sizes |= {f"if_empty{index}": 1 for index, e in enumerate(self.hands) if e and e.frees}
        return zeros(count, sizes) | nested(_POLICY, self.expert.policy.memory(count))

    def next_reference(self, state: Array, body: Any, memory: Memory) -> tuple[Reference, Memory]:
        """See `ReferenceSource`. The expert waits for the effector that is farthest behind."""
        xp = namespace(state)
        own = self._ask(state, [each.effector(state) for each in body.effectors], memory)
        moves = self._moves(state, body, own)
        aims = [self._aside(each, own) for each in moves]
        shares = [self._share(state, move, *aim) for move, aim in zip(moves, aims, strict=True)]
        share = reduce(xp.minimum, shares)
        targets = []
        for index, (move, (here, _)) in enumerate(zip(moves, aims, strict=True)):
            target = self._target(move, here, share)
            if hand := move.hand:  # the grip is not slowed with the rest
                squeeze = self._squeeze(index, own, memory)
                opening = move.virtual[:, -1:]
                wanted = xp.minimum(opening + squeeze, hand.fully_open)
                target = replace(target, opening=wanted, opening_step=squeeze)
                if hand.frees:
                    own[f"if_empty{index}"] = xp.where(
                        squeeze < 0, opening + share * squeeze, opening + 1.0
                    )
            targets.append(self._freed(target, move, here, own))
        return reference_of(targets), own | {
            "target": moves[0].virtual[:, : self.position_dim],
            "pace": share,
        }

    def _columns(self, index: int) -> slice:
        """Where the virtual expert's `effector` has the one with this `index`."""
        start = sum(self.position_dim + bool(each) for each in self.hands[:index])
        return slice(start, start + self.position_dim + bool(self.hands[index]))

    def _ask(self, state: Array, real: Sequence[Array], memory: Memory) -> Memory:
        """`_virtual_body`, the "expert_action" for it, and the policy's memory."""
        own = self._virtual_body(state, real, memory)
        asked = join(own["body"], self.goal(state))
        action, remembered = act_nested(_POLICY, self.expert.policy, asked, memory)
        return own | {"expert_action": action} | remembered

    def _moves(self, state: Array, body: Any, own: Memory) -> list[Move]:
        """What the expert's action does to each effector."""
        expert = self.expert
        virtual = expert.effector(own["body"])
        steps = expert.step(own["body"], own["expert_action"])
        turns = iter(expert.turns(own["body"], own["expert_action"]))
        moves = []
        for index, effector in enumerate(body.effectors):
            columns = self._columns(index)
            step = steps[:, columns][:, : self.position_dim]
            turn = next(turns) if self.turning[index] else (None, None)
            real = effector.effector(state)
            moves.append(Move(effector, self.hands[index], real, virtual[:, columns], step, *turn))
        return moves

    def _squeeze(self, index: int, own: Memory, memory: Memory) -> Array:
        """The [N, 1] change that a gripper of the expert's would make if it were empty."""
        hand = self.hands[index]
        assert hand
        opening, last = (
            self.expert.effector(e["body"])[:, self._columns(index)][:, -1:] for e in (own, memory)
        )
        return hand.model.change(
            opening, own["expert_action"], (opening - last) * memory["started"]
        )

    def _aside(self, move: Move, own: Memory) -> tuple[Array, Nearest]:
        """Where the learner's effector should be for the virtual one; and what is near that."""
        size = self.position_dim
        place = move.virtual[:, :size]
        near = self._nearest(place, own, move.effector.stride)
        if move.hand:
            place = place + move.hand.sidestep(
                move.virtual[:, size:] - move.real[:, size:], near.towards
            )
        return place, near

    def _share(
        self, state: Array, move: Move, here: Array, near: Nearest, most: Array = 1.0
    ) -> Array:
        """The [N, 1] share of the expert's step that an effector can take now, up to `most`."""
        xp = namespace(state)
        size = self.position_dim
        lag = length(here - move.real[:, :size])
        if move.hand:
            lag = lag + move.hand.lag(move.virtual[:, size:], move.real[:, size:])
        share = xp.minimum(self.pacing.share(lag, move.step, move.effector.stride, near.room), most)
        if move.turn is not None:
            share = xp.minimum(
                share, self.pacing.turning_share(move.effector, state, move.rotation, move.turn)
            )
        if self.shortfall:
            share = share * clip(self.waking * (length(self.shortfall(state)) - 1), 0.0, 1.0)
        return share

    def _target(self, move: Move, here: Array, share: Array) -> Target:
        target = Target(here + share * move.step, share * move.step)
        if move.turn is None:
            return target
        return replace(
            target, rotation=turned(move.rotation, share * move.turn), turn=share * move.turn
        )

    def _freed(self, target: Target, move: Move, here: Array, own: Memory) -> Target:
        """`target`, changed for an effector that has landed on an object."""
        if self.position_dim != 3 or not self.objects.size or self.objects.size % 3:
            return target
        stride = move.effector.stride
        near = self._nearest(move.real[:, :3], own, stride)
        target = self.recovery.step_off(target, move.real, here, near, self.expert.contact, stride)
        if move.hand and move.hand.straddles:
            return self.recovery.straddle(target, move.real, move.virtual, near, move.hand, stride)
        return target

    def _virtual_body(self, state: Array, real: Sequence[Array], memory: Memory) -> Memory:
        """The "body" after its last action, with the real "objects" written in; and those."""
        xp = namespace(state)
        expert, size = self.expert, self.position_dim
        seen = {"objects": self.objects(state)} if self.objects.size else {}
        moved = seen["objects"] - memory["objects"] if seen else None
        body = expert.advance(memory["body"], memory["expert_action"], memory["pace"], moved)
        for index, hand in enumerate(self.hands):
            if hand and hand.frees:
                opening = xp.maximum(memory[f"if_empty{index}"], real[index][:, size:])
                body = expert.narrowed(body, opening, self._columns(index).stop - 1)
        if not (xp is np and memory["started"].all()):  # the search is half of a step's time
            first = expert.nearest_start(join(*real[:-1], real[-1][:, :size]))
            body = xp.where(memory["started"] > 0, body, first)
        rotations = [self.rotations(state)] if self.rotations else []
        return seen | {"body": expert.rewrite(join(body, *seen.values(), *rotations))}

    def _nearest(self, place: Array, seen: Memory, stride: float) -> Nearest:
        if not self.objects.size or self.objects.size % self.position_dim:
            return Nearest(0.0 * place, 0.0 * place[:, :1] + self.pacing.open_space * stride)
        size = self.position_dim
        objects = [seen["objects"][:, at : at + size] for at in range(0, self.objects.size, size)]
        return nearest_object(place, objects, self.expert.contact)
