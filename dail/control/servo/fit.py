"""An arm with a model needs only a little play, for its servos' lag, gains and sag."""

from dataclasses import replace
from typing import Any

import numpy as np

from dail.control.arm_fit import LearnerArmFit
from dail.control.body_fit import MODEL
from dail.control.servo.controller import Carried, ServoArm
from dail.core.arrays import Affine, no_longer_than, picking
from dail.core.episodes import Episode
from dail.core.errors import InputError
from dail.core.storage import save_arrays
from dail.evaluation.motion import effector_paths, fast_step
from dail.geometry.frame import Frame
from dail.safety.arm_limits import ArmLimits
from dail.safety.drive import Drive, Reading
from dail.safety.drive_fit import fit_drive
from dail.safety.room import Box, ModelClearance
from dail.scenarios.domains import Domain
from dail.scenarios.layout import Layout

PLAY_STEPS = 400
_STUCK = 0.8  # of a joint's motion left unexplained
_BELOW_THE_LIMIT = 0.92  # of the top speed, since a servo overshoots
_LEAD, _MOST_LEAD = 0.85, 2.5  # of the lag that is made up for at once; more overshoots
_PACE = 0.55  # of its top speed; faster, it has none left to catch up with, and misses its grasp
_DOWN_THE_FINGERS = 0.25  # of the widest opening, at most
_REACHED = 0.06  # of the arm's length


class ServoArmFit(LearnerArmFit):
    """It never rehearses: whether it reaches its scenes is tried in its model."""

    kinds = *LearnerArmFit.kinds, ServoArm, Carried, ArmLimits, Drive, Reading, ModelClearance, Box

    def play(self) -> list[Episode]:
        """Gentle play, in as few episodes as the time limit allows."""
        return self.robot.play(min(PLAY_STEPS, self.budget))

    def controller(self) -> Any:
        """With its tool point as low as this expert needs it."""
        arm = super().controller()
        return self._lowered(arm, self.robot.layout) if isinstance(arm, ServoArm) else arm

    def controller_for(self, layout: Layout) -> Any:
        arm = self.controller()
        if not isinstance(arm, ServoArm):
            return super().controller_for(layout)
        sunk = arm.robot.offset - self.robot.layout.effector.offset
        return replace(arm, robot=Affine(layout.effector.matrix, layout.effector.offset + sunk))

    def _lowered(self, arm: ServoArm, layout: Layout) -> ServoArm:
        """An expert may wait to be lower than the floor's margin allows.

        So the tool point moves down the fingers, which then hold the object nearer their tips.
        """
        arm = replace(arm, robot=layout.effector)
        if layout.position_dim != 3 or not layout.has_gripper:
            return arm
        theirs = self.expert.layout
        needed = np.median(
            [theirs.position(each.states)[:, 2].min() for each in self.expert.examples]
        )
        short = arm.lowest_target(self.play()[0].states[:1]) - needed
        most = _DOWN_THE_FINGERS * arm.opening_scale * min(arm.limits.high[-1], 0.1)
        sunk = np.float32([0, 0, np.clip(short, 0, most), 0])
        return replace(arm, robot=Affine(arm.robot.matrix, arm.robot.offset - sunk))

    def _stride(self) -> float:
        return self.controller().stride

    def _fit(self) -> ServoArm:
        domain = self.robot.domain
        layout = domain.layout
        limits, misses = fitted_limits(domain, self.play())
        count = limits.drive.joints
        if misses[:count].max() > _STUCK:
            raise InputError(
                f"joint {misses[:count].argmax() + 1} of the learner does not follow its commands; "
                "check its motor and its cable, and that nothing holds it"
            )
        assert isinstance(limits.clearance, ModelClearance)
        starts = np.stack([each.states[0] for each in self.play()])
        paths = effector_paths(self.expert.layout, self.expert.examples)
        arm = servo_arm(layout, limits, limits.reading(starts[:1])[:, :count], fast_step(paths))
        ends = _tried_in_model(arm, layout, starts)
        length = np.linalg.norm(limits.clearance.corners[:, :3], axis=1).max() * layout.frame.scale
        notes = {
            "tracker": "servo",
            "model_error": float(misses[:count].mean()),
            "tracking_error": float(np.median(ends)),
            "reach_share": float(np.mean(ends < _REACHED * length)),
            "delay_steps": limits.drive.delay,
        }
        save_arrays(self.robot.path(MODEL), {"scale": limits.drive.scale}, notes)
        return arm


