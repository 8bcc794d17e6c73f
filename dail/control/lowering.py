"""An arm waits high above its table, where an expert that only pushes has never been."""

from dataclasses import dataclass, replace
from typing import Any

from dail.control.reference import EFFECTOR, Reference, ReferenceSource
from dail.controllers.interface import Memory, either, zeros
from dail.core.arrays import Affine, Array, clip, join, length, namespace


@dataclass(frozen=True)
class Lowering:
    """Brings the hand straight down to the expert's first `height`, and then follows `source`.

    Attributes:
        shuts: Whether the fingers close meanwhile, as the expert's start.
        ways: For each object, reads the level [2] way from the hand to it.
        room: With an object nearer than this, the hand stays up.
        least_steps: Before a hand that stands still is taken to have arrived.
    """

    source: ReferenceSource
    height: float
    shuts: bool
    ways: tuple[Affine, ...]
    room: float
    least_steps: int = 10

    def memory(self, count: int) -> Memory:
        """The source's; where the effector was, how long it has gone down, and if that is over."""
        sizes = {"lowering_steps": 1, "lowering_last": 3 + self.shuts, "is_low": 1}
        return self.source.memory(count) | zeros(count, sizes)

    def next_reference(self, state: Array, body: Any, memory: Memory) -> tuple[Reference, Memory]:
        """See `ReferenceSource`."""
        xp = namespace(state)
        reference, planned = self.source.next_reference(
            state, body, memory | {"started": memory["is_low"]}
        )
        now = body.effector(state)[:, : 3 + self.shuts]
        steps = memory["lowering_steps"] + 1
        is_still = length(now - memory["lowering_last"]) < 0.03 * body.stride
        is_low = (memory["is_low"] > 0) | ((steps > self.least_steps) & is_still)
        is_low = is_low | (steps > 10 * self.least_steps)
        for way in self.ways:
            is_low = is_low | (length(way(state)) < self.room)
        down = join(0.0 * now[:, :2], clip((self.height - now[:, 2:3]) / 2, -body.stride, 0.0))
        target = reference[EFFECTOR]
        ours = {"position": now[:, :3] + down, "step": down}
        if target.opening is not None:
            opening = body.effector(state)[:, 3:]
            change = -self.shuts * clip(opening, 0.0, body.stride)
            ours |= {"opening": opening + change, "opening_step": change}
        if target.rotation is not None:
            ours |= {"rotation": body.hand_rotation(state), "turn": 0.0 * down}
        target = replace(
            target, **either(is_low, {key: getattr(target, key) for key in ours}, ours)
        )
        flag = xp.where(is_low, 0.0 * steps + 1, 0.0 * steps)
        own = {"lowering_steps": steps, "lowering_last": now, "is_low": flag}
        return {EFFECTOR: target}, either(is_low, planned, memory) | own
