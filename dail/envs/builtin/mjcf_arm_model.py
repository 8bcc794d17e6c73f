"""A simulated arm, as its limits and its body controller need to know it."""

from collections.abc import Mapping, Sequence
from typing import Any

import mujoco
import numpy as np

from dail.envs.builtin.mjcf_clearance import chain_of, clearance_of
from dail.envs.builtin.mjcf_model import HINGE
from dail.envs.builtin.mjcf_surfaces import surface
from dail.envs.kinematics import joint_limits
from dail.robots.arm import FAR, ArmModel
from dail.safety.drive import Drive

_SQUEEZE = 0.1  # of a gripper's span: how far its command goes past what it holds
_LIGHT = 0.8  # fingers follow each new target at once, and so briefly go faster than it does
_OFF_ITS_STOPS = 0.03  # of that span


def arm_model(
    env: Any,
    data: mujoco.MjData,
    hand: np.ndarray,
    columns: Mapping[str, str],
    objects: Sequence[int],
    is_upright: bool,
) -> ArmModel:
    """Of an `MjcfArmEnv` whose `data` is at home, where its `hand` has this [4, 4] pose.

    If that `is_upright`, its fingers close along y.
    """
    model = env.model
    order = np.argsort(env.servos.joints)
    joints = env.servos.joints[order]
    count = len(joints)
    chain = chain_of(model, data, joints, hand)
    endless = model.jnt_limited[joints] == 0
    ranges = joint_limits(model, joints)
    ranges = np.where(endless, chain.rest + np.array([[-3], [3]]), ranges)
    step = env.joint_speed * env.dt
    channels = {
        "mixing": np.eye(model.nu)[env.servos.actuators[order]],
        "scale": np.full(count, step),
        "zero": np.zeros(count),
        "absolute": np.zeros(count),
        "response": np.full(count, 0.7),
        "give": np.full(count, 2 * step),
    }
    gap_per_radian = 0.0
    sweep = env.sweep
    if sweep and "gripper" in columns:
        low, high = sweep.gaps[0], min(sweep.gaps[-1], env.gripper.widest)
        slope, zero = sweep.line(sweep.actions)
        is_servo = (model.actuator_biasprm[env.fingers, 1] < 0).all()
        own = np.isin(range(model.nu), env.fingers), 1 / slope, -zero / slope, 1, 0.5
        give = (_SQUEEZE if is_servo else 1) * (high - low)
        channels = {
            k: np.array([*v, each])
            for (k, v), each in zip(channels.items(), (*own, give), strict=True)
        }
        inset = _OFF_ITS_STOPS * (high - low)
        ranges = np.c_[ranges, [low + inset, high - inset]]
        turned = np.array(
            [each.qpos[model.jnt_qposadr[model.jnt_type == HINGE]] for each in sweep.poses]
        )
        gap_per_radian = 1 / max(np.abs(sweep.line(turned)[0]).max(), 1e-3)
    arrays = {key: each.astype(np.float32) for key, each in channels.items()}
    return ArmModel(
        columns=columns,
        endless=endless,
        ranges=ranges,
        speed=env.joint_speed,
        gap_per_radian=_LIGHT * min(gap_per_radian, 1.0),
        clearance=clearance_of(model, sweep.poses if sweep else [data], joints, chain),
        floor=_floor(model, data, objects, joints[0], hand),
        closing=np.array([0, is_upright and "gripper" in columns, 0], np.float32),
        drive=Drive(**arrays, sag=0 * arrays["zero"], joints=count),
    )


def _floor(
    model: mujoco.MjModel, data: mujoco.MjData, objects: Sequence[int], first: int, hand: np.ndarray
) -> float:
    """What the objects rest on; or else a plane; or else the height 0, if the arm is above that."""
    if objects and len(points := surface(model, data, list(objects))):
        return float(points[:, 2].min())
    planes = data.geom_xpos[model.geom_type == mujoco.mjtGeom.mjGEOM_PLANE.value, 2]
    if planes.size:
        return float(planes.max())
    return 0.0 if min(data.xanchor[first, 2], hand[2, 3]) >= 0 else -FAR
