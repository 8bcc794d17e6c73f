"""A pinhole camera with one term of radial distortion."""

from dataclasses import dataclass

import numpy as np

_NEAREST = 0.02  # metres
_WIDEST = 1.0  # squared tangent from the axis; beyond it a barrel distortion would fold back


@dataclass(frozen=True)
class Camera:
    """Its axes are OpenCV's: x to the right, y down, z ahead.

    Attributes:
        rotation: [3, 3], from the robot's axes to its own.
        position: [3], in metres in the robot's frame.
        focal: In pixels.
        centre: [2], the pixel on its axis.
        distortion: OpenCV's k1.
    """

    rotation: np.ndarray
    position: np.ndarray
    focal: float
    centre: np.ndarray
    distortion: float

    def depths(self, points: np.ndarray) -> np.ndarray:
        """How far ahead [..., 3] points are, in metres."""
        return np.maximum((points - self.position) @ self.rotation[2], _NEAREST)

    def project(self, points: np.ndarray) -> np.ndarray:
        """The [..., 2] pixels of [..., 3] points."""
        own = (points.reshape(-1, 3) - self.position) @ self.rotation.T
        flat = own[:, :2] / np.maximum(own[:, 2:], _NEAREST)
        return (self.centre + self.focal * flat * self._bend(flat)).reshape(*points.shape[:-1], 2)

    def rays(self, pixels: np.ndarray) -> np.ndarray:
        """[N, 3] directions through [N, 2] pixels, each one metre deep."""
        flat = bent = (pixels - self.centre) / self.focal
        for _ in range(6):
            flat = bent / self._bend(flat)
        return np.c_[flat, np.ones(len(flat))] @ self.rotation

    def at_height(self, pixels: np.ndarray, height: float) -> np.ndarray:
        """The [N, 3] points of a level plane that [N, 2] pixels show. Far off, if they miss it."""
        rays = self.rays(pixels)
        return self.position + rays * (height - self.position[2]) / np.minimum(rays[:, 2:], -1e-3)

    def _bend(self, flat: np.ndarray) -> np.ndarray:
        return 1 + self.distortion * np.minimum(flat[:, :1] ** 2 + flat[:, 1:] ** 2, _WIDEST)
