"""A simulated bench as a lab has one: webcams that nobody calibrated, clutter, changing light."""

import colorsys
from collections.abc import Sequence
from functools import partial
from typing import Any

import mujoco
import numpy as np

from dail.core.errors import unknown
from dail.envs.builtin.mjcf_arm import MjcfArmEnv
from dail.envs.builtin.mjcf_table import CUBE
from dail.envs.table import Table, put
from dail.envs.webcam import HEIGHT, WIDTH, Later, Studio, Webcam, placed_at_random
from dail.perception.opencv import cv

_SHAPES = {
    "box": mujoco.mjtGeom.mjGEOM_BOX,
    "cylinder": mujoco.mjtGeom.mjGEOM_CYLINDER,
    "ball": mujoco.mjtGeom.mjGEOM_SPHERE,
}
_TASKS = ("pick", "push", "stack")
_BASE = "base_block"
_CLUTTER = 4
_OTHER_HUE = 0.09  # of the colour circle, from that of any object
_MARKER = 0.8  # of the cube's side


class Bench(Table):
    """With `cameras`, it reports their images and no object.

    The clutter does not collide, so that a seed gives the same physics with and without cameras.

    Args:
        cameras: Their names. With `depth`, each has a key NAME_depth too.
        view: The seed of their poses and lenses.
        task: "push" keeps the goal on the table. "stack" has a larger "base" block and no goal.
        shape: Of the cube, which keeps its name.
        colours: Red, green and blue from 0 to 1: of the cube, and of any base.
        marker: The number of a 4 by 4 ArUco marker on top of the cube.

    Attributes:
        marker_size: In metres.
    """

    def __init__(
        self,
        env: MjcfArmEnv,
        rng: np.random.Generator,
        cameras: Sequence[str] = ("front",),
        depth: bool = False,
        view: int = 0,
        task: str = "pick",
        shape: str = "box",
        colours: Sequence[Sequence[float]] = ((0.8, 0.1, 0.1), (0.1, 0.6, 0.2)),
        marker: int | None = None,
    ) -> None:
        super().__init__(env, rng)
        for name, value, valid in (("task", task, _TASKS), ("shape", shape, _SHAPES)):
            if value not in valid:
                raise unknown(name, value, valid)
        self._names, self._has_depth, self._task, self._shape = cameras, depth, task, shape
        self._bodies = {"cube": CUBE} | ({"base": _BASE} if task == "stack" else {})
        self._colours, self._marker = colours[: len(self._bodies)], marker
        self._looks = np.random.default_rng([view, 1])
        self._half = env.half_cube * (0.8 if task == "stack" else 1)
        self.marker_size = 2 * _MARKER * self._half
        self.webcams: dict[str, Webcam] = {}
        self.scene = 0
        images = dict.fromkeys(cameras, (HEIGHT, WIDTH, 3))
        self.features = {} if task == "stack" else {"goal": (3,)}
        self.features |= images | {f"{name}_depth": (HEIGHT, WIDTH) for name in cameras if depth}
        for name in () if cameras else self._bodies:
            self.features |= {name: (3,), f"{name}_matrix": (9,)}

    def furnish(self, spec: mujoco.MjSpec) -> None:
        """The objects' looks, the clutter, a table with edges, and a lamp."""
        world, size = spec.worldbody, self.env.size
        body = next(each for each in spec.bodies if each.name == CUBE)
        cube = body.geoms[0]
        cube.type, cube.rgba = _SHAPES[self._shape], [*self._colours[0], 1]
        cube.size = [self._half] * 3
        if self._marker is not None:
            self._print_marker(body, self._marker)
        if self._task == "stack":
            cube.mass /= 10
            base = world.add_body(name=_BASE, pos=[2, 2, 1])
            base.add_freejoint()
            half = [self.env.half_cube] * 3
            base.add_geom(
                type=_SHAPES["box"], size=half, mass=2 * cube.mass, rgba=[*self._colours[1], 1]
            )
        seen_only = {"contype": 0, "conaffinity": 0, "mass": 0}
        for index in range(_CLUTTER):
            kind = list(_SHAPES.values())[index % len(_SHAPES)]
            world.add_geom(name=f"clutter{index}", type=kind, size=[0.02] * 3, **seen_only)
        for plane in (each for each in world.geoms if each.type == mujoco.mjtGeom.mjGEOM_PLANE):
            plane.group = 3
        top = self.env.table_height
        for half, place, colour in (
            (
                [0.55 * size, 0.6 * size, 0.02],
                [*0.75 * self.env.centre, top - 0.02],
                [0.7, 0.62, 0.5],
            ),
            ([4, 4, 0.02], [0, 0, top - 0.7], [0.3, 0.3, 0.33]),
        ):
            world.add_geom(
                type=_SHAPES["box"], size=half, pos=place, rgba=[*colour, 1], **seen_only
            )

    def arrange(self, model: mujoco.MjModel, data: mujoco.MjData) -> None:
        """Draw the objects' places, the goal, the clutter and the light."""
        super().arrange(model, data)
        self._owners = model.geom_bodyid
        half, floor = self.env.half_cube, self.env.table_height
        cube = np.append(data.joint(model.body(CUBE).jntadr[0]).qpos[:2], floor + self._half)
        if self._task != "pick":
            self.goal[2] = floor + half
        if self._task == "stack":
            while True:
                cube[:2], self.goal[:2] = (
                    self.env.centre + self.rng.uniform(-1, 1, (2, 2)) * 3.2 * half
                )
                if np.linalg.norm(cube - self.goal) > 4 * half:
                    break
            put(model, data, _BASE, self.goal, self.rng.uniform(0, np.pi))
        put(model, data, CUBE, cube, self.rng.uniform(0, np.pi) if self._task == "stack" else 0)
        if self._names:
            self._dress(self._studio(model).model, [cube[:2], self.goal[:2]])

    def report(self, data: mujoco.MjData) -> dict[str, Any]:
        """The `features`, and whether the task is done."""
        seen = super().report(data)
        for name, body in self._bodies.items():
            seen |= {
                name: data.body(body).xpos.copy(),
                f"{name}_matrix": data.body(body).xmat.copy(),
            }
        if self._task == "stack":
            way = seen["cube"] - seen["base"]
            is_on = abs(way[2] - self._half - self.env.half_cube) < 0.002
            own = data.body(CUBE).id
            pairs = self._owners[data.contact.geom]
            is_let_go = set(pairs[(pairs == own).any(axis=1)].flat) == {own, data.body(_BASE).id}
            seen["is_success"] = bool(is_on and is_let_go)
        for name, webcam in self.webcams.items():
            seen[name] = Later(partial(webcam.colour, data.qpos.copy(), self.scene))
            seen[f"{name}_depth"] = Later(partial(webcam.depth, data.qpos.copy(), self.scene))
        return {key: seen[key] for key in (*self.features, "is_success")}

    def picture(self, data: mujoco.MjData, name: str = "cube") -> np.ndarray:
        """A loose crop of the object `name`, as the first camera sees it now."""
        webcam = self.webcams[self._names[0]]
        place = data.body(self._bodies[name]).xpos
        half = 2.6 * self._half * webcam.camera.focal / webcam.camera.depths(place)
        middle = webcam.camera.project(place) + half * self._looks.uniform(-0.1, 0.1, 2)
        (left, top), (right, bottom) = np.maximum([middle - half, middle + half], 0).astype(int)
        return webcam.colour(data.qpos.copy(), self.scene)[top:bottom, left:right]

    def _studio(self, model: mujoco.MjModel) -> Studio:
        if not self.webcams:
            self.studio = Studio(model)
            env = self.env
            target = np.append(env.centre, env.table_height + 0.1 * env.size)
            for name in self._names:
                heading = np.arctan2(*env.centre[::-1])
                camera = placed_at_random(target, 0.3 * env.size, heading, self._looks)
                self.webcams[name] = Webcam(
                    self.studio, camera, self._has_depth, self._looks.spawn(1)[0]
                )
        return self.studio

    def _dress(self, model: mujoco.MjModel, taken: list[np.ndarray]) -> None:
        rng, env = self._looks, self.env
        self.scene += 1
        hues = np.array([colorsys.rgb_to_hsv(*each)[0] for each in self._colours])
        for index in range(_CLUTTER):
            geom = model.geom(f"clutter{index}")
            places = env.centre + env.size * rng.uniform(-0.27, 0.27, (200, 2))
            room = np.linalg.norm(places[:, None] - taken, axis=2).min(axis=1)
            taken.append(places[np.argmax(room > 5 * env.half_cube)])
            geom.size = env.half_cube * rng.uniform(0.7, 1.4, 3)
            geom.pos = [*taken[-1], env.table_height + geom.size[2 - index % 3]]
            others = rng.uniform(size=50)
            hue = others[
                np.argmax(np.abs((others[:, None] - hues + 0.5) % 1 - 0.5).min(axis=1) > _OTHER_HUE)
            ]
            geom.rgba = [*colorsys.hsv_to_rgb(hue, rng.uniform(0.3, 1), rng.uniform(0.4, 1)), 1]
        model.geom_sameframe = 0
        model.light_active = np.arange(model.nlight) == 0
        lamp = model.light(0)
        lamp.mode = 0
        lamp.pos = [*env.centre + env.size * rng.uniform(-0.9, 0.9, 2), 1.6 * env.size]
        lamp.dir = np.append(env.centre, env.table_height) - lamp.pos
        lamp.dir /= np.linalg.norm(lamp.dir)
        lamp.diffuse = rng.uniform(0.35, 0.75)
        model.vis.headlight.ambient = rng.uniform(0.15, 0.3)
        model.vis.headlight.diffuse = 0.25
        model.vis.headlight.specular = 0
        for webcam in self.webcams.values():
            webcam.gain = rng.uniform(0.8, 1.15) * rng.uniform(0.93, 1.07, 3)

    def _print_marker(self, body: Any, number: int) -> None:
        """Of thin tiles, with a white rim."""
        markers = cv.aruco.getPredefinedDictionary(cv.aruco.DICT_4X4_1000)
        cells = cv.aruco.generateImageMarker(markers, number, 6)
        tile = partial(body.add_geom, type=_SHAPES["box"], contype=0, conaffinity=0, mass=0)
        tile(size=[self._half, self._half, 1e-4], pos=[0, 0, self._half], rgba=[1, 1, 1, 1])
        step = self.marker_size / 6
        for row, column in np.argwhere(cells == 0):
            place = [step * (column - 2.5), step * (2.5 - row), self._half]
            tile(size=[step / 2, step / 2, 3e-4], pos=place, rgba=[0.03, 0.03, 0.03, 1])
