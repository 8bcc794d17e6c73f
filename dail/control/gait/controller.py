"""A tracker for a whole body. It sees everything relative to its heading, so one gait serves
every direction and every place.
"""

from dataclasses import dataclass

import numpy as np

from dail.controllers.interface import Memory
from dail.controllers.network import Network
from dail.core.arrays import Affine, Array, join, length
from dail.geometry.rotations import rotate, to_matrix

_CLOSING = 0.4  # the share of the way to its reference that a walker is asked to go in a step
_AVERSION = 3.5  # one margin from an edge, the mean of the places nearby is 1 / 3.5 margins away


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
        pose, up = self.pose(state), to_matrix(self.rotation(state), self.format)[:, 6:]
        heading = pose[:, 2:]
        turn = seen_from(before[:, 2:], heading)[:, 1:]
        vectors = [seen_from(heading, each(state)) for each in self.vectors]
        return join(up, *vectors, turn, seen_from(heading, pose[:, :2] - before[:, :2]))


@dataclass(frozen=True)
class Gait:
    """From a velocity to an action. `columns` end with the real velocity, unless a `base` has it.

    With a base, a velocity is a [N, 2] step in the robot's own frame.
    """

    network: Network
    columns: Affine
    base: Base | None = None

    def memory(self, count: int) -> Memory:
        """Whether the episode has started, the last action, and the last pose of a base."""
        sizes = {"started": 1, "actions": len(self.network.output_mean)}
        sizes |= {"pose": 4} if self.base else {}
        return {name: np.zeros((count, size), np.float32) for name, size in sizes.items()}

    def move(self, state: Array, velocity: Array, memory: Memory) -> tuple[Array, Memory]:
        """[N, action_dim] actions in [-1, 1], and the next memory."""
        xp, seen, own = state.__array_namespace__(), self.columns(state), {}
        if self.base:
            own["pose"] = pose = self.base.pose(state)
            before = xp.where(memory["started"] > 0, memory["pose"], pose)
            seen = join(seen, self.base.view(state, before))
            velocity = seen_from(pose[:, 2:], velocity)
        action = xp.tanh(self.network(join(seen, memory["actions"], velocity)))
        return action, own | {"started": xp.ones_like(memory["started"]), "actions": action}


@dataclass(frozen=True)
class Walker:
    """A gait as a `Tracker`, whose effector is the body's `position` in the expert's frame.

    `stride` is its fastest safe step there, and `to_own` turns a step into the robot's own frame.
    """

    gait: Gait
    position: Affine
    to_own: np.ndarray
    stride: float
    rotation: None = None
    symmetric: bool = False

    @property
    def effector_dim(self) -> int:
        """The number of coordinates in a position."""
        return self.position.size

    def memory(self, count: int) -> Memory:
        """The gait's."""
        return self.gait.memory(count)

    def effector(self, state: Array) -> Array:
        """[N, effector_dim] positions."""
        return self.position(state)

    def walk(self, state: Array, step: Array, memory: Memory) -> tuple[Array, Memory]:
        """Make this [N, effector_dim] `step` over the ground, or a stride of it."""
        xp = state.__array_namespace__()
        step = step * (self.stride / xp.maximum(length(step[:, :2]), self.stride))
        return self.gait.move(state, step @ self.to_own, memory)

    def follow(
        self, state: Array, reference: Array, step: Array, memory: Memory
    ) -> tuple[Array, Memory]:
        """As `Tracker.follow`. Legs cannot make up for a lag in one step."""
        return self.walk(state, step + _CLOSING * (reference - step - self.position(state)), memory)


@dataclass(frozen=True)
class Room:
    """Where the expert's body can be: [count, 2] evenly spaced `places`, in the expert's frame.

    A point grazes corners that legs trip over, so a walker keeps about `margin` from the edges.
    """

    places: np.ndarray
    margin: float

    def inwards(self, position: Array) -> Array:
        """[N, 2]: away from the edge, 1 long at about `margin` from it, and 0 in the open."""
        xp = position.__array_namespace__()
        ways = (self.places[None, :, :] - position[:, None, :2]) / self.margin
        weights = xp.exp(-0.5 * xp.sum(ways * ways, axis=2, keepdims=True))
        return _AVERSION * xp.sum(weights * ways, axis=1) / (xp.sum(weights, axis=1) + 1e-9)
