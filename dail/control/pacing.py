"""Slowing a reference down, so that the learner keeps up with it."""

from dataclasses import dataclass

from dail.control.arm import Effector
from dail.core.arrays import Array, clip, length, namespace


@dataclass(frozen=True)
class Pacing:
    """How far the learner may lag, and how fast the reference may move.

    Each is some strides, plus a share of the room to the nearest object. A learner that trails
    cuts corners, and hits what the expert goes round.

    Attributes:
        open_space: Strides of room where there is no object to be careful of.
        standstill_lag: In allowed lags. The reference slows down from one less than this.
        least_share: Without it, a target that cannot be reached would stall the expert for good.
    """

    lag_strides: Array = 0.4
    lag_per_room: float = 0.3
    speed_strides: Array = 0.6
    speed_per_room: float = 0.2
    open_space: float = 2.0
    standstill_lag: float = 1.5
    least_share: float = 0.1

    def share(self, lag: Array, step: Array, stride: float, room: Array | None = None) -> Array:
        """The [N, 1] share of the expert's `step` to take now. All lengths are in its unit.

        Args:
            lag: [N, 1], the learner's distance from the reference.
            step: [N, position_dim].
            stride: The learner's fast step.
            room: [N, 1], the effector's distance from touching an object; open space if None.
        """
        xp = namespace(lag)
        room = self.open_space * stride if room is None else room
        allowed_lag = self.lag_strides * stride + self.lag_per_room * room
        patience = clip(self.standstill_lag - lag / allowed_lag, self.least_share, 1.0)
        limit = self.speed_strides * stride + self.speed_per_room * room
        return patience * limit / xp.maximum(length(step), limit)

    def turning_share(self, arm: Effector, state: Array, rotation: Array, turn: Array) -> Array:
        """The same for the expert's [N, 3] `turn`, from the [N, 9] `rotation` that it has now."""
        lag = length(arm.turn_to(state, rotation))
        return self.share(lag, turn, arm.turn_stride or 1.0)
