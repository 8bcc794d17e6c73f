"""Models of the expert that run beside the learner, with no environment."""

from dataclasses import dataclass

import numpy as np

from dail.controllers.interface import Controller
from dail.controllers.network import Network
from dail.core.arrays import Affine, Array, clip, join, namespace
from dail.geometry.rotations import nearest_rotation, turn_between


@dataclass(frozen=True)
class VirtualExpert:
    """Learned models of the expert's *body*: its observation and achieved goal.

    `model` maps (body, action) to the body's change, and `informed_model` does so knowing the
    objects' change. `rewrite` maps (body, objects) to the body with those objects written in.
    The effector touches an object at about `contact` from it. `rotation` reads the matrices of
    the hands whose rotation is transferred.
    """

    policy: Controller
    starts: np.ndarray
    low: np.ndarray
    high: np.ndarray
    effector: Affine
    contact: float
    model: Network
    informed_model: Network | None
    rewrite: Affine
    rotation: Affine | None = None
    least_share: float = 0.25  # dividing the objects' motion by less would magnify their noise

    def nearest_start(self, position: Array) -> Array:
        """For each of [N, position_dim] positions, the first body whose effector is nearest."""
        xp = namespace(position)
        places = self.effector(self.starts)[:, : position.shape[1]]
        gaps = position[:, None, :] - places[None, :, :]
        return xp.take(self.starts, xp.argmin(xp.sum(gaps * gaps, axis=2), axis=1), axis=0)

    def advance(self, body: Array, action: Array, share: Array, moved: Array) -> Array:
        """The body after `share` of a step in which the real objects `moved`."""
        xp = namespace(body)
        known = clip(body, self.low, self.high)
        if self.informed_model is None:
            change = self.model(join(known, action))
        else:
            change = self.informed_model(
                join(known, action, moved / xp.maximum(share, self.least_share))
            )
        return self.straightened(clip(body + share * change, self.low, self.high))

    def step(self, body: Array, action: Array) -> Array:
        """How the effector would move."""
        return self.model(join(clip(body, self.low, self.high), action)) @ self.effector.matrix

    def turns(self, body: Array, action: Array) -> list[tuple[Array, Array]]:
        """Each turning hand's [N, 9] rotation, and the [N, 3] turn that it would make."""
        if not self.rotation:
            return []
        after = body + self.model(join(clip(body, self.low, self.high), action))
        pairs = zip(*map(self._rotations, (body, after)), strict=True)
        return [(now, turn_between(now, then)) for now, then in pairs]

    def narrowed(self, body: Array, opening: Array, column: int) -> Array:
        """`body` with that `column` of its `effector` no more than this [N, 1] `opening`."""
        xp = namespace(body)
        way = self.effector.matrix[:, column]
        excess = xp.maximum(self.effector(body)[:, column : column + 1] - opening, 0.0)
        return body - excess * (way / (way @ way))

    def _rotations(self, body: Array) -> list[Array]:
        assert self.rotation
        matrices = self.rotation(body)
        return [
            nearest_rotation(matrices[:, at : at + 9]) for at in range(0, self.rotation.size, 9)
        ]

    def straightened(self, body: Array) -> Array:
        """`body` with a true rotation. A model's small errors would soon leave it none."""
        if self.rotation is None:
            return body
        xp = namespace(body)
        back = xp.permute_dims(self.rotation.matrix, (1, 0))
        return body + (join(*self._rotations(body)) - self.rotation(body)) @ back
