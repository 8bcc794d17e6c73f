"""The only classes that can come out of a policy's file. Their names and fields are its format."""

from pathlib import Path
from typing import Any

from dail.control.arm import Effector
from dail.control.cartesian.model import CartesianModel, WristModel
from dail.control.chain.controller import ChainController
from dail.control.gait.controller import Base, Gait, Room, Walker
from dail.control.gripper.model import Fingers, GripperModel
from dail.control.learned.controller import LearnedController
from dail.control.limbs.arms import Arms
from dail.control.limbs.coordination import Coordinated
from dail.control.limbs.hand import Fingertips
from dail.control.limbs.pinch import Pinch
from dail.control.lowering import Lowering
from dail.control.pacing import Pacing
from dail.control.reference import Reaching, Retargeting
from dail.control.servo.controller import Carried, ServoArm
from dail.controllers.actor import Actor, PathActor
from dail.controllers.interface import Controller
from dail.controllers.network import Network
from dail.controllers.onnx import OnnxActor, Port
from dail.controllers.sb3 import Agent, TimeFeature
from dail.controllers.scripted import Scripted
from dail.controllers.stochastic import Stochastic
from dail.controllers.storage import Kinds, kinds_of, load_stored, nodes_in
from dail.controllers.vision import Convolutions, Encoder, ImageNetwork, Keypoints
from dail.controllers.wrappers import Rearranged, Rebounded, Viewed
from dail.core import plugins
from dail.core.arrays import Affine
from dail.core.errors import InputError
from dail.core.observations import ObservationForm, Part
from dail.core.specs import Spec
from dail.geometry.chain import Chain
from dail.geometry.poses import Conversion, Poses, Unposed
from dail.maps.gama.controller import FingerMap, Mapped
from dail.maps.grounded.controller import ActionMap, Grounded
from dail.references.direct.grip import Grip
from dail.references.direct.hand import DirectHand
from dail.references.direct.source import Direct
from dail.references.direct.steering import Steering
from dail.references.pace.source import Paced, Stroke
from dail.references.replay.anchors import Anchors
from dail.references.replay.ensemble import Ensemble
from dail.references.replay.ensemble_hand import Phases
from dail.references.replay.mishaps import Mishaps
from dail.references.replay.pieces import Pieces
from dail.references.replay.pushing import Pushing
from dail.references.replay.source import Grasp, Replay
from dail.references.shadow.contact import Recovery
from dail.references.shadow.grasping import Grasping
from dail.references.shadow.hand import Hand
from dail.references.shadow.source import Shadow
from dail.references.shadow.stepwise import StepwiseShadow
from dail.references.shadow.virtual_expert import VirtualExpert
from dail.rl.residual.controller import Geometry, Residual
from dail.safety.arm_limits import ArmLimits, Limited
from dail.safety.completion import Completion
from dail.safety.drive import Drive, Reading
from dail.safety.guard import FAULT, Finite, Guarded
from dail.safety.looking import Looking
from dail.safety.room import Box, FittedClearance, ModelClearance

_KINDS = kinds_of(
    *(Spec, Part, ObservationForm, Affine, Network),
    *(Actor, PathActor, Stochastic, Scripted, Agent, TimeFeature, OnnxActor, Port),
    *(Viewed, Rearranged, Rebounded, Conversion, Poses, Unposed),
    *(Convolutions, ImageNetwork, Keypoints, Encoder),
    *(Retargeting, LearnedController, ChainController, Chain, Walker, Gait, Base, Room),
    *(Arms, Effector, Fingertips, Pinch, Coordinated, Ensemble, Phases),
    *(ServoArm, Carried, ArmLimits, Drive, Reading, ModelClearance, FittedClearance, Box),
    *(Guarded, Finite, Looking, Limited, Completion),
    *(Pacing, GripperModel, Fingers, CartesianModel, WristModel),
    *(
        Reaching,
        Lowering,
        Direct,
        DirectHand,
        Grip,
        Steering,
        Shadow,
        StepwiseShadow,
        VirtualExpert,
        Hand,
        Recovery,
    ),
    *(Grasping, Replay, Pieces, Mishaps, Pushing, Anchors, Grasp, Paced, Stroke),
    *(Mapped, FingerMap, Geometry, Residual, ActionMap, Grounded),
)


def kinds_for(tree: Any) -> Kinds:
    """dail's classes, and those of each installed plug-in whose package the `tree` names."""
    kinds = dict(_KINDS)
    for name in {node["kind"] for node in nodes_in(tree)} - set(kinds):
        package, is_outside, _ = name.partition(":")
        if not is_outside:
            continue
        for entry in plugins.installed().values():
            if entry.module.partition(".")[0] == package:
                kinds |= kinds_of(*plugins.load(entry).controllers)
        if name not in kinds:
            raise InputError(
                f"the policy holds {name}, which no installed method lists among its "
                f"`controllers`; install the package {package}, or add the class there"
            )
    return kinds


def load_controller(path: Path) -> tuple[Spec, Controller]:
    """The policy in a file, with the spec of its environment. No code in the file is run."""
    return load_stored(path, kinds_for)


def with_guard(spec: Spec, controller: Controller) -> Controller:
    """`controller` as it is deployed: if it was stored with no guard, it gets the plain one."""
    if FAULT in controller.memory(1):
        return controller
    return Finite(controller, spec.has_unit_actions and not spec.choices)
