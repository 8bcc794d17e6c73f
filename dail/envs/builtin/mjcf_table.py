"""What dail adds to an arm that comes alone: a hand from another file, a table and a cube."""

import mujoco

from dail.core.errors import InputError, unknown
from dail.envs.builtin.mjcf_model import OURS, read_spec

CUBE = f"{OURS}cube"
HALF_CUBE = 0.025  # metres
# For each scene: how high the hand starts above the table, and the share of goals in the air.
SCENES = {"push": (0.03, 0.0), "pick": (0.135, 0.5)}


def mount_hand(arm: mujoco.MjSpec, path: str, site: str | None) -> None:
    """Put the model in the file at `path` on the arm's `site`, or on its only one."""
    hand, sites = read_spec(path)[0], {each.name: each for each in arm.sites}
    if site is None and len(sites) != 1:
        raise InputError(
            "say which of the arm's sites carries the hand, with `mount` in kwargs; "
            f"it has {', '.join(sites) or 'none, so add one'}"
        )
    if site is not None and site not in sites:
        raise unknown("site", site, sites)
    # A gripper's friction is tuned for its own contact options.
    arm.option.cone = max(arm.option.cone, hand.option.cone)
    arm.option.impratio = max(arm.option.impratio, hand.option.impratio)
    sites[next(iter(sites)) if site is None else site].attach_body(
        hand.worldbody.first_body(), "hand/", ""
    )


def add_table(spec: mujoco.MjSpec, height: float, half_cube: float, cube_mass: float) -> None:
    """A table at this `height` in metres, a light, and a cube."""
    world, shapes = spec.worldbody, mujoco.mjtGeom
    world.add_light(pos=[0, 0, 2])
    world.add_geom(
        type=shapes.mjGEOM_PLANE, pos=[0, 0, height], size=[1, 1, 0.1], rgba=[0.75, 0.7, 0.6, 1]
    )
    cube = world.add_body(name=CUBE, pos=[0, 0, height + half_cube])
    cube.add_freejoint()
    cube.add_geom(
        type=shapes.mjGEOM_BOX,
        size=[half_cube] * 3,
        mass=cube_mass,
        condim=4,
        rgba=[0.9, 0.5, 0.1, 1],
    )
