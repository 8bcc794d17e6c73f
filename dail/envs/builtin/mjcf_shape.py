"""What a camera sees of an arm, from its MuJoCo model, in a form that needs no MuJoCo."""

from itertools import product
from typing import Any

import mujoco
import numpy as np

from dail.envs.builtin.mjcf_clearance import reach_of
from dail.envs.builtin.mjcf_model import ancestors
from dail.envs.builtin.mjcf_surfaces import outermost, outline, points_on
from dail.perception.arm_shape import ArmShape

_OF_A_LINK, _OF_A_HAND = 1 / 14, 1 / 5  # a piece's size, in the arm's reach and the widest gap
_OVERLAP = 0.08  # of that size
_CORNERS = 26
_DRAWN = 3  # MuJoCo draws the geoms of the groups under this


def arm_shape(twin: Any, readings: np.ndarray) -> ArmShape:
    """Of an `MjcfArmEnv` with a gripper, which gives these `readings` in the poses of its sweep."""
    model, poses = twin.model, twin.sweep.poses
    chain = twin.dail_arm.clearance.chain
    joints = np.sort(twin.servos.joints)
    arm, hand = twin.bodies
    coarse = _OF_A_LINK * reach_of(poses[0], joints, chain.home[:3, 3])
    fine = _OF_A_HAND * twin.sweep.gaps[-1]
    rigid, links, fingers = [], [], []
    for body in sorted({*arm, *ancestors(model, min(arm))} - {0}):
        axes = np.array([each.xmat[body].reshape(3, 3) for each in poses])
        origins = np.array([each.xpos[body] for each in poses])
        moves = np.ptp(axes, axis=0).max() > 0.03 or np.ptp(origins, axis=0).max() > 0.002
        own = (points_on(model, poses[0], _seen(model, body)) - origins[0]) @ axes[0]
        size = fine if moves else min(coarse, 1.5 * fine) if body in hand else coarse
        pieces = _pieces(own, size) @ axes[:, None].mT + origins[:, None, None]
        if moves:
            fingers.append(pieces)
        else:
            rigid.append(pieces[0])
            link = np.isin(model.jnt_bodyid[joints], ancestors(model, body)).sum()
            links += [link] * pieces.shape[1]
    stops = np.concatenate(fingers, axis=1).astype(np.float32)
    return ArmShape(
        chain=chain,
        pieces=np.concatenate(rigid).astype(np.float32),
        links=np.array(links),
        fingers=stops,
        readings=readings,
        gaps=twin.sweep.gaps,
        middles=np.array([twin.gripper.middle(model, each) for each in poses]),
        closing=np.linalg.svd((stops[1] - stops[0]).mean(axis=1))[2][0],
        zeros=np.zeros(len(joints)),
        radius=float(max(coarse, fine)),
    )


def _seen(model: mujoco.MjModel, body: int) -> list[int]:
    """The geoms that are drawn, or else those that collide."""
    is_drawn = (model.geom_group < _DRAWN) & (model.geom_rgba[:, 3] > 0)
    return np.flatnonzero((model.geom_bodyid == body) & is_drawn).tolist() or outline(model, [body])


def _pieces(points: np.ndarray, size: float) -> np.ndarray:
    """[pieces, _CORNERS, 3]: the outermost of [N, 3] `points` in each cell of this `size`."""
    if not len(points):
        return np.zeros((0, _CORNERS, 3))
    low, span = points.min(axis=0), np.ptp(points, axis=0) + 1e-9
    counts = np.ceil(span / size).astype(int)
    places = (points - low) / span * counts - 0.5
    cells = (
        np.abs(places - cell).max(axis=1) < 0.5 + _OVERLAP for cell in product(*map(range, counts))
    )
    clouds = (points[inside] for inside in cells if inside.any())
    return np.array([each[outermost(each, _CORNERS)] for each in clouds])
