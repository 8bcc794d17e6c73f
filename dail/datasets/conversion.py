"""From recordings to episodes in dail's own units."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import zip_longest
from pathlib import Path
from typing import Any, Literal

import numpy as np

from dail.core.columns import keys_in, parse_columns, split_key
from dail.core.episodes import Episode
from dail.core.errors import InputError
from dail.core.observations import FLAT_KEY, NOWHERE, ObservationForm, Part
from dail.core.settings import Group, Texts
from dail.core.sources import digest
from dail.core.specs import Spec
from dail.datasets import read_recording
from dail.datasets.clock import at_one_rate
from dail.datasets.takes import Selection, Take
from dail.datasets.units import factors

log = logging.getLogger(__name__)
_MOTION = ("observations", "achieved", "desired", "actions")
_FAR_OUTSIDE = 4.5  # times the bound; a Gaussian policy that is logged before clipping stays within
_OFTEN_OUTSIDE = 0.01


class Columns(Group):
    """Which of a recording's columns are which, where its format does not say."""

    keys: Texts = ()
    split: str | None = None
    observation: str | None = None
    achieved_goal: str | None = None
    desired_goal: str | None = None
    clip_actions: bool = False
    joints: str | None = None
    joint_names: Texts = ()
    degrees: bool = False
    percent: bool = False
    signs: tuple[Literal[1, -1], ...] = ()
    zeros: tuple[float, ...] = ()


def read_takes(paths: Sequence[Path], columns: Columns) -> list[Take]:
    """Every take of files at one rate, `alike` and `arranged`."""
    selection = Selection(columns.keys, columns.split)
    takes = [
        each for path in paths for each in named(path, read_recording(path, selection).takes())
    ]
    return at_one_rate([arranged(each, columns) for each in alike(takes)], may_thin=False)


def named(path: Path, takes: Iterable[Take]) -> list[Take]:
    """The `takes` of the file at `path`, with that in their names."""
    return [replace(take, name=f"{path}: episode {take.name}") for take in takes]


def alike(takes: Sequence[Take]) -> list[Take]:
    """`takes` in the units of the first, whose columns they must have."""
    return [_like(takes[0], each) for each in takes]


def _like(first: Take, take: Take) -> Take:
    """`take` in the units of the `first`, whose columns it must have."""
    for theirs, ours in ((first.keys, take.keys), (first.names, take.names)):
        if theirs and ours and theirs != ours:
            own, other = next(pair for pair in zip_longest(ours, theirs) if pair[0] != pair[1])
            raise InputError(
                f"{take.name} has {own} where {first.name} has {other}; record both alike, or "
                "list the keys that they share as columns.keys"
            )
    converted = {
        key: getattr(take, key) * factors(units, first.units[key])
        for key, units in take.units.items()
        if len(units) == len(first.units.get(key, ())) and units != first.units.get(key, ())
    }
    return replace(take, units=first.units, **converted) if converted else take


def in_order_of(take: Take, spec: Spec) -> Take:
    """`take`, with each key's columns where the environment of `spec` has that key."""
    own = {name.replace("/", "."): each for name, each in spec.columns_by_key.items()}
    places = [own.get(name.replace("/", "."), [NOWHERE] * size) for name, size in take.keys]
    found = np.array([column for each in places for column in each], np.int64)
    if not spec.form or len(found) != spec.observation_dim:
        return take
    usual = np.arange(len(found))
    if ((found == usual) | (found == NOWHERE)).all():
        return take
    if not np.array_equal(np.sort(found), usual):
        raise InputError(
            f"{take.name} has the keys {', '.join(name for name, _ in take.keys)}, and the "
            f"environment an observation {spec.own_form.summary()}; list them in its order as "
            "columns.keys"
        )
    return replace(take, observations=take.observations[:, np.argsort(found)], keys=())


def by_index(text: str, take: Take) -> str:
    """Columns that are named by one of the take's own `keys`, as columns of `observation`."""
    names = [name for name, _ in take.keys]
    if not {split_key(text, names)[0], *keys_in(text, names)} & (set(names) - {FLAT_KEY}):
        return text
    parts = tuple(Part((name,), (size,)) for name, size in take.keys)
    size = sum(part.size for part in parts)
    spec = Spec(
        (size,), 0, np.zeros(0), np.zeros(0), 1, form=ObservationForm(parts, np.arange(size))
    )
    return f"{FLAT_KEY}{parse_columns(text, spec, 'the recording')}"


def infer_spec(takes: Sequence[Take], goal_dim: int) -> Spec:
    """The spec of a domain that has no environment. `goal_dim` serves if no goal is recorded."""
    first = takes[0]
    same = [take.actions for take in takes if take.actions.shape[1] == first.actions.shape[1]]
    low, high = first.action_bounds or (
        np.min([actions.min(axis=0) for actions in same], axis=0).astype(np.float32),
        np.max([actions.max(axis=0) for actions in same], axis=0).astype(np.float32),
    )
    goal = first.achieved if first.desired is None else first.desired
    horizon = max(len(take.actions) for take in takes)
    size = goal_dim if goal is None else goal.shape[1]
    return Spec((first.observations.shape[1],), size, low, high, horizon)


