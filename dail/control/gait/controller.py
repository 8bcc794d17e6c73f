"""A controller for a whole body. It sees everything relative to its heading, so one gait serves
every direction and every place.
"""

from dataclasses import dataclass

import numpy as np

from dail.control.reference import EFFECTOR, Reference, Target
from dail.controllers.interface import Memory, zeros
from dail.controllers.network import Network
from dail.core.arrays import Affine, Array, join, length, namespace
from dail.geometry.rotations import rotate, to_matrix


def seen_from(heading: Array, vectors: Array) -> Array:
    """[N, 2] `vectors` along and across a [N, 2] `heading`, which is a cosine and a sine."""
    cos, sin, x, y = heading[:, :1], heading[:, 1:], vectors[:, :1], vectors[:, 1:]
    return join(cos * x + sin * y, cos * y - sin * x)


@dataclass(frozen=True)
class Base:
    """A body that moves over the ground. All of it is in the robot's own frame and units.

    `rotation` reads its columns in `format`, and `forward`, [1, 3], is a level axis of the body.
    `place` reads its [N, 2] position, and each of `vectors` a level vector in the world's axes.
    """

    rotation: Affine
    format: str
    forward: np.ndarray
    place: Affine
    vectors: tuple[Affine, ...] = ()

    def pose(self, state: Array) -> Array:
        """[N, 4]: the place, and the heading."""
        ahead = rotate(to_matrix(self.rotation(state), self.format), self.forward)[:, :2]
        return join(self.place(state), ahead / (length(ahead) + 1e-9))

    def view(self, state: Array, before: Array) -> Array:
        """Which way is up for the body (3), the `vectors`, and its turn (1) and step (2) since the
        pose `before`.
        """
        pose = self.pose(state)
        up = to_matrix(self.rotation(state), self.format)[:, 6:]
        heading = pose[:, 2:]
        turn = seen_from(before[:, 2:], heading)[:, 1:]
        vectors = [seen_from(heading, each(state)) for each in self.vectors]
        return join(up, *vectors, turn, seen_from(heading, pose[:, :2] - before[:, :2]))


@dataclass(frozen=True)
class Gait:
    """A `BodyController` that reads only its target's step, as a velocity.

    `columns` end with the real velocity, unless a `base` has it. With a base, a
    velocity is a [N, 2] step in the robot's own frame.
    """

    network: Network
    columns: Affine
    base: Base | None = None

    def memory(self, count: int) -> Memory:
        """Whether the episode has started, the last action, and the last pose of a base."""
        sizes = {"started": 1, "actions": len(self.network.output_mean)}
        sizes |= {"pose": 4} if self.base else {}
        return zeros(count, sizes)

    def feasible(self, reference: Reference, state: Array) -> Array:
        """All of it: a gait is only asked for the velocities that it has practised."""
        return namespace(state).ones_like(state[:, :1])

    def anticipate(self, state: Array, memory: Memory) -> Array:
        """The state as it is."""
        return state

    def follow(self, reference: Reference, state: Array, memory: Memory) -> tuple[Array, Memory]:
        xp = namespace(state)
        velocity = reference[EFFECTOR].step
        seen = self.columns(state)
        own = {}
        if self.base:
            own["pose"] = pose = self.base.pose(state)
            before = xp.where(memory["started"] > 0, memory["pose"], pose)
            seen = join(seen, self.base.view(state, before))
            velocity = seen_from(pose[:, 2:], velocity)
        action = xp.tanh(self.network(join(seen, memory["actions"], velocity)))
        return action, own | {"started": xp.ones_like(memory["started"]), "actions": action}


@dataclass(frozen=True)
class Walker:
    """A `BodyController` whose effector is the whole body, which a `gait` moves over the ground.

    Attributes:
        position: Reads the body's position in the expert's frame.
        to_own: [position_dim, 2], from a step there to one in the robot's own frame.
        stride: Its fastest safe step, in the expert's unit of length.
        catching_up: The share of its lag to make up in a step. Legs cannot do it all at once.
    """

    gait: Gait
    position: Affine
    to_own: np.ndarray
    stride: float
    catching_up: float = 0.4

    def memory(self, count: int) -> Memory:
        """The gait's."""
        return self.gait.memory(count)

    @property
    def effectors(self) -> tuple["Walker"]:
        """Its body."""
        return (self,)

    def effector(self, state: Array) -> Array:
        """[N, position_dim] positions."""
        return self.position(state)

    def anticipate(self, state: Array, memory: Memory) -> Array:
        """The state as it is."""
        return state

    def feasible(self, reference: Reference, state: Array) -> Array:
        return self._within_stride(reference[EFFECTOR].step)

    def follow(self, reference: Reference, state: Array, memory: Memory) -> tuple[Array, Memory]:
        target = reference[EFFECTOR]
        step = target.step
        if target.position is not None:
            step = step + self.catching_up * (target.position - step - self.position(state))
        velocity = step * self._within_stride(step) @ self.to_own
        return self.gait.follow({EFFECTOR: Target(None, velocity)}, state, memory)

    def _within_stride(self, step: Array) -> Array:
        return self.stride / namespace(step).maximum(length(step[:, :2]), self.stride)


@dataclass(frozen=True)
class Room:
    """Where the expert's body can be: [count, 2] evenly spaced `places`, in the expert's frame.

    A point grazes corners that legs trip over, so a walker keeps about `margin` from the edges.
    """

    places: np.ndarray
    margin: float
    aversion: float = 3.5  # a margin from an edge, the places nearby are 1 / 3.5 margins away

    def inwards(self, position: Array) -> Array:
        """[N, 2]: away from the edge, 1 long at about `margin` from it, and 0 in the open."""
        xp = namespace(position)
        ways = (self.places[None, :, :] - position[:, None, :2]) / self.margin
        weights = xp.exp(-0.5 * xp.sum(ways * ways, axis=2, keepdims=True))
        return self.aversion * xp.sum(weights * ways, axis=1) / (xp.sum(weights, axis=1) + 1e-9)
