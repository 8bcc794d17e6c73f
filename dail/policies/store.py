"""Controllers as safetensors files: arrays by path, and a JSON tree of named classes."""

import dataclasses
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from dail.core.errors import InputError
from dail.core.observations import ObservationForm, Part
from dail.core.relocation import moved_folder
from dail.core.specs import Spec
from dail.core.storage import checksum, load_arrays, save_arrays
from dail.experts.onnx_controller import Operation, Program
from dail.experts.sb3_controller import Agent, TimeFeature
from dail.experts.scripted import Scripted
from dail.features.poses import Conversion, Posed, Poses, Unposed
from dail.methods.direct.controller import Arm, Direct, Fingers, Wrist
from dail.methods.direct.steering import Steering
from dail.methods.gama.controller import Geometry, Mapped, Residual
from dail.methods.grounded.controller import ActionMap, Grounded
from dail.methods.pace.controller import Paced, Stroke
from dail.methods.replay.anchors import Anchors
from dail.methods.replay.controller import Pieces, Replay
from dail.methods.shadow.controller import Hand, Shadow, VirtualExpert
from dail.methods.tracking.chain_controller import Chain, ChainTracker
from dail.methods.tracking.controller import Reaching, Tracker
from dail.methods.walking.controller import Base, Gait, Room, Walker
from dail.policies.actor import Actor, PathActor
from dail.policies.mapped import Rearranged, Rebounded, Viewed
from dail.policies.network import Affine, Controller, Network
from dail.policies.stochastic import Stochastic
from dail.policies.vision import Convolutions, Encoder, ImageNetwork, Keypoints, Seeing

# Only these classes can come out of a file. Their names and fields are the stored format.
KINDS: dict[str, type] = {
    kind.__name__: kind
    for kind in (
        *(Spec, Affine, Network, Actor, PathActor, Scripted, Stochastic),
        *(Convolutions, ImageNetwork, Keypoints, Encoder, Seeing),
        *(Part, ObservationForm, Rearranged, Rebounded, Agent, TimeFeature, Program, Operation),
        *(Geometry, Residual),
        *(Mapped, Viewed, Tracker, Reaching, VirtualExpert, Hand, Shadow, Arm, Fingers, Direct),
        *(Conversion, Poses, Posed, Unposed, Wrist, Chain, ChainTracker),
        *(Anchors, Pieces, Replay, ActionMap, Grounded),
        *(Base, Gait, Walker, Room, Steering, Paced, Stroke),
    )
}


def save_controller(path: Path, spec: Spec, controller: Controller) -> None:
    """Store `controller` with the `spec` of the environment that it acts in."""
    arrays: dict[str, np.ndarray] = {}
    tree = {
        "spec": flatten(spec, "spec", arrays),
        "controller": flatten(controller, "controller", arrays),
    }
    save_arrays(path, arrays, tree)


def load_controller(path: Path) -> tuple[Spec, Controller]:
    """What `save_controller` stored. No code in the file is run."""
    arrays, tree = load_arrays(path)
    try:
        for script in scripts_in(tree["controller"]):  # the project may have moved since
            script["folder"] = moved_folder(
                path.parent.parent, script["folder"], script["reference"]
            )
        return rebuild(tree["spec"], arrays.__getitem__), rebuild(
            tree["controller"], arrays.__getitem__
        )
    except (KeyError, TypeError) as error:
        raise InputError(
            f"{path} is not a policy that this dail knows ({error}); upgrade dail"
        ) from error


def fingerprint(controller: Controller) -> int:
    """A checksum of the controller's weights."""
    arrays: dict[str, np.ndarray] = {}
    flatten(controller, "", arrays)
    return checksum(arrays, None)


def scripts_in(tree: Any) -> Iterator[dict[str, Any]]:
    """The fields of every `Scripted` in a tree that `flatten` made."""
    if isinstance(tree, dict) and tree.get("kind") == Scripted.__name__:
        yield tree["fields"]
    elif isinstance(tree, dict | list):
        for each in tree.values() if isinstance(tree, dict) else tree:
            yield from scripts_in(each)


def flatten(value: Any, path: str, arrays: dict[str, np.ndarray]) -> Any:
    """The JSON tree of `value`; its arrays are added to `arrays`."""
    if isinstance(value, np.ndarray):
        arrays[path] = value
        return {"array": path}
    if isinstance(value, tuple):
        return [flatten(item, f"{path}.{index}", arrays) for index, item in enumerate(value)]
    if dataclasses.is_dataclass(value):
        fields = {
            field.name: flatten(getattr(value, field.name), f"{path}.{field.name}", arrays)
            for field in dataclasses.fields(value)
            if getattr(value, field.name) is not field.default  # so older releases read on
        }
        return {"kind": type(value).__name__, "fields": fields}
    return value


def rebuild(tree: Any, array: Callable[[str], Any]) -> Any:
    """The inverse of `flatten`; `array` gives the array at a path."""
    if isinstance(tree, list):
        return tuple(rebuild(item, array) for item in tree)
    if not isinstance(tree, dict):
        return tree
    if "array" in tree:
        return array(tree["array"])
    fields = {name: rebuild(item, array) for name, item in tree["fields"].items()}
    return KINDS[tree["kind"]](**fields)