def fitted_limits(domain: Domain, play: list[Episode]) -> tuple[ArmLimits, np.ndarray]:
    """The limits of an arm with a model, with its drive fitted to `play`; and that fit's misses."""
    care = domain.live.care
    model = care.model
    assert model
    layout = domain.layout.in_own_frame()
    spec = layout.spec
    reading = care.reading(spec, play[0].states, is_real=True)
    assert reading
    count = len(model.endless)
    if layout.has_gripper and reading.linear.size == count:
        reading = model.reading(layout.body.joints, layout.followed[1].read, spec.state_dim)
    values = [reading(each.states) for each in play]
    drive, misses = fit_drive(values, [each.actions for each in play], count, model.drive)
    limits = model.limits(
        drive, reading, picking(layout.hand.position, spec.state_dim), care.table, care.period
    )
    return replace(limits, steps=_BELOW_THE_LIMIT * limits.steps), misses


def servo_arm(
    layout: Layout, limits: ArmLimits, home: np.ndarray, expert_stride: float
) -> ServoArm:
    """The controller of an arm that starts its episodes with these [1, joints] angles."""
    clearance = limits.clearance
    assert isinstance(clearance, ModelClearance)
    chain = clearance.chain
    count = limits.drive.joints
    size = layout.position_dim
    width = layout.spec.state_dim
    pose, jacobian = (each[0] for each in chain(home))
    per_metre = np.abs(np.linalg.pinv(jacobian, 0.02)[:, :3] / limits.steps[:count, None]).max(
        axis=0
    )
    reach = np.linalg.norm(jacobian[:3], axis=0).max()
    of_hand = clearance.corner_links == count
    ups = (chain.links(home)[0, -1, 2] * clearance.corners[of_hand]).sum(axis=1)

    def writing(columns: list[int]) -> np.ndarray:
        return np.eye(3, len(columns), dtype=np.float32) @ picking(columns, width).matrix.T

    own = layout.in_own_frame()
    opening = own.effector.matrix[:, size:].sum(axis=1)
    read = limits.reading.linear.matrix[:, count:].sum(axis=1)
    opening_scale = float(np.abs(opening).sum() / np.abs(read).sum()) if opening.any() else 1.0
    widest = float(np.ptp([limits.low[-1], limits.high[-1]]).clip(0, 0.1))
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
    is_upright = bool(layout.things or layout.has_gripper or layout.hand.rotation)
    return ServoArm(
        robot=layout.effector,
        effector_dim=layout.effector.size,
        stride=min(expert_stride, _PACE * layout.frame.scale / float(np.median(per_metre[:size]))),
        action_dim=layout.spec.action_dim,
        history=0,
        rotation=layout.rotation(0) if layout.turns_hand else None,
        turn_stride=float(limits.steps[:count].min()),
        symmetric=layout.is_symmetric,
        limits=limits,
        chain=chain,
        to_own=np.linalg.inv(layout.frame.affine(size).matrix) @ np.eye(size, 3, dtype=np.float32),
        to_own_axes=Frame(yaw_degrees=-layout.frame.yaw_degrees).affine(3).matrix,
        frame_scale=layout.frame.scale,
        opening_scale=opening_scale,
        moves=np.vstack([writing(layout.hand.position), read / max(read @ read, 1e-12)]),
        carried=tuple(carried),
        lowest=float(pose[2, 3] - (ups - clearance.heights[of_hand]).min()),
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
        joints += arm.joint_step(jacobian, motion, joints, 0 * joints)
    return layout.frame.scale * np.linalg.norm(targets - pose[:, :3, 3], axis=1) * is_place
