"""Reading a domain's recordings into takes, with a table that names those takes' own columns."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from dail.core.columns import keys_in, parse_columns
from dail.core.errors import InputError
from dail.core.sources import Sources, model_sources
from dail.core.specs import Spec
from dail.datasets import read_recording
from dail.datasets.choosing import check_one_task, chosen
from dail.datasets.clock import at_one_rate
from dail.datasets.conversion import alike, arranged, by_index, named, takes_digest
from dail.datasets.takes import PART_KINDS, ROTATION, Selection, Take
from dail.datasets.units import DEGREES
from dail.scenarios.file import Scenario
from dail.scenarios.keys import DomainFile, Point, SeenFile, as_point, listed
from dail.scenarios.seen_objects import image_keys, seen_objects


@dataclass(frozen=True)
class Reading:
    """The `takes` of a domain, the table for their columns, and digests of what was read."""

    takes: list[Take]
    file: DomainFile
    sources: Sources = field(default_factory=dict)


def read_files(file: DomainFile, scenario: Scenario, *, is_expert: bool, has_env: bool) -> Reading:
    """All of the table's `recordings`, which are paths. An environment has the table's keys."""
    parts = [key for text in file.named_columns() for key in keys_in(text)]
    parts = list(dict.fromkeys(key for key in parts if key.startswith(PART_KINDS)))
    selection = Selection(
        file.columns.keys, file.columns.split, () if has_env else parts, image_keys(file)
    )
    takes = []
    for path in map(scenario.resolve, map(str, file.recordings)):
        own = list(read_recording(path, selection).takes())
        try:
            own = chosen(own, file.episodes, file.task)
            if is_expert and not file.task:
                check_one_task(own)
        except InputError as error:
            raise InputError(f"{path}: {error}") from error
        takes += named(path, own)
    takes = [arranged(each, file.columns) for each in alike(takes)]
    sources: Sources = {}
    if seen_objects(file):
        from dail.scenarios.filmed import with_filmed_poses  # it needs OpenCV and MuJoCo

        hand, joints = _hand(takes, file, scenario)
        sources |= model_sources(scenario.resolve(str(file.mjcf)))
        takes, file = with_filmed_poses(takes, file, scenario, hand, joints)
    takes = at_one_rate(takes, may_thin=is_expert)
    sources[f"recording {', '.join(map(str, file.recordings))}"] = takes_digest(takes)
    if file.columns.joints:
        takes, file, models = _with_hand_poses(takes, file, scenario)
        sources |= models
    return Reading(takes, file if has_env else with_own_keys(file, takes[0]), sources)


def _hand(takes: list[Take], file: DomainFile, scenario: Scenario) -> tuple[Any, list[int]]:
    """The `Hand` that `mjcf` gives for takes of joint positions, and the columns of those."""
    from dail.envs.builtin.mjcf_hand import Convention, Hand  # it imports MuJoCo

    columns = file.columns
    point = file.only_effector
    width = takes[0].observations.shape[1]
    if not columns.joints:
        raise InputError("has a `camera`, which the arm's motion calibrates; give columns.joints")
    if not (file.mjcf and "effector" in file.model_fields_set) or file.env:
        raise InputError(
            "has columns.joints, which needs the robot's `mjcf`, a site or body in it as "
            "`effector`, and no `env`"
        )
    if columns.degrees and columns.percent:
        raise InputError("has both columns.degrees and columns.percent; keep one")
    flat = Spec((width,), 0, np.zeros(0), np.zeros(0), 1)
    try:
        joints = parse_columns(by_index(str(columns.joints), takes[0]), flat, "the recording")
    except InputError as error:
        raise InputError(f'columns.joints = "{columns.joints}" {error}') from None
    path = scenario.resolve(file.mjcf)
    units = takes[0].units.get("observations") or [""] * width
    degrees = columns.degrees or any(units[each] in DEGREES for each in joints)
    unit = "percent" if columns.percent else "degrees" if degrees else "radians"
    convention = Convention(unit, columns.signs, columns.zeros)
    hand = Hand(str(path), point.position, columns.joint_names, convention)
    hand.check(np.concatenate([each.observations[:, joints] for each in takes]))
    return hand, joints


def _with_hand_poses(
    takes: list[Take], file: DomainFile, scenario: Scenario
) -> tuple[list[Take], DomainFile, Sources]:
    """Takes of joint positions, with the pose of the hand that `mjcf` gives; and their table."""
    hand, joints = _hand(takes, file, scenario)
    point = file.only_effector
    width = takes[0].observations.shape[1]
    units = takes[0].units.get("observations") or [""] * width
    takes = [
        replace(
            each,
            observations=np.hstack([each.observations, hand.poses(each.observations[:, joints])]),
            units=each.units and {**each.units, "observations": (*units, *"mmm", *[""] * 9)},
        )
        for each in takes
    ]
    pose = {
        "position": f"observation[{width}:{width + 3}]",
        "rotation": f"observation[{width + 3}:{width + 12}]",
        "format": "matrix",
    }
    file = file.model_copy(update={"effector": point.model_copy(update=pose)})
    return takes, file, model_sources(scenario.resolve(str(file.mjcf)))


def with_own_keys(file: DomainFile, take: Take) -> DomainFile:
    """`file`, with columns that it names by the recording's own keys as those of `observation`."""
    keys = dict(take.keys)

    def with_rotation(point: Point | SeenFile) -> Point | SeenFile:
        table = as_point(point)
        rotation = table.position.strip() + ROTATION
        if table.rotation or rotation not in keys:
            return point
        return table.model_copy(update={"rotation": rotation, "format": "matrix"})

    def indexed(text: str) -> str:
        try:
            return by_index(text, take)
        except InputError as error:
            raise InputError(f'"{text}" {error}') from None

    hands = tuple(map(with_rotation, listed(file.effector)))
    points = {
        "effector": hands if len(hands) > 1 else hands[0],
        "objects": tuple(map(with_rotation, file.objects)),
    }
    given = {key: value for key, value in points.items() if key in file.model_fields_set}
    return file.model_copy(update=given).with_columns(indexed)
