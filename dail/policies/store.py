"""Controllers as safetensors files: arrays by path, and a JSON tree of named classes."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from dail.control.chain.controller import ChainTracker
from dail.control.gait.controller import Base, Gait, Room, Walker
from dail.control.learned.controller import Reaching, Tracker
from dail.controllers.actor import Actor, PathActor
from dail.controllers.interface import Controller
from dail.controllers.network import Network
from dail.controllers.onnx import Operation, Program
from dail.controllers.sb3 import Agent, TimeFeature
from dail.controllers.scripted import Scripted
from dail.controllers.stochastic import Stochastic
from dail.controllers.storage import scripts_in
from dail.controllers.vision import Convolutions, Encoder, ImageNetwork, Keypoints, Seeing
from dail.controllers.wrappers import Rearranged, Rebounded, Viewed
from dail.core.arrays import Affine
from dail.core.errors import InputError
from dail.core.observations import ObservationForm, Part
from dail.core.relocation import moved_folder
from dail.core.specs import Spec
from dail.core.storage import load_arrays
from dail.geometry.chain import Chain
from dail.geometry.poses import Conversion, Posed, Poses, Unposed
from dail.maps.gama.controller import Mapped
from dail.maps.grounded.controller import ActionMap, Grounded
from dail.references.direct.source import Arm, Direct, Fingers, Wrist
from dail.references.direct.steering import Steering
from dail.references.pace.source import Paced, Stroke
from dail.references.replay.anchors import Anchors
from dail.references.replay.source import Pieces, Replay
from dail.references.shadow.source import Hand, Shadow, VirtualExpert
from dail.rl.residual.controller import Geometry, Residual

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
