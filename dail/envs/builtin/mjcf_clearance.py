"""An arm's chain and outline, from its MuJoCo model, in a form that needs no MuJoCo."""

import copy
import warnings
from collections.abc import Sequence
from itertools import product

import mujoco
import numpy as np
from scipy.cluster.vq import kmeans2

from dail.envs.builtin.mjcf_model import FREE, ancestors
from dail.envs.builtin.mjcf_surfaces import outermost, outline, surface
from dail.envs.kinematics import joint_limits
from dail.geometry.chain import Chain
from dail.robots.arm import workspace
from dail.safety.room import ModelClearance

_FINGERTIPS, _LINKS = 0.004, 0.012  # metres above the floor
_SPHERES = 8  # for each link
_APART = 0.04  # of the arm's reach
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
    owners = [
        int(np.isin(model.jnt_bodyid[joints], ancestors(model, b)).sum())
        for b in range(model.nbody)
    ]
    links = [[body for body, own in enumerate(owners) if own == link] for link in range(count + 1)]
    links[0] = _standing(model, owners, joints)
    clouds = [(0, surface(model, data, [body])) for body in links[0]]
    clouds += [(link, surface(model, data, links[link])) for link in range(1, count)]
    clouds.append((count, np.concatenate([surface(model, each, links[count]) for each in poses])))
    low, high = joint_limits(model, joints).clip(chain.rest - np.pi, chain.rest + np.pi)
    tried = np.vstack([chain.rest, rng.uniform(low, high, (_POSES, count))])
    moved = chain.links(tried)

    corners = [
        (link, point)
        for link, cloud in clouds
        if link and len(cloud)
        for point in cloud[np.unique(outermost(cloud, 300 if link == count else 40))]
    ]
    corner_links, points = map(np.array, zip(*corners, (count, chain.home[:3, 3]), strict=True))
    points = _homogeneous(points)
    can_sink = np.ptp(np.einsum("npk,pk->np", moved[:, corner_links, 2], points), axis=0) > 1e-3
    can_sink[-1] = True
    heights = np.where(corner_links == count, _FINGERTIPS, _LINKS)

    spheres = [(link, *each) for link, cloud in clouds for each in _spheres(cloud, rng)]
    spheres = [each for each in spheres if each[0] or each[2] < reach / 4]  # not a whole table
    spheres += [(0, np.full(3, 1e3), 0.0), (count, chain.home[:3, 3], 0.0)]  # so that a pair exists
    centre_links, centres, radii = map(np.array, zip(*spheres, strict=True))
    centres = _homogeneous(centres)
    first, second = np.nonzero(centre_links[:, None] + 1 < centre_links)
    first, second = np.append(first, len(radii) - 2), np.append(second, len(radii) - 1)
    places = np.einsum("npjk,pk->npj", moved[:, centre_links, :3], centres)
    apart = np.linalg.norm(places[:, first] - places[:, second], axis=2)
    # Spheres are coarser than the parts in them. They may come as near as they do in any pose in
    # which those parts are well apart.
    distances = radii[first] + radii[second]
    pairs = np.c_[centre_links[first], centre_links[second]]
    is_free = _are_apart(
        model, data, joints, tried, links, pairs, apart < distances, _APART * reach
    )
    distances = np.minimum(distances, 0.95 * np.where(is_free, apart, np.inf).min(axis=0))
    can_meet = (apart < 1.02 * distances).any(axis=0)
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


def _are_apart(
    model: mujoco.MjModel,
    home: mujoco.MjData,
    joints: np.ndarray,
    poses: np.ndarray,
    links: list[list[int]],
    pairs: np.ndarray,
    asked: np.ndarray,
    margin: float,
) -> np.ndarray:
    """[poses, pairs], where `asked`: are links a `margin` apart, or as far as at `home`?"""
    data = copy.copy(home)
    geoms = [outline(model, bodies) for bodies in links]
    result = np.zeros_like(asked)

    def distance(pair: np.ndarray) -> float:
        ends = product(geoms[pair[0]], geoms[pair[1]])
        return min(
            (mujoco.mj_geomDistance(model, data, a, b, margin, None) for a, b in ends),
            default=margin,
        )

    at_home = {tuple(pair): distance(pair) for pair in np.unique(pairs, axis=0)}
    for pose, wanted, row in zip(poses, asked, result, strict=True):
        data.qpos[model.jnt_qposadr[joints]] = pose
        mujoco.mj_kinematics(model, data)
        for pair in np.unique(pairs[wanted], axis=0):
            least = at_home[tuple(pair)]
            row[(pairs == pair).all(axis=1)] = distance(pair) >= least - 0.3 * abs(least)
    return result


def _homogeneous(points: np.ndarray) -> np.ndarray:
    return np.c_[points, np.ones(len(points))].astype(np.float32)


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
