"""A simulated webcam: MuJoCo's rendering, through a lens with distortion and a noisy sensor."""

import atexit
import copy
import importlib
import os
import sys
from collections.abc import Callable
from functools import cached_property
from typing import Any

import mujoco
import numpy as np

from dail.core.errors import InputError
from dail.perception.camera import Camera
from dail.perception.opencv import cv

WIDTH, HEIGHT = 640, 480
_MARGIN = 1.15  # the rendering is this much wider, for what the lens bends into view
_NOISE = 3.0  # of 255
_DEPTH_NOISE = 0.002  # metres
_FACETS = 30  # along a mesh; software rendering is slow with all of a CAD model's triangles


class Later:
    """An image that is made only if someone looks at it."""

    def __init__(self, make: Callable[[], np.ndarray]) -> None:
        self._make = make

    @cached_property
    def _image(self) -> np.ndarray:
        return self._make()

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.array(self._image, dtype, copy=copy)


class Studio:
    """Draws a copy of a `model`, whose lights and colours may be changed."""

    def __init__(self, model: mujoco.MjModel) -> None:
        self.model = model = copy.copy(model)
        self.data = mujoco.MjData(model)
        self.size = round(WIDTH * _MARGIN), round(HEIGHT * _MARGIN)
        for mesh in range(model.nmesh):
            _simplify(model, mesh)
        model.vis.quality.offsamples = 0
        model.vis.quality.shadowsize = 1024
        model.vis.global_.offwidth, model.vis.global_.offheight = self.size
        model.stat.extent = 2.0
        self._options = mujoco.MjvOption()
        self._options.sitegroup = 0
        self._scene = mujoco.MjvScene(model, 1000)

    @cached_property
    def _contexts(self) -> tuple[Any, Any]:
        is_headless = sys.platform == "linux" and not os.environ.get("DISPLAY")
        is_headless &= os.environ.get("MUJOCO_GL") != "osmesa"
        try:
            backend = importlib.import_module("mujoco.egl") if is_headless else mujoco
            opengl = backend.GLContext(*self.size)
            opengl.make_current()
            context = mujoco.MjrContext(self.model, mujoco.mjtFontScale.mjFONTSCALE_50.value)
        except Exception as error:  # each backend has its own
            raise InputError(
                f"a simulated camera needs OpenGL ({error}); without a screen, install EGL (on "
                "Debian: libegl1)"
            ) from error
        atexit.register(opengl.free)  # while its module is still whole
        mujoco.mjr_setBuffer(mujoco.mjtFramebuffer.mjFB_OFFSCREEN.value, context)
        return opengl, context

    def draw(self, camera: Camera, with_depth: bool) -> tuple[np.ndarray, np.ndarray | None]:
        """`data` as it is, with no distortion: colour, and any depth in metres. Upside down."""
        opengl, context = self._contexts
        opengl.make_current()
        model, scene = self.model, self._scene
        mujoco.mj_kinematics(model, self.data)
        mujoco.mj_camlight(model, self.data)
        own = mujoco.MjvCamera()
        own.lookat = camera.position + camera.rotation[2]
        own.distance = 1
        own.azimuth = np.degrees(np.arctan2(*camera.rotation[2, 1::-1]))
        own.elevation = np.degrees(np.arcsin(camera.rotation[2, 2]))
        model.vis.global_.fovy = np.degrees(2 * np.arctan(self.size[1] / 2 / camera.focal))
        mujoco.mjv_updateScene(model, self.data, self._options, None, own, 7, scene)
        for eye in scene.camera:
            eye.up = -camera.rotation[1]
        scene.flags[mujoco.mjtRndFlag.mjRND_REFLECTION.value] = 0
        colour = np.empty((*self.size[::-1], 3), np.uint8)
        depth = np.empty(self.size[::-1], np.float32) if with_depth else None
        mujoco.mjr_render(mujoco.MjrRect(0, 0, *self.size), scene, context)
        mujoco.mjr_readPixels(colour, depth, mujoco.MjrRect(0, 0, *self.size), context)
        near, far = model.stat.extent * np.array([model.vis.map.znear, model.vis.map.zfar], "f")
        return colour, None if depth is None else near / (1 - depth * (1 - near / far))


