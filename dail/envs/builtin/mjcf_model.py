"""Reading a user's MuJoCo model: its names, its kinematic tree, and poses that it can be in."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import mujoco
import numpy as np

from dail.core.errors import InputError, unknown
from dail.envs.builtin.urdf import read_urdf
from dail.envs.kinematics import joint_limits

FREE, BALL, SLIDE, HINGE = (
    int(getattr(mujoco.mjtJoint, f"mjJNT_{name}")) for name in ("FREE", "BALL", "SLIDE", "HINGE")
)
OURS = "dail_"  # starts the name of whatever dail adds to a model
_SUFFIXES = (".xml", ".mjz", ".zip")  # MuJoCo picks its reader by these
_SETTLING_SECONDS = 2.0
_OVERLAP_POSES = 16
_OVERLAP = 0.002  # metres
_MOVED, _FALLING = 0.002, 0.5  # metres, and metres a second
_DIVERGED = [int(getattr(mujoco.mjtWarning, f"mjWARN_BADQ{n}")) for n in ("POS", "VEL", "ACC")]


@contextmanager
def loading(path: str) -> Iterator[None]:
    """Around MuJoCo's parsing and compiling of the file at `path`."""
    try:
        yield
    except InputError:
        raise
    except ValueError as error:
        raise InputError(f"MuJoCo cannot load {path}: {error}") from error


def read_spec(path: str) -> tuple[mujoco.MjSpec, np.ndarray]:
    """The model in a file, with a name on every joint, and its first keyframe's `qpos`.

    Keyframes lose their `qpos` and `ctrl`, which are too short once the model has more in it.
    """
    with loading(path):
        spec = _parsed(Path(path))
        if not spec.keys and Path(path).suffix.lower() != ".urdf":
            spec.compile()  # only then does it list the keyframes of attached models
            spec = spec if spec.keys else _parsed(Path(path))  # MuJoCo 3.3 can't attach it now
    first = np.array(spec.keys[0].qpos if spec.keys else [])
    for key in spec.keys:
        key.qpos, key.ctrl = [], []
    for index, joint in enumerate(spec.joints):
        joint.name = joint.name or f"{OURS}joint{index}"
    return spec, first


def _parsed(file: Path) -> mujoco.MjSpec:
    if file.suffix.lower() == ".urdf":
        return read_urdf(file)
    if file.is_file() and file.suffix not in _SUFFIXES:
        return mujoco.MjSpec.from_file(f"{file}.xml", {f"{file.name}.xml": file.read_bytes()})
    return mujoco.MjSpec.from_file(str(file))


def names(model: mujoco.MjModel, kind: str) -> list[str]:
    """The name of every "site", "body" or "joint", by id."""
    count = {"site": model.nsite, "body": model.nbody, "joint": model.njnt}[kind]
    return [getattr(model, kind)(index).name for index in range(count)]


def find(model: mujoco.MjModel, name: str, *kinds: str) -> tuple[str, int]:
    """The first of these `kinds` that has an element called `name`, and that element's id."""
    for kind in kinds:
        if name and name in names(model, kind):
            return kind, names(model, kind).index(name)
    valid = [n for kind in kinds for n in names(model, kind) if n and not n.startswith(OURS)]
    raise unknown(" or ".join(kinds), name, valid)


def find_joints(model: mujoco.MjModel, listed: str | None) -> list[int]:
    """The ids of the joints that are `listed` with commas between."""
    return [find(model, each.strip(), "joint")[1] for each in (listed or "").split(",") if each]


def ancestors(model: mujoco.MjModel, body: int) -> list[int]:
    """`body` and every body above it, but the world."""
    return [body, *ancestors(model, model.body_parentid[body])] if body else []


def bodies_below(model: mujoco.MjModel, body: int) -> list[int]:
    """`body` and every body that it carries."""
    return [each for each in range(model.nbody) if body in ancestors(model, each)]


def positions_of(model: mujoco.MjModel, joints: np.ndarray) -> np.ndarray:
    """The indices in `qpos` of these joints."""
    owners = np.searchsorted(model.jnt_qposadr, np.arange(model.nq), side="right") - 1
    return np.flatnonzero(np.isin(owners, joints))


def check_stable(data: mujoco.MjData, path: str) -> None:
    """MuJoCo resets a simulation that has diverged, and only counts that it did."""
    if any(data.warning[each].number for each in _DIVERGED):
        raise InputError(
            f'the simulation of {path} diverged; set <option integrator="implicitfast"/>, '
            "shorten its timestep, or lower its actuators' gains"
        )


