"""A URDF as a MuJoCo model that can be driven: its meshes found, and a servo on every joint.

A URDF has no servos, so each joint gets a position servo that suits its `effort`; a `mimic` joint
follows its leader. Its collision meshes must be STL or OBJ, and are looked for in and above its
folder. Expand any xacro first.
"""

import xml.etree.ElementTree as ET
from pathlib import Path

import mujoco

from dail.core.errors import InputError

_MESHES = (".stl", ".obj")  # those that MuJoCo reads
_COMPILER = {"strippath": "false", "fusestatic": "false", "discardvisual": "true"}
_COMPILER |= {"balanceinertia": "true", "boundmass": "1e-3", "boundinertia": "1e-8"}
_FULL_EFFORT = {"revolute": 0.15, "continuous": 0.15, "prismatic": 0.005}  # at this error, rad or m
_USUAL_EFFORT = 50.0  # newton metres
_LAG = 0.06  # seconds
_ROTOR = 5e-4  # the motor's inertia, over its stiffness; without it, light links shake


def read_urdf(path: Path) -> mujoco.MjSpec:
    """The model. A URDF has no servos, so theirs are plausible gains for each joint's effort."""
    try:
        robot = ET.parse(path).getroot()
    except (ET.ParseError, OSError) as error:
        raise InputError(
            f"cannot read {path} ({error}); give a URDF, with any xacro expanded"
        ) from None
    for link in robot.findall("link"):
        _keep_solids(link, path)
    for own in robot.findall("mujoco"):
        robot.remove(own)
    ET.SubElement(ET.SubElement(robot, "mujoco"), "compiler", _COMPILER)
    joints = [each for each in robot.findall("joint") if each.get("type") in _FULL_EFFORT]
    mimics = {joint: mimic for joint in joints if (mimic := joint.find("mimic")) is not None}
    for joint, mimic in mimics.items():
        joint.remove(mimic)
    spec = mujoco.MjSpec.from_string(ET.tostring(robot, "unicode"))
    spec.option.integrator = mujoco.mjtIntegrator.mjINT_IMPLICITFAST
    spec.option.cone = mujoco.mjtCone.mjCONE_ELLIPTIC
    spec.option.impratio = 10  # or what it grips would creep out
    for geom in spec.geoms:  # with MuJoCo's usual softness, a jaw sinks through a light object
        geom.priority = 1
        geom.solref[0] = 2.5 * spec.option.timestep
        geom.solimp[:2] = 0.99, 0.999
    from_the_base = [each.name for each in _joints_below(spec.worldbody)]
    for joint in sorted(joints, key=lambda each: from_the_base.index(each.get("name"))):
        _drive(spec, joint, mimics.get(joint))
    return spec


def _joints_below(body: mujoco.MjsBody) -> list[mujoco.MjsJoint]:
    return [*body.joints, *(joint for child in body.bodies for joint in _joints_below(child))]


def _keep_solids(link: ET.Element, path: Path) -> None:
    """Leave the link only what collides; or if nothing does, what is seen."""
    parts = link.findall("collision") or link.findall("visual")
    for part in link.findall("collision") + link.findall("visual"):
        link.remove(part)
    for number, part in enumerate(parts):
        if (mesh := part.find("geometry/mesh")) is not None:
            file = _mesh_file(mesh.get("filename", ""), path)
            if file is None:
                raise InputError(
                    f"{path} needs the mesh {mesh.get('filename')} as STL or OBJ, which is not in "
                    "or above its folder; put it there"
                )
            mesh.set("filename", str(file))
        solid = ET.SubElement(link, "collision", name=f"{link.get('name')}/{number}")
        solid.extend(each for each in part if each.tag in ("origin", "geometry"))


def _mesh_file(name: str, urdf: Path) -> Path | None:
    """`package://NAME/...` is looked for in the folders above the URDF, under any name."""
    parts = Path(name.rpartition("://")[2]).parts
    tails = [Path(*parts[start:]) for start in range(len(parts))]
    places = (folder / tail for tail in tails for folder in urdf.resolve().parents)
    files = (
        place if place.suffix.lower() in _MESHES else place.with_suffix(suffix)
        for place in places
        for suffix in _MESHES
    )
    return next(filter(Path.is_file, files), None)


def _drive(spec: mujoco.MjSpec, source: ET.Element, mimic: ET.Element | None) -> None:
    joint = next(each for each in spec.joints if each.name == source.get("name"))
    limit = source.find("limit")
    effort = float((limit is not None and limit.get("effort")) or 0) or _USUAL_EFFORT
    stiffness = effort / _FULL_EFFORT[str(source.get("type"))]
    joint.armature = _ROTOR * stiffness
    if mimic is not None:
        line = [float(mimic.get("offset", 0)), float(mimic.get("multiplier", 1))]
        tie = spec.add_equality(type=mujoco.mjtEq.mjEQ_JOINT, objtype=mujoco.mjtObj.mjOBJ_JOINT)
        tie.name1, tie.name2 = joint.name, mimic.get("joint")
        tie.data[:5] = [*line, 0, 0, 0]
        tie.solref[0] = 0.005
        return
    servo = spec.add_actuator(name=joint.name, target=joint.name, forcerange=[-effort, effort])
    servo.trntype = mujoco.mjtTrn.mjTRN_JOINT
    servo.biastype = mujoco.mjtBias.mjBIAS_AFFINE
    servo.gainprm[0] = stiffness
    servo.biasprm[:3] = [0, -stiffness, -_LAG * stiffness]
    if source.get("type") != "continuous":
        servo.ctrlrange = joint.range
