"""What arms that work together owe each other, whatever method gives their references."""

from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any

from dail.control.arm import Effector
from dail.control.reference import Reference, ReferenceSource, Target, reference_of
from dail.controllers.interface import Memory, zeros
from dail.core.arrays import Array, length, namespace, no_longer_than


@dataclass(frozen=True)
class Coordinated:
    """Keeps the targets of `source` apart, and two hands that both hold something in step.

    Attributes:
        apart: For each pair of effectors, the least distance between their targets.
        rigid: For each pair, whether they keep their distance while both hold something.
        widths: Each effector's number of columns: its position's, and any opening's.
        position_dim: The number of coordinates in a position.
        coupling: The share of one hand's lag behind the other by which both targets are shifted.
        leak: What is kept of that shift in each step. It is never more than a stride.
    """

    source: ReferenceSource
    apart: tuple[float, ...]
    rigid: tuple[bool, ...]
    widths: tuple[int, ...]
    position_dim: int
    coupling: float = 0.5
    leak: float = 0.9

    def memory(self, count: int) -> Memory:
        """The source's; each effector's last columns and target; each pair's shift and distance."""
        size = self.position_dim
        sizes = {f"pair{index}_shift": size for index in range(len(self.apart))}
        sizes |= {f"pair{index}_distance": 1 for index in range(len(self.apart))}
        for index, width in enumerate(self.widths):
            sizes |= {f"pair_seen{index}": width, f"pair_asked{index}": size}
        return self.source.memory(count) | zeros(count, sizes)

    def next_reference(self, state: Array, body: Any, memory: Memory) -> tuple[Reference, Memory]:
        """See `ReferenceSource`."""
        xp = namespace(state)
        reference, own = self.source.next_reference(state, body, memory)
        targets = list(reference.values())
        seen, lags, grips = [], [], []
        for index, (arm, target) in enumerate(zip(body.effectors, targets, strict=True)):
            columns = arm.effector(state)
            seen.append(columns[:, : self.position_dim])
            lags.append((memory[f"pair_asked{index}"] - seen[-1]) * memory["started"])
            grips.append(self._grips(arm, target, columns, memory[f"pair_seen{index}"]))
            own |= {f"pair_seen{index}": columns, f"pair_asked{index}": target.position}
        places = [each.position for each in targets]
        for index, (first, second) in enumerate(combinations(range(len(targets)), 2)):
            stride = min(body.effectors[each].stride for each in (first, second))
            shift = (
                self.leak * memory[f"pair{index}_shift"]
                + self.coupling * (lags[second] - lags[first]) / 2
            )
            both = grips[first] & grips[second]
            shift = xp.where(both, no_longer_than(shift, stride), 0.0 * shift)
            real = length(seen[second] - seen[first])
            held = xp.where(both & (memory["started"] > 0), memory[f"pair{index}_distance"], real)
            own |= {f"pair{index}_shift": shift, f"pair{index}_distance": held}
            way = places[second] - places[first] + 2 * shift
            wanted = xp.maximum(length(way), self.apart[index])
            wanted = xp.where(both, held, wanted) if self.rigid[index] else wanted
            shift = shift + way * (wanted - length(way)) / (2 * length(way) + 1e-12)
            places[first], places[second] = places[first] - shift, places[second] + shift
        return reference_of(
            replace(t, position=p) for t, p in zip(targets, places, strict=True)
        ), own

    def _grips(self, arm: Effector, target: Target, seen: Array, last: Array) -> Array:
        """[N, 1] flags: are the fingers told to close, and held open by something?"""
        opening = seen[:, -1:]
        if target.opening is None or arm.effector_dim == self.position_dim:
            return opening < opening
        squeeze = opening - target.opening
        return (
            (squeeze > 0) & (last[:, -1:] - opening < 0.1 * squeeze) & (opening > 0.5 * arm.stride)
        )
