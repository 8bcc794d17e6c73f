"""Freeing a real effector that has landed on an object. The virtual expert feels nothing."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from dail.control.gripper.model import STUCK
from dail.control.reference import Target
from dail.core.arrays import Array, clip, join, length, namespace, ramp
from dail.references.shadow.hand import Hand


class Nearest(NamedTuple):
    """The [N, position_dim] way `towards` the nearest object, and the [N, 1] `room` left."""

    towards: Array
    room: Array


def nearest_object(place: Array, objects: Sequence[Array], contact: float) -> Nearest:
    """From [N, position_dim] places, among as large `objects`, which touch at `contact`."""
    xp = namespace(place)
    nearest, *others = (each - place for each in objects)
    for other in others:
        nearest = xp.where(length(other) < length(nearest), other, nearest)
    return Nearest(nearest, xp.maximum(length(nearest) - contact, 0.0))


@dataclass(frozen=True)
class Recovery:
    """Changes to a target in space. Each pair is the slope and threshold of a `ramp`.

    Attributes:
        held_up: Of strides above the reference. Less than 0.15 is a plain tracking error.
        above: Of the height over the object, in contact distances. Under 0.3 it is beside it.
        over: The same for an open gripper, in its widest opening.
        far: Of the distance from the object, in the widest opening.
        open: Of the expert's opening, in the widest opening.
        sideways: Strides by which to slide off, briskly.
        downwards: Strides by which to keep touching.
    """

    held_up: tuple[float, float] = (4, 0.6)
    above: tuple[float, float] = (5, 1.5)
    over: tuple[float, float] = (5, 1.25)
    far: tuple[float, float] = (5, 4)
    open: tuple[float, float] = (5, 1)
    sideways: float = 1.5
    downwards: float = 0.2

    def step_off(
        self,
        target: Target,
        real: Array,
        meant: Array,
        near: Nearest,
        contact: float,
        stride: float,
    ) -> Target:
        """Lead an effector that has landed on top of an object outwards, until it drops beside it.

        An expert that comes down millimetres behind an object leaves no room for a tracking error,
        and the virtual one would go on pushing from inside it. An open gripper is left alone: it
        means to come down around the object.

        Args:
            real: The learner's [N, 3] position, and then any opening.
            meant: The [N, 3] position of the virtual expert.
            near: As seen from the real position.
        """
        xp = namespace(real)
        contact += 1e-9
        landed = self._held_up(real, meant, stride) * ramp(
            -near.towards[:, 2:] / contact, *self.above
        )
        landed = landed * clip(1 - near.room / stride, 0.0, 1.0)
        if real.shape[1] > 3:
            landed = landed * clip(1 - 2 * real[:, 3:] / contact, 0.0, 1.0)
        outwards = -near.towards[:, :2] / xp.maximum(length(near.towards[:, :2]), 1e-6)
        return self._towards(target, real, self.sideways * stride * outwards, landed, stride)

    def straddle(
        self, target: Target, real: Array, meant: Array, near: Nearest, hand: Hand, stride: float
    ) -> Target:
        """Open a gripper that has a finger on top of an object, and centre it, until it drops.

        The arguments are those of `step_off`, and `meant` ends with the virtual opening.
        """
        widest = max(hand.widest, STUCK)
        landed = self._held_up(real, meant, stride) * ramp(
            -near.towards[:, 2:] / widest, *self.over
        )
        landed = landed * (1 - ramp(length(near.towards) / widest, *self.far))
        landed = landed * ramp(meant[:, 3:] / widest, *self.open)
        return replace(
            self._towards(target, real, near.towards[:, :2], landed, stride),
            opening=target.opening + landed * (hand.fully_open - target.opening),
            opening_step=(1 - landed) * target.opening_step,
        )

    def _held_up(self, real: Array, meant: Array, stride: float) -> Array:
        return ramp((real[:, 2:3] - meant[:, 2:3]) / stride, *self.held_up)

    def _towards(
        self, target: Target, real: Array, shift: Array, share: Array, stride: float
    ) -> Target:
        """`target`, drawn by a `share` to the place a level `shift` from the real one, and down."""
        place = join(real[:, :2] + shift, real[:, 2:3] - self.downwards * stride)
        position = target.position + share * (place - target.position)
        return replace(target, position=position, step=(1 - share) * target.step)
