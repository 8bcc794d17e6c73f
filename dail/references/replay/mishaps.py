"""Noticing that a piece has gone wrong: a missed, dropped or knocked object, or a jam."""

from dataclasses import dataclass
from typing import ClassVar

from dail.controllers.interface import Memory
from dail.core.arrays import Array, clip, join, length, namespace, no_longer_than
from dail.geometry.rotations import cos
from dail.references.replay.anchors import relative
from dail.references.replay.pieces import PlacedPiece

_BEHIND = 4  # waypoints, over which the heading of a path is taken
_GOLDEN_ANGLE = 2.4  # radians; so that no two tries are on the same side


@dataclass(frozen=True)
class Mishaps:
    """Lengths are shares of the demonstrations' size, unless a piece has its own.

    Attributes:
        lost: An object this much farther from the hand than it was has been missed.
        near: The `blend` under which the hand is coming down on its object.
        jam: A hand that lags by this much along its path, and hardly gains, is held up.
        jam_steps: For so many steps, and it backs out.
        most_jams: After so many in one piece, it goes on as well as it can.
        search: How far aside the third try aims, and each further one a little more.
        way_out: How far it backs out.
        precise: On its way in, a hand that is farther than this from the path slows down.
        least_care: But to no less than this share of its speed. Both get less with each jam.
        trimming: The share of its miss by which its target is then shifted in a step.
        most_trim: The longest such shift.
    """

    lost: float = 0.6
    near: float = 0.15
    jam: float = 0.05
    jam_steps: int = 8
    most_jams: int = 4
    search: float = 0.012
    way_out: float = 0.15
    precise: float = 0.012
    least_care: float = 0.25
    trimming: float = 0.12
    most_trim: float = 0.1

    memory_sizes: ClassVar[dict[str, int]] = {"grip": 3, "found": 3, "hand": 3, "trim": 3}
    memory_sizes |= {"held_up": 1, "jams": 1, "backing": 1}

    def watch_object(
        self, now: PlacedPiece, progress: Array, fresh: Array, size: float, memory: Memory
    ) -> tuple[Array, Array, Memory]:
        """[N, 1] flags of objects that were lost and that were knocked aside; and the memory."""
        xp = namespace(progress)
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
        self,
        now: PlacedPiece,
        progress: Array,
        here: Array,
        fresh: Array,
        size: float,
        memory: Memory,
    ) -> Memory:
        """Its "backing" is 1 while the hand backs out of a jam. `here` is where it should be."""
        xp = namespace(progress)
        zero = 0.0 * progress
        place = now.hand[:, :3]
        way = here[:, :3] - now.reference(xp.maximum(progress - _BEHIND, 0.0))[:, :3]
        way = way / (length(way) + 1e-12)
        lag = xp.sum(way * (here[:, :3] - place), axis=1, keepdims=True)
        gone = xp.sum(way * (place - memory["hand"]), axis=1, keepdims=True)
        is_stuck = xp.logical_and(lag > self.jam * size, gone < 0.03 * lag)
        is_in = now.at("blend", progress) < 0.01
        tries = xp.where(fresh, zero, memory["jams"])
        counts = xp.logical_and(is_stuck, xp.logical_and(is_in, tries < self.most_jams))
        held_up = xp.where(counts, memory["held_up"] + now.of("may_jam"), zero)
        jams = xp.astype(held_up > self.jam_steps, lag.dtype)
        is_out = -gone > self.way_out * size
        is_out = xp.logical_or(is_out, xp.logical_or(fresh, progress <= 0))
        backing = xp.where(is_out, zero, memory["backing"])
        return {
            "hand": xp.where(backing > 0, memory["hand"], place),
            "held_up": held_up * (1 - jams) * (1 - backing),
            "jams": tries + jams,
            "backing": xp.maximum(backing, jams),
        }

    def keep_to_path(
        self, now: PlacedPiece, here: Array, ahead: Array, size: float, memory: Memory
    ) -> tuple[Array, Array]:
        """For a path on which the hand may jam; `here` and `ahead` are [N, 12] poses on it.

        Returns the [N, 1] share of its speed to go at, and the [N, 3] "trim" for its target: the
        integral of its miss across the path, which makes up for an arm that sags or is biased.
        """
        xp = namespace(here)
        way = ahead[:, :3] - here[:, :3]
        way = way / (length(way) + 1e-12)
        miss = here[:, :3] - now.hand[:, :3]
        across = miss - way * xp.sum(miss * way, axis=1, keepdims=True)
        allowed = self.precise * size / (1 + memory["jams"])
        share = allowed / xp.maximum(length(across), allowed)
        least = xp.maximum(self.least_care / (1 + memory["jams"]), memory["backing"])
        is_free = xp.astype(memory["held_up"] + memory["backing"] < 1, here.dtype)
        trim = memory["trim"] + self.trimming * is_free * no_longer_than(across, self.jam * size)
        return xp.maximum(share * share, least), no_longer_than(trim, self.most_trim * size)

    def aside(self, memory: Memory, size: float) -> Array:
        """The [N, 3] shift of this try's aim, which spirals outwards in the level plane."""
        tries = clip(memory["jams"] - 1, 0.0, self.most_jams)
        angle = _GOLDEN_ANGLE * tries
        xp = namespace(tries)
        return self.search * size * xp.sqrt(tries) * join(cos(angle), xp.sin(angle), 0.0 * tries)


def _beyond(distance: Array, limit: Array) -> Array:
    """A limit of 0 is none."""
    return namespace(distance).logical_and(limit > 0, distance > limit)
