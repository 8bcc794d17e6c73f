"""The links of an arm: drawn from a seed, or read from robosuite's installed models."""

from dataclasses import dataclass, replace
from importlib.util import find_spec
from pathlib import Path

import mujoco
import numpy as np
from scipy.optimize import least_squares
from scipy.spatial.transform import Rotation

Y, Z = np.eye(3)[1:]
HAND = 0.12  # metres from the flange to Meta-World's `hand`
DOWN = Rotation.from_rotvec(np.pi * Y)  # the flange's rotation in Meta-World
_START = np.array([0, 0.6, 0.2])  # where most of its tasks put the hand
# Each one's joints near a pose with the hand down, and how far its base stands from the table.
REAL = {
    "ur5e": ((0, -1.7, 2.0, -1.9, -1.57, 0), 0.1),
    "iiwa": ((0, 0.5, 0, -1.7, 0, 0.9, 0), 0.0),
    "kinova3": ((0, 0.5, 0, 1.7, 0, 0.9, 0), 0.15),
    "jaco": ((3.2, 3.7, 0, 1.4, 0, 3.9, 3.1), 0.15),
}


@dataclass(frozen=True)
class Link:
    """A hinge about `axis`, at `place` and `rotation` in the link before. Metres and radians."""

    place: np.ndarray
    rotation: Rotation
    axis: np.ndarray
    range: tuple[float, float]
    mass: float


@dataclass(frozen=True)
class Body:
    """An arm at `base`, facing the table. With its joints at `home`, the hand points down."""

    base: np.ndarray
    links: tuple[Link, ...]
    flange: tuple[np.ndarray, Rotation]
    home: np.ndarray
    facing = Rotation.from_rotvec(np.pi / 2 * Z)

    def hand(self, joints: np.ndarray) -> tuple[np.ndarray, Rotation]:
        """The hand's place, and the flange's rotation."""
        place, rotation = self.base, self.facing
        for link, angle in zip(self.links, joints, strict=True):
            place = place + rotation.apply(link.place)
            rotation = rotation * link.rotation * Rotation.from_rotvec(angle * link.axis)
        place = place + rotation.apply(self.flange[0])
        rotation = rotation * self.flange[1]
        return place + rotation.apply(HAND * Z), rotation

    def at_start(self) -> "Body":
        """With `home` moved to the tasks' start, and the hand mounted square to the table."""

        def miss(joints: np.ndarray) -> np.ndarray:
            place, rotation = self.hand(joints)
            return np.r_[place - _START, rotation.apply(Z) + Z, 1e-3 * (joints - self.home)]

        bounds = np.transpose([link.range for link in self.links])
        home = least_squares(miss, self.home, bounds=bounds).x
        twist = (self.hand(home)[1].inv() * DOWN).as_rotvec()[2]
        mounted = self.flange[1] * Rotation.from_rotvec(twist * Z)
        return replace(self, home=home, flange=(self.flange[0], mounted))


def generated(joints: int, rng: np.random.Generator) -> Body:
    """A shoulder, an elbow and a wrist. A sixth joint rolls the forearm; a seventh, the arm."""
    height, upper, fore, wrist = rng.uniform([0.2, 0.4, 0.38, 0.06], [0.36, 0.54, 0.52, 0.12])
    yaw, shoulder = (Z, 0.1, 0.0), (Y, height - 0.1, 0.4)  # an axis, a length, and a first pose
    elbow = [(Z, upper / 2, 0.0), (Y, upper / 2, 1.7)] if joints == 7 else [(Y, upper, 1.7)]
    pitch = [(Z, fore / 2, 0.0), (Y, fore / 2, 1.0)] if joints > 5 else [(Y, fore, 1.0)]
    links, home = [], []
    for index, (axis, size, angle) in enumerate([yaw, shoulder, *elbow, *pitch, (Z, wrist, 0.0)]):
        aside = rng.uniform(-0.04, 0.04, 2) * (0 < index < joints - 1)
        reach = rng.uniform(2.2, 2.9, 2) if axis is Y else rng.uniform(1.6, 3.0, 2)
        mass = rng.uniform(2.5, 4) * (1 - index / (joints + 1))
        links.append(
            Link(np.r_[aside, size], Rotation.identity(), axis, (-reach[0], reach[1]), mass)
        )
        home.append(angle)
    base = np.r_[rng.uniform([-0.1, -0.03], [0.1, 0.07]), 0]
    return Body(base, tuple(links), (0.03 * Z, Rotation.identity()), np.array(home)).at_start()


def real(name: str) -> Body:
    """One of `REAL`, with its maker's lengths, ranges and masses."""
    package = Path(find_spec("robosuite").origin).parent
    model = mujoco.MjModel.from_xml_path(str(package / "models/assets/robots" / name / "robot.xml"))

    def pose(body) -> tuple[np.ndarray, Rotation]:
        return body.pos.copy(), Rotation.from_quat(body.quat, scalar_first=True)

    links = []
    for joint in map(model.joint, range(model.njnt)):
        body = model.body(joint.bodyid[0])
        limits = tuple(joint.range) if joint.limited[0] else (-2 * np.pi, 2 * np.pi)
        links.append(Link(*pose(body), joint.axis.copy(), limits, body.mass[0]))
    home, distance = REAL[name]
    return Body(
        distance * Y, tuple(links), pose(model.body("right_hand")), np.array(home)
    ).at_start()