def home_pose(
    model: mujoco.MjModel, key: np.ndarray, own: np.ndarray, objects: np.ndarray
) -> np.ndarray:
    """[nq]: the file's pose, or its first keyframe, `key`, as far as that goes.

    `own` are the file's joints, and `objects` the objects'. A robot's keyframe knows nothing of
    objects that were added to its scene, and MuJoCo would put them at the origin.
    """
    pose, robot = model.qpos0.copy(), positions_of(model, np.setdiff1d(own, objects))
    pose[robot if len(key) == len(robot) else positions_of(model, own)[: len(key)]] = key
    return pose


def settled(model: mujoco.MjModel, pose: np.ndarray, joints: np.ndarray, path: str) -> np.ndarray:
    """`pose`, with the objects on these `joints` where they come to rest while the robot waits."""
    data, free = mujoco.MjData(model), positions_of(model, joints)
    held, moving = np.setdiff1d(np.arange(model.nq), free), np.isin(model.dof_jntid, joints)
    data.qpos = pose
    for _ in range(int(_SETTLING_SECONDS / model.opt.timestep) * bool(free.size)):
        mujoco.mj_step(model, data)
        data.qpos[held], data.qvel[~moving] = pose[held], 0
    check_stable(data, path)
    if np.abs(data.qvel).max() > _FALLING:
        raise InputError(f"an object in {path} never comes to rest; put it on a table or a floor")
    return data.qpos.copy() if np.abs(data.qpos - pose).max() > _MOVED else pose


def meet_equalities(model: mujoco.MjModel, data: mujoco.MjData) -> bool:
    """Move the joints as little as will satisfy the equality constraints; whether that worked."""
    for _ in range(20):  # Gauss-Newton
        mujoco.mj_forward(model, data)
        if np.abs(data.efc_pos[: data.ne]).max(initial=0) < 1e-4:
            return True
        jacobian = np.zeros((data.ne, model.nv))
        for row, unit in zip(jacobian, np.eye(data.ne, data.nefc), strict=True):
            mujoco.mj_mulJacTVec(model, data, row, unit)
        change = np.linalg.lstsq(jacobian, -data.efc_pos[: data.ne], rcond=1e-4)[0]
        mujoco.mj_integratePos(model, data.qpos, change, 1.0)
    return False


def has_overlap(data: mujoco.MjData) -> bool:
    """Whether any two bodies are deeper in each other than resting contact explains."""
    return bool((data.contact.dist < -_OVERLAP).any())


def exclude_lasting_overlaps(spec: mujoco.MjSpec, model: mujoco.MjModel) -> None:
    """Parts of one robot whose hulls overlap in most poses are not meant to collide."""
    data = mujoco.MjData(model)
    rng = np.random.default_rng(0)
    joints = np.flatnonzero(np.isin(model.jnt_type, (SLIDE, HINGE)))
    low, high = joint_limits(model, joints).clip(-np.pi, np.pi)
    counts: Counter[tuple[int, int]] = Counter()
    for _ in range(_OVERLAP_POSES):
        data.qpos[model.jnt_qposadr[joints]] = rng.uniform(low, high)
        mujoco.mj_kinematics(model, data)
        mujoco.mj_collision(model, data)
        pairs = np.sort(model.geom_bodyid[data.contact.geom[data.contact.dist < 0]], axis=1)
        counts.update(
            {
                (a, b)
                for a, b in pairs.tolist()
                if a and model.body_rootid[a] == model.body_rootid[b]
            }
        )
    bodies = spec.bodies
    for pair, count in counts.items():
        if 2 * count > _OVERLAP_POSES:
            for body in pair:
                bodies[body].name = bodies[body].name or f"{OURS}body{body}"
            spec.add_exclude(bodyname1=bodies[pair[0]].name, bodyname2=bodies[pair[1]].name)


def touches(model: mujoco.MjModel, data: mujoco.MjData, arm: list[int], hand: list[int]) -> bool:
    """Whether the bodies of an `arm` touch anything fixed, or each other but within the `hand`."""
    bodies = model.geom_bodyid[data.contact.geom[data.contact.dist < 0]].tolist()
    return any(
        (own in arm[1:] and not model.body_weldid[other])
        or (own in arm and other in arm and own not in hand)
        for pair in bodies
        for own, other in (pair, pair[::-1])
    )


def last_link(model: mujoco.MjModel, joints: int) -> str:
    """The name of the first body that so many `joints` move."""
    for body, name in enumerate(names(model, "body")):
        if name and np.isin(model.jnt_bodyid, ancestors(model, body)).sum() == joints:
            return name
    raise InputError(f"the model has no named link that {joints} joints move; correct `joints`")


def has_part(path: str, name: str) -> bool:
    """Whether the file at `path` has a site or a body of this `name`."""
    spec = read_spec(path)[0]
    return any(each.name == name for each in (*spec.sites, *spec.bodies))
