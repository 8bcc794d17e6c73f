"""Noticing that a piece has gone wrong: a missed, dropped or knocked object, or a jam."""

from dataclasses import dataclass
from typing import ClassVar

from dail.controllers.interface import Memory
from dail.core.arrays import Array, join, length
from dail.geometry.rotations import cos
from dail.references.replay.anchors import relative
from dail.references.replay.pieces import PlacedPiece

_GOLDEN_ANGLE = 2.4  # radians; so that no two tries are on the same side


@dataclass(frozen=True)
class Mishaps:
    """Lengths are shares of the demonstrations' size, unless a piece has its own.

    Attributes:
        lost: An object this much farther from the hand than it was has been missed.
        near: The `blend` under which the hand is coming down on its object.
        jam: A hand that lags by this much and hardly moves is held up.
        jam_steps: For so many steps, and it backs out.
        most_jams: After so many in one piece, it goes on as well as it can.
        search: How far aside each further try aims.
    """

    lost: float = 0.6
    near: float = 0.15
    jam: float = 0.05
    jam_steps: int = 8
    most_jams: int = 4
    search: float = 0.012

    memory_sizes: ClassVar[dict[str, int]] = {"grip": 3, "found": 3, "hand": 3}
    memory_sizes |= {"held_up": 1, "jams": 1, "backing": 1}

    def watch_object(
        self, now: PlacedPiece, progress: Array, fresh: Array, size: float, memory: Memory
    ) -> tuple[Array, Array, Memory]:
        """[N, 1] flags of objects that were lost and that were knocked aside; and the memory."""
        xp = progress.__array_namespace__()
        grip = relative(now.hand, now.held)[:, :3]
        is_far = xp.logical_or(fresh, now.at("blend", progress) > self.near)
        own = {"grip": xp.where(fresh, grip, memory["grip"])}
        own["found"] = xp.where(is_far, now.anchor[:, :3], memory["found"])
        is_missed = now.miss(progress) * (1 - now.of("is_last")) > self.lost * size
        has_slipped = _beyond(length(grip - own["grip"]), now.of("slip"))
        is_knocked = _beyond(length(now.anchor[:, :3] - own["found"]), now.of("knock"))
        return xp.logical_or(is_missed, has_slipped), is_knocked, own

    def is_misplaced(self, now: PlacedPiece) -> Array:
        """[N, 1] flags, for a hand that has let go and withdrawn."""
        return _beyond(now.misplaced(), now.of("tolerance"))

    def watch_hand(
        self, now: PlacedPiece, progress: Array, lag: Array, fresh: Array, memory: Memory
    ) -> Memory:
        """Its "backing" is 1 while the hand backs out of a jam. `lag` is a share of the size."""
        xp = progress.__array_namespace__()
        zero = 0.0 * lag
        place = now.hand[:, :3]
        behind = length(now.reference(progress)[:, :3] - place)
        is_stuck = xp.logical_and(lag > self.jam, length(place - memory["hand"]) < 0.03 * behind)
        is_in = now.at("blend", progress) < 0.01
        tries = xp.where(fresh, zero, memory["jams"])
        counts = xp.logical_and(is_stuck, xp.logical_and(is_in, tries < self.most_jams))
        held_up = xp.where(counts, memory["held_up"] + now.of("may_jam"), zero)
        jams = xp.astype(held_up > self.jam_steps, lag.dtype)
        # It backs out until the reference has passed the hand, and drawn it out some way.
        backing = xp.where(xp.logical_or(fresh, xp.logical_not(is_in)), zero, memory["backing"])
        return {
            "hand": place,
            "held_up": held_up * (1 - jams),
            "jams": tries + jams * (1 - backing),
            "backing": xp.maximum(backing, jams),
        }

    def aside(self, memory: Memory, size: float) -> Array:
        """The [N, 3] shift of this try's aim, which spirals outwards in the level plane."""
        tries = memory["jams"]
        angle = _GOLDEN_ANGLE * tries
        xp = tries.__array_namespace__()
        return self.search * size * xp.sqrt(tries) * join(cos(angle), xp.sin(angle), 0.0 * tries)


def _beyond(distance: Array, limit: Array) -> Array:
    """A limit of 0 is none."""
    return distance.__array_namespace__().logical_and(limit > 0, distance > limit)
