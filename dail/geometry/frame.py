"""How the learner's world lies in the expert's."""

from typing import Annotated

import numpy as np
from pydantic import Field

from dail.core.arrays import Affine
from dail.core.settings import Group, Positive


class Frame(Group):
    """p_expert = scale * R(yaw) * p_learner + offset. The yaw is about the third axis."""

    yaw_degrees: float = 0.0
    offset: Annotated[tuple[float, ...], Field(max_length=3)] = ()
    scale: Positive = 1.0

    def line(self) -> str:
        """The line that declares this frame in a scenario file."""
        return (
            f"frame = {{ yaw_degrees = {self.yaw_degrees:g}, offset = {list(self.offset)}, "
            f"scale = {self.scale:g} }}"
        )

    def affine(self, size: int) -> Affine:
        """The map from the learner's [N, size] positions to the expert's. 3n are n points."""
        if size > 3 and not size % 3:
            one = self.affine(3)
            return Affine(
                np.kron(np.eye(size // 3, dtype="f"), one.matrix), np.tile(one.offset, size // 3)
            )
        yaw = np.radians(self.yaw_degrees)
        matrix = np.eye(size)
        offset = np.zeros(size)
        if size > 1:
            matrix[:2, :2] = [[np.cos(yaw), np.sin(yaw)], [-np.sin(yaw), np.cos(yaw)]]
        offset[: len(self.offset)] = self.offset[:size]
        return Affine((self.scale * matrix).astype(np.float32), offset.astype(np.float32))


def is_spatial(size: int) -> bool:
    """Whether so many columns can be a position, or several in space."""
    return size <= 3 or not size % 3
