"""An arm that has a model needs only a little play, for its servos."""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from dail.control.arm import ArmController
from dail.control.arm_fit import LearnerArmFit
from dail.control.body_fit import MODEL
from dail.control.servo.controller import Carried, ServoArm
from dail.control.servo.kinematics import Kinematics, kinematics_of
from dail.control.tool_point import lowered_effector
from dail.core.arrays import Affine, no_longer_than, picking
from dail.core.episodes import Episode
from dail.core.errors import InputError
from dail.core.storage import save_arrays
from dail.evaluation.motion import effector_paths, fast_step
from dail.geometry.frame import Frame
from dail.safety.arm_limits import ArmLimits
from dail.safety.drive import Drive
from dail.safety.room import Box, FittedClearance, ModelClearance
from dail.scenarios.layout import Layout

PLAY_STEPS = 400
_STUCK = 0.8  # of a joint's motion left unexplained
_LEAD, _MOST_LEAD = 0.85, 2.5  # of the lag that is made up for at once; more overshoots
_ADAPTING = 0.2  # to a load; more would shake
_PACE = 0.55  # of its top speed; faster, it has none left to catch up with, and misses its grasp
_REACHED = 0.08  # of the arm's length


class ServoArmFit(LearnerArmFit):
    """It never rehearses: whether it reaches its scenes is tried in its model."""

    kinds = (
        *LearnerArmFit.kinds,
        *(ServoArm, Carried, ArmLimits, Drive),
        *(ModelClearance, FittedClearance, Box),
    )

    @cached_property
    def kinematics(self) -> Kinematics:
        """From its model and its play."""
        return kinematics_of(self.robot.domain, self.play())

    def play(self) -> list[Episode]:
        """Gentle play, in as few episodes as the time limit allows."""
        return self.robot.play(min(PLAY_STEPS, self.budget))

    def controller(self) -> Any:
        """With its tool point as low as this expert needs it."""
        arm = super().controller()
        if not isinstance(arm, ServoArm):
            return arm
        layout, play = self.robot.layout, self.play()
        lowest = replace(arm, robot=layout.effector).lowest_target(play[0].states[:1])
        return replace(arm, robot=lowered_effector(layout, lowest, play, self.expert))

    def controller_for(self, layout: Layout) -> Any:
        arm = self.controller()
        if not isinstance(arm, ServoArm):
            return super().controller_for(layout)
        sunk = arm.robot.offset - self.robot.layout.effector.offset
        return replace(arm, robot=Affine(layout.effector.matrix, layout.effector.offset + sunk))

    def _stride(self) -> float:
        return self.controller().stride

    def _fit(self) -> ArmController:
        layout = self.robot.layout
        limits, misses = self.kinematics.limits, self.kinematics.misses
        count = limits.drive.joints
        if misses[:count].max() > _STUCK:
            raise InputError(
                f"joint {misses[:count].argmax() + 1} of the learner does not follow its commands; "
                "check its motor and its cable, and that nothing holds it"
            )
        starts = np.stack([each.states[0] for each in self.play()])
        paths = effector_paths(self.expert.layout, self.expert.examples)
        arm = servo_arm(layout, self.kinematics, self.play(), fast_step(paths))
        ends = _tried_in_model(arm, layout, starts)
        length = arm.chain.lever(limits.reading(starts)[0, :count]) * layout.frame.scale
        notes = {
            "tracker": "servo",
            "model_error": float(misses[:count].mean()),
            "tracking_error": float(np.median(ends)),
            "reach_share": float(np.mean(ends < _REACHED * length)),
            "delay_steps": limits.drive.delay,
        }
        if layout.has_gripper and not limits.drive.absolute[-1]:
            notes["finger_speed"] = float(abs(limits.drive.scale[-1]) * arm.opening_scale)
        save_arrays(self.robot.path(MODEL), {"scale": limits.drive.scale}, notes)
        return arm


