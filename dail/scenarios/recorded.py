"""A domain's recordings: what its table calls their columns, and their episodes."""

from dataclasses import replace
from itertools import chain
from pathlib import Path

import numpy as np

from dail.core.columns import parse_columns
from dail.core.episodes import Episode, count_steps
from dail.core.errors import InputError
from dail.core.sources import Sources, model_sources
from dail.core.specs import Spec, check_width
from dail.datasets.conversion import by_index, check_actions, in_order_of, infer_spec, to_episodes
from dail.datasets.takes import Take
from dail.datasets.units import DEGREES, factors
from dail.scenarios.file import DomainFile, Scenario, as_point
from dail.scenarios.layout import Layout

LEAST_STEPS = 300  # no model can be fitted on fewer
_LEAST_SHOWN = 10  # steps of an expert, which may be only replayed


def with_hand_poses(
    takes: list[Take], file: DomainFile, scenario: Scenario
) -> tuple[list[Take], DomainFile, Sources]:
    """Takes of joint positions, with the pose of the hand that `mjcf` gives; and their table."""
    from dail.envs.builtin.mjcf_hand import Hand  # it imports MuJoCo

    columns = file.columns
    point = as_point(file.effector)
    width = takes[0].observations.shape[1]
    if not (file.mjcf and "effector" in file.model_fields_set) or file.env:
        raise InputError(
            "has columns.joints, which needs the robot's `mjcf`, a site or body in it as "
            "`effector`, and no `env`"
        )
    flat = Spec((width,), 0, np.zeros(0), np.zeros(0), 1)
    try:
        joints = parse_columns(by_index(str(columns.joints), takes[0]), flat, "the recording")
    except InputError as error:
        raise InputError(f'columns.joints = "{columns.joints}" {error}') from None
    path = scenario.resolve(file.mjcf)
    units = takes[0].units.get("observations") or [""] * width
    degrees = columns.degrees or any(units[each] in DEGREES for each in joints)
    hand = Hand(str(path), point.position, columns.joint_names, degrees)
    hand.check(np.concatenate([each.observations[:, joints] for each in takes]))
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
    return takes, file, model_sources(Path(path))


def with_own_keys(file: DomainFile, take: Take) -> DomainFile:
    """`file`, with columns that it names by the recording's own keys as those of `observation`."""

    def indexed(text: str) -> str:
        try:
            return by_index(text, take)
        except InputError as error:
            raise InputError(f'"{text}" {error}') from None

    return file.with_columns(indexed)


def recorded(
    takes: list[Take],
    file: DomainFile,
    scenario: Scenario,
    spec: Spec | None,
    expert: Layout | None,
) -> tuple[Spec, list[Episode]]:
    """The domain's spec, unless its environment gave one, and its episodes."""
    # A play log, or a task with no goal, needs only the columns that the scenario points at.
    needed = ["achieved_goal", "desired_goal"]
    goalless = all(take.desired is None for take in takes) and bool(
        scenario.learner.env or scenario.learner.mjcf or scenario.learner.model
    )
    if expert or file.goal or goalless or (spec and spec.form):
        needed = needed[: any("achieved" in text.lower() for text in file.named_columns())]
    for key in needed:
        for take in takes:
            if getattr(take, key.removesuffix("_goal")) is None:
                raise InputError(
                    f"{take.name} has no {key}; say where it is, as in "
                    f'columns.{key} = "observation[0:2]"'
                )
    takes = [in_order_of(take, spec) for take in takes] if spec else takes
    spec = spec or infer_spec(takes, expert.spec.goal_dim if expert and not file.goal else 0)
    check_width(spec, "its recording")
    check_actions(takes, spec, clip=file.columns.clip_actions)
    episodes = [episode.motion_only() for episode in to_episodes(takes, spec)]
    least = LEAST_STEPS if expert else _LEAST_SHOWN
    if count_steps(episodes) < least:
        raise InputError(
            f"its recordings hold {count_steps(episodes)} steps; record {least} or more"
        )
    return spec, episodes


def state_units(take: Take, spec: Spec) -> np.ndarray:
    """The [state_dim] units that a recording names for the columns of its episodes, or ""."""
    sizes = {
        "observations": spec.observation_dim,
        "achieved": spec.goal_dim,
        "desired": spec.goal_dim,
    }
    return np.array([u for key, size in sizes.items() for u in take.units.get(key) or [""] * size])


def in_one_unit(
    episodes: list[Episode], units: np.ndarray, layout: Layout
) -> tuple[list[Episode], list[str]]:
    """Positions in the effector's unit and rotations in radians, and a note on what changed.

    `units` are those of the state's columns. A gripper's are left to the scenario's table.
    """
    wanted = units.astype(object)
    goals = range(layout.spec.observation_dim, layout.spec.state_dim)
    places = [*layout.hand.position, *chain(*layout.object_columns), *goals]
    wanted[places] = next(filter(None, units[layout.hand.position]), "m")
    for rotation in filter(None, (*layout.rotations, layout.body.base)):
        wanted[list(rotation.columns)] = "rad"
    scales = factors(units.tolist(), wanted.tolist()).astype(np.float32)
    changes = sorted({f"{units[i]} to {wanted[i]}" for i in np.flatnonzero(scales != 1)})
    if not changes:
        return episodes, []
    converted = [replace(each, states=each.states * scales) for each in episodes]
    return converted, [f"the recordings' columns are converted from {', and from '.join(changes)}"]