def takes_digest(takes: Sequence[Take]) -> str:
    """A digest of the motion as it was recorded, before actions are scaled or clipped."""
    arrays = (getattr(take, key) for take in takes for key in _MOTION)
    return digest(
        *(digest(each.astype(np.float32).tobytes()).encode() for each in arrays if each is not None)
    )


def check_actions(takes: Sequence[Take], spec: Spec, *, clip: bool) -> None:
    """Refuse actions that are in other units than the environment's, unless told to `clip`."""
    if clip or spec.choices or any(take.actions.shape[1] != spec.action_dim for take in takes):
        return
    low, high = (each.ravel().astype(np.float64) for each in (spec.action_low, spec.action_high))
    actions = np.concatenate([take.actions for take in takes])
    reach = np.abs(2 * actions - high - low) / np.where(high > low, high - low, np.inf)
    far, outside = np.percentile(reach, 99, axis=0), (reach > 1.01).mean(axis=0)
    column = int(far.argmax())
    text = (
        f"action {column} is recorded from {actions[:, column].min():.3g} to "
        f"{actions[:, column].max():.3g}, and its bounds are {low[column]:.3g} to "
        f"{high[column]:.3g}"
    )
    if far[column] > _FAR_OUTSIDE:
        raise InputError(
            f"{text}; record actions in the environment's units. If the robot itself clipped "
            "them, set columns.clip_actions = true in the scenario"
        )
    if outside[column] > _OFTEN_OUTSIDE:
        log.warning("warning: %s, so %.0f%% of them are clipped", text, 100 * outside[column])


def to_episodes(takes: Sequence[Take], spec: Spec, keep_terminal: bool = False) -> list[Episode]:
    """Goals that were not recorded are zeros. An action with no observation after it is dropped."""
    episodes = []
    for take in takes:
        blank = np.zeros((len(take.observations), spec.goal_dim))
        goals = [blank if goal is None else goal for goal in (take.achieved, take.desired)]
        found = [part.shape[1] for part in (take.observations, *goals, take.actions)]
        wanted = [spec.observation_dim, spec.goal_dim, spec.goal_dim, spec.action_dim]
        if found != wanted:
            raise InputError(
                f"{take.name} has {found} columns of observation, achieved goal, desired goal and "
                f"action, where {wanted} are needed; say which are which under `columns`"
            )
        states = np.hstack([take.observations, *goals], dtype=np.float32)
        if keep_terminal and take.terminated and len(states) == len(take.actions):
            states = np.vstack([states, states[-1:]])  # no value follows, so any state will do
        steps = len(states) - 1
        actions = spec.from_env_actions(take.actions[:steps])
        rewards = None if take.rewards is None else take.rewards[:steps, 0].astype(np.float32)
        if steps:
            episodes.append(Episode(states, actions, actions, rewards, None, take.terminated))
    if not episodes:
        raise InputError(f"{takes[0].name} and all others have one row; an episode needs two")
    return episodes


def rewarded_episodes(paths: Sequence[Path], spec: Spec) -> list[Episode]:
    """The episodes at `paths`, which must have rewards, in the units of `spec`."""
    takes = read_takes(paths, Columns())
    for take in takes:
        if take.rewards is None or (spec.goal_dim and take.desired is None):
            raise InputError(f"{take.name} lacks rewards or goals; record them too")
        if spec.choices and not np.isin(take.actions - spec.action_low, range(spec.choices)).all():
            raise InputError(
                f"{take.name} has actions that are not among the {spec.choices} choices"
            )
    check_actions(takes, spec, clip=False)
    return to_episodes(takes, spec, keep_terminal=True)


def arranged(take: Take, columns: Columns) -> Take:
    """`take`, with its final observation joined on and its columns as `columns` says."""
    whole = take.observations if take.final is None else np.vstack([take.observations, take.final])
    flat = Spec(whole.shape[1:], 0, np.zeros(0), np.zeros(0), 1)

    arrays: dict[str, Any] = {"observations": whole}
    units = dict(take.units)
    fields = {"observation": "observations", "achieved_goal": "achieved", "desired_goal": "desired"}
    for key, field in fields.items():
        if (text := getattr(columns, key)) is None:
            continue
        try:
            picked = parse_columns(by_index(text, take), flat, "the recording")
        except InputError as error:
            raise InputError(f'columns.{key} = "{text}" {error}') from None
        arrays[field] = whole[:, picked]
        if take.units:
            units[field] = tuple(take.units["observations"][column] for column in picked)
    keys = () if columns.observation else take.keys
    return replace(take, **arrays, final=None, keys=keys, units=units)