def servo_arm(
    layout: Layout, kinematics: Kinematics, play: list[Episode], expert_stride: float
) -> ServoArm:
    """The controller of an arm that starts its episodes as its `play` does."""
    limits, chain = kinematics.limits, kinematics.chain
    values = limits.reading(np.vstack([each.states for each in play]))
    home = values[:1, : limits.drive.joints]
    count = limits.drive.joints
    size = layout.position_dim
    width = layout.spec.state_dim
    jacobian = chain(home)[1][0]
    reach = chain.lever(home[0])
    per_metre = np.abs(np.linalg.pinv(jacobian, 0.02)[:, :3]) / limits.steps[:count, None]

    def writing(columns: list[int]) -> np.ndarray:
        return np.eye(3, len(columns), dtype=np.float32) @ picking(columns, width).matrix.T

    own = layout.in_own_frame()
    opening = own.effector.matrix[:, size:].sum(axis=1)
    read = limits.reading.linear.matrix[:, count:].sum(axis=1)
    opening_scale = float(np.abs(opening).sum() / np.abs(read).sum()) if opening.any() else 1.0
    widest = float(values[:, -1].max())
    objects = (own.points([each.position], [each.offset]) for each in layout.things)
    carried = [
        Carried(
            Affine(each.matrix - own.position.matrix, each.offset - own.position.offset),
            writing(columns),
            0.6 * widest,
        )
        for each, columns in zip(objects, layout.object_columns, strict=True)
        if len(columns) == size
    ]
    cares = layout.things or layout.has_gripper or layout.hand.rotation or layout.body.steady
    is_upright = bool(cares) and count > 3
    return ServoArm(
        robot=layout.effector,
        effector_dim=layout.effector.size,
        stride=min(
            expert_stride,
            _PACE * layout.frame.scale / float(np.median(per_metre.max(axis=0)[:size])),
        ),
        action_dim=layout.spec.action_dim,
        history=0,
        rotation=layout.rotation(0) if layout.turns_hand else None,
        turn_stride=float(limits.steps[:count].min()),
        symmetric=layout.is_symmetric,
        limits=replace(limits, drive=replace(limits.drive, adapting=_ADAPTING)),
        chain=chain,
        to_own=np.linalg.inv(layout.frame.affine(size).matrix) @ np.eye(size, 3, dtype=np.float32),
        to_own_axes=Frame(yaw_degrees=-layout.frame.yaw_degrees).affine(3).matrix,
        frame_scale=layout.frame.scale,
        opening_scale=opening_scale,
        moves=np.vstack([writing(layout.hand.position), read / max(read @ read, 1e-12)]),
        carried=tuple(carried),
        lowest=kinematics.lowest,
        turn_weight=float((0.15 if count > 5 else 0.08) * reach * is_upright),
        damping=float(0.02 * reach),
        lead=(_LEAD / limits.drive.response).clip(1, _MOST_LEAD),
    )


def _tried_in_model(
    arm: ServoArm, layout: Layout, starts: np.ndarray, steps: int = 60
) -> np.ndarray:
    """How far the modelled hand stays from the objects and the goals of these first states."""
    size = layout.position_dim
    scenes = layout.scenes(starts)
    scenes = scenes[:, 1:] if scenes.shape[1] > 1 else scenes
    targets = scenes.reshape(-1, size)
    is_place = (
        layout.in_own_frame().scenes(starts)[:, -scenes.shape[1] :].reshape(-1, size).any(axis=1)
    )
    states = np.repeat(starts, scenes.shape[1], axis=0)
    joints = arm.limits.reading(states)[:, : arm.limits.drive.joints].astype(float)
    ways = (targets - layout.position(states)) @ arm.to_own
    targets = arm.chain(joints)[0][:, :3, 3] + ways
    for _ in range(steps):
        pose, jacobian = arm.chain(joints)
        motion = np.pad(no_longer_than(targets - pose[:, :3, 3], 0.02), [(0, 0), (0, 3)])
        room = [each[: joints.shape[1]] - joints for each in (arm.limits.low, arm.limits.high)]
        joints += arm.joint_step(jacobian, motion, room, 0 * joints)
    return layout.frame.scale * np.linalg.norm(targets - pose[:, :3, 3], axis=1) * is_place
