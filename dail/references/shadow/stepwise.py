"""`shadow` on an arm that needs several steps for one of the expert's.

A policy that is asked again after every fraction of a step is another policy: it dithers where the
expert would have stepped across. So this one is asked only when a whole step has been made.
"""

from dataclasses import dataclass, replace
from typing import Any

from dail.control.reference import EFFECTOR, Reference
from dail.controllers.interface import Memory, zeros
from dail.core.arrays import Array, clip, join, namespace
from dail.geometry.rotations import turned
from dail.references.shadow.source import Shadow


@dataclass(frozen=True, kw_only=True)
class StepwiseShadow(Shadow):
    """Its memory's "body" is where the expert's present step began.

    Attributes:
        lowest: The least height that the learner's limits allow, in the expert's frame.
        finger_step: The most that the learner's opening changes in a step.
        patience: Steps for which closing fingers must have stood still to be holding something.
    """

    lowest: Array
    finger_step: float
    patience: int = 3

    def memory(self, count: int) -> Memory:
        """Also the share of that step that is done, and what the fingers do in it."""
        fingers = dict.fromkeys(("squeeze", "opening", "stalled"), 1) if self.hand else {}
        return super().memory(count) | zeros(count, {"done": 1} | fingers)

    def next_reference(self, state: Array, body: Any, memory: Memory) -> tuple[Reference, Memory]:
        xp = namespace(state)
        size = self.position_dim
        real = body.effector(state)
        is_due = (memory["done"] > 0.999) | (memory["started"] < 1)
        own = self._ask(state, [real], memory | {"pace": 1 + 0.0 * memory["pace"]})
        now = {"objects": own["objects"]} if self.objects.size else {}
        own |= {"squeeze": self._squeeze(0, own, memory)} if self.hand else {}
        own = {
            k: v if isinstance(v, list) else xp.where(is_due, v, memory[k]) for k, v in own.items()
        }
        done = xp.where(is_due, 0.0 * memory["done"], memory["done"])

        [move] = self._moves(state, body, own)
        began = move.virtual
        virtual = began[:, :size] + done * move.step
        if size == 3:
            virtual = join(virtual[:, :2], xp.maximum(virtual[:, 2:], self.lowest))
        most = 1 - done
        if hand := self.hand:
            squeeze = own["squeeze"]
            virtual = join(virtual, began[:, size:] + done * squeeze)
            waiting, fingers = self._closing(virtual[:, size:], real[:, size:], squeeze, memory)
            most = xp.minimum(most, waiting)
            ended = began[:, size:] + squeeze
            own |= fingers | (
                {"if_empty0": xp.where(squeeze < 0, ended, ended + 1.0)} if hand.frees else {}
            )
        move = move._replace(virtual=virtual)
        if move.turn is not None:
            move = move._replace(rotation=turned(move.rotation, done * move.turn))
        here, near = self._aside(move, own | now)
        share = self._share(state, move, here, near, most)
        target = self._target(move, here, share)
        if hand:
            target = replace(
                target, opening=xp.minimum(ended, hand.fully_open), opening_step=squeeze
            )
        target = self._freed(target, move, here, own | now)
        return {EFFECTOR: target}, own | {
            "target": virtual[:, :size],
            "pace": share,
            "done": done + share,
        }

    def _closing(
        self, virtual: Array, real: Array, squeeze: Array, memory: Memory
    ) -> tuple[Array, Memory]:
        """The [N, 1] share of its step that the expert may take while real fingers close."""
        xp = namespace(real)
        zero = 0.0 * real
        is_still = (squeeze < 0) & ((memory["opening"] - real) / self.finger_step < 0.2)
        stalled = xp.where(is_still, memory["stalled"] + 1, zero)
        behind = (real - virtual) / self.finger_step
        # Half a step behind, they keep up if the expert's close no faster than they can.
        pace = (
            clip(1.5 - behind, 0.05, 1.0)
            * self.finger_step
            / xp.maximum(-squeeze, self.finger_step)
        )
        waits = (squeeze < 0) & (stalled < self.patience)
        return xp.where(waits, pace, zero + 1), {"opening": real, "stalled": stalled}
