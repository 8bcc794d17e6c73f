"""A domain's recordings as episodes, in the units of its effector.

Two fingers that read `+x` and `-x`, as a Panda's do, are read as their difference, whether an
expert's `gripper` names one of them or both.

With an `env` as well, the domain is evaluated there. First, 60 of a learner's logged actions are
repeated in it, and the log is refused if the effector moves over twice or under half as far.
Without one, its action bounds are the recording's own (Minari) or the extremes recorded, and `dail
evaluate DIR --env ENV` can evaluate it later.
"""

from dataclasses import replace
from itertools import chain
from typing import NamedTuple

import numpy as np

from dail.core.episodes import Episode, count_steps
from dail.core.errors import InputError
from dail.core.specs import Spec, check_width
from dail.datasets.conversion import check_actions, in_order_of, infer_spec, to_episodes
from dail.datasets.takes import Take
from dail.datasets.units import factors
from dail.scenarios.file import Scenario
from dail.scenarios.keys import DomainFile
from dail.scenarios.layout import Layout

LEAST_STEPS = 300  # no model can be fitted on fewer
_LEAST_SHOWN = 10  # steps of an expert, which may be only replayed


class Label(NamedTuple):
    """A recorded episode's `name`, and whether its own file says that it `failed`."""

    name: str
    failed: bool


def labels_of(takes: list[Take]) -> list[Label]:
    """One for each of their episodes. A reward counts only if it is a flag: it has two values."""
    takes = [each for each in takes if len(each.observations) > 1]
    rewards = [np.zeros(1) if each.rewards is None else each.rewards for each in takes]
    levels = np.unique(np.concatenate(rewards, axis=None))
    is_flag = len(levels) == 2 and all(each.rewards is not None for each in takes)
    return [
        Label(take.name, take.succeeded is False or bool(is_flag and own.max() < levels[1]))
        for take, own in zip(takes, rewards, strict=True)
    ]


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
    learner = scenario.learner
    is_only_logged = learner.recordings and not (learner.env or learner.mjcf or learner.model)
    goalless = all(take.desired is None for take in takes) and not is_only_logged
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
    places = [*layout.position_columns, *chain(*layout.object_columns), *goals]
    wanted[places] = next(filter(None, units[layout.position_columns]), "m")
    for rotation in filter(None, (*layout.rotations, layout.body.base)):
        wanted[list(rotation.columns)] = "rad"
    scales = factors(units.tolist(), wanted.tolist()).astype(np.float32)
    changes = sorted({f"{units[i]} to {wanted[i]}" for i in np.flatnonzero(scales != 1)})
    if not changes:
        return episodes, []
    converted = [replace(each, states=each.states * scales) for each in episodes]
    return converted, [f"the recordings' columns are converted from {', and from '.join(changes)}"]
