"""An arm's chain and outline, from its MuJoCo model, in a form that needs no MuJoCo."""

import warnings
from collections.abc import Sequence

import mujoco
import numpy as np
from scipy.cluster.vq import kmeans2

from dail.envs.builtin.mjcf_model import FREE, ancestors
from dail.envs.builtin.mjcf_surfaces import directions, surface
from dail.envs.kinematics import joint_limits
from dail.geometry.chain import Chain
from dail.robots.arm import workspace
from dail.safety.room import ModelClearance

# Above the floor, the fingertips keep 3 mm and what two thirds of a degree make of the arm's reach.
_LEAST_HEIGHT, _HEIGHT_PER_REACH = 0.003, 0.012
_SPHERES = 8  # for each link
_POSES = 400  # in which to look for spheres that meet


def reach_of(data: mujoco.MjData, joints: np.ndarray, point: np.ndarray) -> float:
    """The length in metres of the arm with these `joints`, up to a `point` of its hand."""
    return float(np.linalg.norm(np.diff([*data.xanchor[joints], point], axis=0), axis=1).sum())


def chain_of(
    model: mujoco.MjModel, data: mujoco.MjData, joints: np.ndarray, pose: np.ndarray
) -> Chain:
    """The hinges `joints`, with `data`'s pose as their rest, in which the hand has this `pose`."""
    axes = data.xaxis[joints]
    twists = np.zeros((len(joints), 4, 4))
    twists[:, :3, :3] = np.cross(np.eye(3), axes[:, None])
    twists[:, :3, 3] = np.cross(data.xanchor[joints], axes)
    rest = data.qpos[model.jnt_qposadr[joints]]
    return Chain(*(each.astype(np.float32) for each in (rest, np.ones(len(joints)), twists, pose)))


def clearance_of(
    model: mujoco.MjModel, poses: Sequence[mujoco.MjData], joints: np.ndarray, chain: Chain
) -> ModelClearance:
    """For a floor at height 0. All `poses` have the `chain` at rest; only the fingers differ."""
    data = poses[0]
    rng = np.random.default_rng(0)
    reach = reach_of(data, joints, chain.home[:3, 3])
    count = len(joints)
    links = [
        int(np.isin(model.jnt_bodyid[joints], ancestors(model, b)).sum())
        for b in range(model.nbody)
    ]
    clouds = [
        (
            link,
            np.concatenate(
                [surface(model, each, bodies) for each in poses[: None if link == count else 1]]
            ),
        )
        for link in range(1, count + 1)
        if (bodies := [body for body, own in enumerate(links) if own == link])
    ]
    standing = [(0, surface(model, data, [body])) for body in _standing(model, links, joints)]

    corners = [
        (link, point)
        for link, cloud in clouds
        if len(cloud)
        for point in cloud[
            np.unique((cloud @ directions(300 if link == count else 40).T).argmax(axis=0))
        ]
    ]
    corners.append((count, chain.home[:3, 3]))
    spheres = [(link, *each) for link, cloud in standing + clouds for each in _spheres(cloud, rng)]
    spheres = [each for each in spheres if each[0] or each[2] < reach / 4]  # not a whole table
    spheres += [
        (0, np.full(3, 1e3), 0.0),
        (count, chain.home[:3, 3], 0.0),
    ]  # so that one pair exists
    corner_links, points = map(np.array, zip(*corners, strict=True))
    centre_links, centres, radii = map(np.array, zip(*spheres, strict=True))

    low, high = joint_limits(model, joints).clip(chain.rest - np.pi, chain.rest + np.pi)
    moved = chain.links(np.vstack([chain.rest, rng.uniform(low, high, (_POSES, count))]))
    points, centres = (np.c_[each, np.ones(len(each))].astype("f") for each in (points, centres))
    ups = np.einsum("npk,pk->np", moved[:, corner_links, 2], points)
    can_sink = np.ptp(ups, axis=0) > 1e-3
    can_sink[-1] = True
    heights = (_LEAST_HEIGHT + _HEIGHT_PER_REACH * reach) * np.where(corner_links == count, 1, 1.5)

    first, second = np.nonzero(centre_links[:, None] + 1 < centre_links)
    first, second = np.append(first, len(radii) - 2), np.append(second, len(radii) - 1)
    places = np.einsum("npjk,pk->npj", moved[:, centre_links, :3], centres)
    apart = np.linalg.norm(places[:, first] - places[:, second], axis=2)
    # Spheres are coarser than the parts in them, and some overlap in most poses, or at home.
    distances = np.minimum(
        radii[first] + radii[second], 0.9 * np.minimum(apart[0], np.median(apart, axis=0))
    )
    can_meet = apart.min(axis=0) < 1.2 * distances
    can_meet[-1] = True
    return ModelClearance(
        chain=chain,
        box=workspace({}, 3),
        corners=points[can_sink],
        corner_links=corner_links[can_sink],
        heights=heights[can_sink].astype("f"),
        centres=centres,
        centre_links=centre_links,
        first=first[can_meet],
        second=second[can_meet],
        distances=distances[can_meet].astype("f"),
    )


def _standing(model: mujoco.MjModel, links: list[int], joints: np.ndarray) -> list[int]:
    """The arm's base, and the bodies of any other robot, which stands still."""
    above = ancestors(model, model.body_parentid[model.jnt_bodyid[joints[0]]])
    loose = model.jnt_bodyid[model.jnt_type == FREE]
    driven = model.jnt_bodyid[model.actuator_trnid[model.actuator_trntype == 0, 0]]
    return above + [
        body
        for body in range(1, model.nbody)
        if not links[body]
        and np.isin(driven, ancestors(model, body)).any()
        and not np.isin(loose, ancestors(model, body)).any()
    ]


def _spheres(cloud: np.ndarray, rng: np.random.Generator) -> list[tuple[np.ndarray, float]]:
    if len(cloud) < _SPHERES:
        return []
    cloud = cloud[rng.permutation(len(cloud))[:2000]]
    with warnings.catch_warnings(action="ignore"):  # of a cluster that is left empty
        centres, labels = kmeans2(cloud, _SPHERES, minit="points", rng=rng)
    distances = np.linalg.norm(cloud - centres[labels], axis=1)
    return [(centres[k], np.percentile(distances[labels == k], 98)) for k in np.unique(labels)]
