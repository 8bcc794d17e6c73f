"""Recordings of several robots as those of one: only the poses and the opening are kept."""

from dataclasses import replace

import numpy as np

from dail.core.errors import InputError
from dail.core.sources import Sources
from dail.core.specs import take_columns
from dail.datasets.clock import at_one_rate
from dail.datasets.conversion import infer_spec, to_episodes
from dail.datasets.takes import ROTATION, Take, widths
from dail.scenarios.column_groups import PointColumns
from dail.scenarios.file import Scenario
from dail.scenarios.fingers import with_both_fingers
from dail.scenarios.keys import DomainFile, PointFile, RecordingFile
from dail.scenarios.layout import Layout
from dail.scenarios.parsing import parse_layout, with_named_goal
from dail.scenarios.reading import Reading, read_files, with_own_keys
from dail.scenarios.recorded import in_one_unit, state_units


def read_mixed(file: DomainFile, scenario: Scenario) -> Reading:
    """An expert's `recordings`, of which some are tables with keys of their own."""
    sources: Sources = {}
    found: list[tuple[Take, dict[str, np.ndarray]]] = []
    for index, table in enumerate(file.recording_tables):
        own = {key: getattr(table, key) for key in table.model_fields_set - {"path", "frame"}}
        merged = file.model_copy(update=own | {"recordings": (table.path,)})
        try:
            reading = read_files(merged, scenario, is_expert=True, has_env=False)
            found += zip(reading.takes, _poses(reading, table), strict=True)
        except InputError as error:
            raise InputError(f"recordings[{index}]: {error}") from error
        sources |= {f"{name} [{index}]": digest for name, digest in reading.sources.items()}
    shapes = [
        {key: width for key, width in widths(poses) if not key.endswith(ROTATION)}
        for _, poses in found
    ]
    for (take, _), shape in zip(found, shapes, strict=True):
        if shape != shapes[0]:
            raise InputError(
                f"{take.name} has the columns {shape}, and {found[0][0].name} {shapes[0]}; name "
                "the same things for each of `recordings`"
            )
    keys = [key for key in found[0][1] if all(key in poses for _, poses in found)]
    takes = [_of_poses(take, {key: poses[key] for key in keys}) for take, poses in found]
    takes = at_one_rate(takes, may_thin=True)
    return Reading(takes, with_own_keys(_table(file, keys), takes[0]), sources)


def _poses(reading: Reading, table: RecordingFile) -> list[dict[str, np.ndarray]]:
    """Each take's [T, columns] positions, matrices and opening, in the common frame."""
    file, takes = reading.file, reading.takes
    spec = infer_spec(takes, 0)
    layout = parse_layout(file, with_named_goal(file, spec, "the recording"), "the recording")
    columns = np.arange(spec.state_dim) if layout.spec is spec else layout.spec.columns_in(spec)
    episodes = [
        replace(each, states=take_columns(each.states, np.asarray(columns)))
        for each in to_episodes(takes, spec)
    ]
    units = np.append(state_units(takes[0], spec), "")[np.asarray(columns)]
    states = [each.states for each in in_one_unit(episodes, units, layout)[0]]
    layout = replace(with_both_fingers(layout, np.vstack(states)), frame=table.frame)
    return [_read(layout, each) for each in states]


def _read(layout: Layout, states: np.ndarray) -> dict[str, np.ndarray]:
    poses = {"goal": layout.goal(states)} if layout.goal.size else {}
    points: dict[str, PointColumns] = {}
    for index, limb in enumerate(layout.limbs):
        points[f"effector {index}"] = limb.hand
        if limb.has_gripper:
            poses[f"gripper {index}"] = limb.openings(states)
    points |= {f"object {index + 1}": each for index, each in enumerate(layout.things)}
    for key, point in points.items():
        poses[key], matrices = layout.pose_of(point, states)
        if matrices is not None:
            poses[key + ROTATION] = matrices
    return poses


def _of_poses(take: Take, poses: dict[str, np.ndarray]) -> Take:
    """The robots' own actions have nothing in common, so the effector's steps stand for them."""
    steps = np.diff(poses["effector 0"], axis=0)
    rewards = None if take.rewards is None else take.rewards[-len(steps) :]
    observations = np.hstack(list(poses.values()))
    facts = {"period": take.period, "succeeded": take.succeeded}
    return Take(take.name, observations, steps, rewards, keys=widths(poses), **facts)  # type: ignore[arg-type]


def _table(file: DomainFile, keys: list[str]) -> DomainFile:
    hands, objects = (
        [k for k in keys if k.startswith(kind) and not k.endswith(ROTATION)]
        for kind in ("effector", "object")
    )
    is_symmetric = all(each.symmetric for each in file.effectors)
    grippers = (key.replace("effector", "gripper") for key in hands)
    table = {
        "effector": tuple(
            PointFile(position=k, symmetric=is_symmetric and k + ROTATION in keys) for k in hands
        ),
        "gripper": tuple(key if key in keys else "none" for key in grippers),
        "goal": "goal" if "goal" in keys else None,
    }
    unused = dict.fromkeys(("joints", "steady", "robot"))
    return file.model_copy(update=table | unused | {"objects": tuple(objects)})