class Webcam:
    """A true `camera` in a `studio`, which may be moved.

    Attributes:
        gain: [3], of the red, the green and the blue; zeros cover the lens.
    """

    def __init__(
        self, studio: Studio, camera: Camera, has_depth: bool, rng: np.random.Generator
    ) -> None:
        self.camera = camera
        self.has_depth = has_depth
        self.gain = np.ones(3)
        self._studio = studio
        self._rng = rng
        self._noise = rng.standard_normal((2 * HEIGHT, WIDTH, 3), np.float32)
        self._grain = (_NOISE * self._noise).round().astype(np.int16)
        pixels = np.stack(np.meshgrid(range(WIDTH), range(HEIGHT)), axis=2).reshape(-1, 2)
        flat = camera.rays(pixels) @ camera.rotation[:2].T * [1, -1]
        places = camera.focal * flat + (np.array(studio.size) - 1) / 2
        self._lens = places.reshape(HEIGHT, WIDTH, 2).astype(np.float32)
        self._drawn: tuple[Any, ...] = None, np.inf, None, None

    def colour(self, qpos: np.ndarray, scene: int) -> np.ndarray:
        """[HEIGHT, WIDTH, 3] bytes, of the model at `qpos` in the `scene` with this number."""
        lit = cv.transform(self._draw(qpos, scene)[0], np.diag(self.gain))
        return cv.add(lit, self._grain[self._rng.integers(HEIGHT) :][:HEIGHT], dtype=cv.CV_8U)

    def depth(self, qpos: np.ndarray, scene: int) -> np.ndarray:
        """[HEIGHT, WIDTH] metres."""
        noise = self._noise[self._rng.integers(HEIGHT) :][:HEIGHT, :, 0]
        return self._draw(qpos, scene)[1] + _DEPTH_NOISE * noise

    def _draw(self, qpos: np.ndarray, scene: int) -> tuple[Any, ...]:
        """What has moved by far less than a pixel is not drawn again."""
        key = scene, self.camera.rotation.tobytes(), self.camera.position.tobytes()
        if key != self._drawn[0] or np.abs(qpos - self._drawn[1]).max() > 3e-4:
            self._studio.data.qpos = qpos
            colour, depth = self._studio.draw(self.camera, self.has_depth)
            colour = cv.remap(colour, self._lens, None, cv.INTER_LINEAR, None, cv.BORDER_REPLICATE)
            if depth is not None:
                depth = cv.remap(depth, self._lens, None, cv.INTER_NEAREST)
            self._drawn = key, qpos, cv.GaussianBlur(colour, (3, 3), 0.6), depth
        return self._drawn[2:]


def placed_at_random(
    target: np.ndarray, radius: float, heading: float, rng: np.random.Generator
) -> Camera:
    """A camera that sees all within `radius` metres of a [3] `target`, as a person might set it up.

    It stands 25 to 60 degrees above the table, and up to 100 degrees round from the `heading`.
    """
    azimuth = heading + np.radians(rng.uniform(-100, 100))
    elevation = np.radians(rng.uniform(25, 60))
    focal = WIDTH * rng.uniform(0.75, 1.15)
    away = np.array([np.cos(azimuth), np.sin(azimuth), np.tan(elevation)]) * np.cos(elevation)
    right = np.cross(-away, [0, 0, 1]) / np.cos(elevation)
    askew = cv.Rodrigues(rng.normal(size=3) * [0.02, 0.04, 0.06])[0]
    return Camera(
        askew @ np.array([right, np.cross(-away, right), -away]),
        target + away * radius * rng.uniform(1.0, 1.25) * np.hypot(1, 2 * focal / HEIGHT),
        focal,
        np.array([WIDTH, HEIGHT]) / 2 + rng.normal(0, 6, 2),
        rng.uniform(-0.2, 0.05),
    )


def _simplify(model: mujoco.MjModel, mesh: int) -> None:
    """Vertex clustering: of all vertices in a cell, the mesh keeps one."""
    vertices = model.mesh_vert[model.mesh_vertadr[mesh] :][: model.mesh_vertnum[mesh]]
    own = slice(model.mesh_faceadr[mesh], model.mesh_faceadr[mesh] + model.mesh_facenum[mesh])
    cells = np.round(vertices / max(np.ptp(vertices, axis=0).max() / _FACETS, 0.002))
    _, first, inverse = np.unique(cells, axis=0, return_index=True, return_inverse=True)
    faces = first[inverse.ravel()][model.mesh_face[own]]
    kept = np.flatnonzero((faces != np.roll(faces, 1, axis=1)).all(axis=1))
    model.mesh_face[own][: len(kept)] = faces[kept]
    model.mesh_facenormal[own][: len(kept)] = model.mesh_facenormal[own][kept]
    model.mesh_facenum[mesh] = len(kept)
