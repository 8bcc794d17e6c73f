"""MuJoCo's raw states, as robosuite and LIBERO store them: poses come through the stored model."""

import re
from collections.abc import Sequence
from functools import cached_property
from xml.etree import ElementTree

import mujoco
import numpy as np

from dail.core.errors import InputError, unknown
from dail.datasets.takes import ROTATION

# Meshes lie on the recorder's own disk, and move nothing. With these alone, no file is opened.
_KINEMATIC = {"compiler", "default", "worldbody", "frame", "body", "joint", "freejoint", "site"}
_COMPILING = ("angle", "eulerseq", "coordinate")


class StoredModel:
    """The bodies, sites and joints of an MJCF `text`, named as in `body/cube` and `joint/wrist`."""

    def __init__(self, text: str | bytes) -> None:
        try:
            self.model = mujoco.MjModel.from_xml_string(_kinematics_only(text))
        except (ValueError, ElementTree.ParseError) as error:
            raise InputError(f"MuJoCo cannot read the model that it holds: {error}") from error

    @cached_property
    def parts(self) -> list[str]:
        """Every name that `read` takes."""
        model = self.model
        counts = {"joint": model.njnt, "body": model.nbody, "site": model.nsite}
        return [
            f"{kind}/{name}"
            for kind, count in counts.items()
            for index in range(count)
            if (name := getattr(model, kind)(index).name)
        ]

    @property
    def joints(self) -> list[str]:
        """Those of the `parts`."""
        return [each for each in self.parts if each.startswith("joint/")]

    def read(self, states: np.ndarray, parts: Sequence[str]) -> dict[str, np.ndarray]:
        """[T, columns] for each of the `parts`, from [T, 1 + nq + nv] times, positions and speeds.

        A body or a site has its position in metres, and its matrix under `ROTATION`.
        """
        model = self.model
        if states.shape[1] < 1 + model.nq + model.nv or not np.isfinite(states).all():
            raise InputError(
                f"its states are not the {1 + model.nq + model.nv} finite numbers that its model "
                "needs; record it again"
            )
        data = mujoco.MjData(model)
        views = {}
        for part in parts:
            if part not in self.parts:
                kind = part.partition("/")[0]
                raise unknown(kind, part, [each for each in self.parts if each.startswith(kind)])
            kind, _, name = part.partition("/")
            element = getattr(data, kind)(name)
            if kind == "joint":
                views[part] = element.qpos
            else:
                views |= {part: element.xpos, part + ROTATION: element.xmat}
        arrays = {key: np.zeros((len(states), view.size)) for key, view in views.items()}
        for row, state in enumerate(states):
            data.qpos = state[1 : 1 + model.nq]
            mujoco.mj_kinematics(model, data)
            for key, view in views.items():
                arrays[key][row] = view
        return arrays


def _kinematics_only(text: str | bytes) -> str:
    root = ElementTree.fromstring(text)
    for parent in list(root.iter()):
        parent[:] = [child for child in parent if child.tag in _KINEMATIC]
        parent.attrib.pop("material", None)
        if "pos" in parent.attrib:  # MuJoCo 2.0 put up with the lists that robosuite's Wipe wrote
            parent.set("pos", re.sub(r"[][,]", " ", parent.attrib["pos"]))
    for compiler in root.iter("compiler"):
        compiler.attrib = {
            key: compiler.attrib[key] for key in _COMPILING if key in compiler.attrib
        }
    ElementTree.SubElement(root, "compiler", boundmass="1", boundinertia="1")
    return ElementTree.tostring(root, "unicode")
