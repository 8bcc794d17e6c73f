"""Points on a MuJoCo model's geoms."""

import mujoco
import numpy as np

_SHAPES = mujoco.mjtGeom
_MOST_VERTICES = 3000


def directions(count: int) -> np.ndarray:
    """[count, 3] unit vectors, spread evenly."""
    heights = np.linspace(-1, 1, count)
    angles = np.pi * (3 - np.sqrt(5)) * np.arange(count)
    across = np.sqrt(1 - heights**2)
    return np.column_stack([across * np.cos(angles), across * np.sin(angles), heights])


def outermost(points: np.ndarray, count: int) -> np.ndarray:
    """The index of the farthest of [N, 3] `points` in each of `count` `directions`."""
    columns = np.ascontiguousarray(points.T, float)
    # One direction at a time: all at once take gigabytes for a gripper in all its poses.
    return np.array([(each @ columns).argmax() for each in directions(count)])


def surface(model: mujoco.MjModel, data: mujoco.MjData, bodies: list[int]) -> np.ndarray:
    """[N, 3] points on the `outline` of these `bodies`, in `data`'s pose."""
    return points_on(model, data, outline(model, bodies))


def points_on(model: mujoco.MjModel, data: mujoco.MjData, geoms: list[int]) -> np.ndarray:
    """[N, 3] points on these `geoms`, in `data`'s pose."""
    clouds = [
        _own_points(model, geom) @ data.geom_xmat[geom].reshape(3, 3).T + data.geom_xpos[geom]
        for geom in geoms
    ]
    return np.concatenate([np.zeros((0, 3)), *clouds])


def outline(model: mujoco.MjModel, bodies: list[int]) -> list[int]:
    """The geoms of these `bodies`: for each, those that collide, or else those that are seen."""
    found: list[int] = []
    for body in bodies:
        geoms = np.flatnonzero(
            (model.geom_bodyid == body) & (model.geom_type > _SHAPES.mjGEOM_HFIELD.value)
        )
        solid = geoms[(model.geom_contype | model.geom_conaffinity)[geoms] > 0]
        found += (solid if solid.size else geoms).tolist()
    return found


def _own_points(model: mujoco.MjModel, geom: int) -> np.ndarray:
    kind = model.geom_type[geom]
    size = model.geom_size[geom]
    if model.geom_dataid[geom] >= 0:
        mesh = model.geom_dataid[geom]
        vertices = model.mesh_vert[model.mesh_vertadr[mesh] :][: model.mesh_vertnum[mesh]]
        faces = vertices[model.mesh_face[model.mesh_faceadr[mesh] :][: model.mesh_facenum[mesh]]]
        # By area, since a flat side has vertices only at its corners.
        rng = np.random.default_rng(0)
        areas = np.linalg.norm(np.cross(*(faces[:, 1:] - faces[:, :1]).swapaxes(0, 1)), axis=1)
        shares = areas.astype(float) / areas.sum(dtype=float)
        drawn = faces[rng.choice(len(faces), _MOST_VERTICES, p=shares)]
        inside = (drawn * rng.dirichlet(np.ones(3), len(drawn))[..., None]).sum(axis=1)
        return np.vstack([inside, vertices[outermost(vertices, 200)]])
    if kind == _SHAPES.mjGEOM_BOX.value:
        grid = np.stack(np.meshgrid(*[np.linspace(-1, 1, 9)] * 3), axis=-1).reshape(-1, 3)
        return size * grid[np.abs(grid).max(axis=1) == 1]
    ball = directions(40)
    if kind == _SHAPES.mjGEOM_ELLIPSOID.value:
        return size * ball
    if kind == _SHAPES.mjGEOM_CYLINDER.value:
        ball = ball[1:-1] * [1, 1, 0] / np.linalg.norm(ball[1:-1, :2], axis=1, keepdims=True)
    axis = np.linspace(-1, 1, 12)[:, None, None] * [0, 0, size[1]]
    return (size[0] * ball + axis * (kind != _SHAPES.mjGEOM_SPHERE.value)).reshape(-1, 3)
