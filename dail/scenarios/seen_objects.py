"""Objects that a scenario names by a camera, with a picture or a marker."""

from typing import Any

import numpy as np

from dail.core.arrays import Affine, picking
from dail.core.columns import parse_columns
from dail.core.errors import InputError
from dail.core.sources import Sources, digest
from dail.core.specs import Spec
from dail.perception.keys import object_keys
from dail.scenarios.file import Scenario
from dail.scenarios.keys import DomainFile, GripperFile, LearnerFile, Point, PointFile, SeenFile


def seen_objects(file: DomainFile) -> list[SeenFile]:
    """Those of the table's `objects`."""
    return [each for each in file.objects if isinstance(each, SeenFile)]


def image_keys(file: DomainFile) -> list[str]:
    """The observation keys that they name."""
    return sorted({key for each in seen_objects(file) for key in (*each.camera, *each.depth)})


def sought(file: DomainFile, scenario: Scenario) -> list[Any]:
    """A `Sought` for each of them."""
    from dail.perception.learning import Sought  # it needs OpenCV

    return [
        Sought(
            e.camera, e.depth, scenario.resolve(e.picture) if e.picture else None, e.marker, e.size
        )
        for e in seen_objects(file)
    ]


def picture_sources(file: DomainFile, scenario: Scenario) -> Sources:
    """A digest of each picture. Refuses those that show no object."""
    from dail.perception.colours import read_picture  # it needs OpenCV

    paths = [each.picture for each in sought(file, scenario) if each.picture]
    for path in paths:
        read_picture(path)
    return {f"picture {path.name}": digest(path.read_bytes()) for path in paths}


def with_object_keys(file: LearnerFile, turning: list[bool]) -> LearnerFile:
    """The table with those objects as columns; with a rotation, for each that is `turning`."""
    if not (file.gripper and file.model):
        raise InputError(
            "has an object with a `camera`, which the arm's fingers calibrate; that needs the "
            "arm's `model` and its `gripper`, beside its `driver` or `env`"
        )
    objects: list[Point | SeenFile] = []
    for each, turns in zip(file.objects, [*turning, *[False] * len(file.objects)], strict=False):
        if isinstance(each, SeenFile):
            position, rotation = object_keys(
                sum(isinstance(e, SeenFile) for e in file.objects[: len(objects)])
            )
            pose: dict[str, Any] = {
                "rotation": rotation,
                "format": "matrix",
                "symmetric": each.marker is None,
            }
            pose |= {"turn_degrees": each.turn_degrees}
            each = PointFile(position=position, offset=each.offset, **(pose if turns else {}))
        objects.append(each)
    return file.model_copy(update={"objects": tuple(objects)})


def gripper_in_metres(file: DomainFile, spec: Spec) -> Affine:
    """Reads the opening from states like `spec`'s, as the table's `gripper` says."""
    own = file.gripper
    if not isinstance(own, GripperFile):
        own = GripperFile(columns=str(own), closed=0, open=1, width=1)
    try:
        read = picking(parse_columns(own.columns, spec, "it"), spec.state_dim)
    except InputError as error:
        raise InputError(f'gripper = "{own.columns}" {error}') from None
    unit = own.width / (own.open - own.closed)
    weights = unit * np.array(own.weights or [1] * read.size)[:, None]
    return read.then(Affine(weights, np.array([-unit * own.closed])))
