"""Choosing the columns of a wide observation.

An observation may have 20,000 columns, images aside. A robot's model grows with the square of its
columns, so beyond 200 a transfer first plays for 600 steps, which count as learner steps, and keeps
only some:

- the columns that the scenario names, `robot` included if it lists at most 200;
- up to 96 more whose changes follow the robot's actions and motion, leaving out those that repeat
  others;
- for the expert, within those 96, columns that change smoothly. Its policy gets a linear estimate
  of the rest, so one that needs more of them transfers worse.

A note gives the counts. `dail describe` looks for a column's velocity or copy only within its block
of 256.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import cast

import numpy as np

from dail.core.episodes import Episode
from dail.core.observations import ObservationForm
from dail.core.specs import Spec
from dail.robots.gymnasium import GymnasiumRobot
from dail.sampling.sampler import Sampler
from dail.scenarios.domains import Domain
from dail.scenarios.layout import Layout

WIDE = 200  # observation columns; up to here, methods read them all
LOOKING_STEPS = 600  # of play, to choose on
_MOST_CHOSEN = 96
_ACTION_HISTORY = 4
_RESPONSIVE = 0.15  # the share of a column's change that the robot's motion must explain
_SMOOTH = 0.5  # correlation of a column with its own last value; white noise has none
_NEW = 0.05  # the share of its spread that the columns chosen before must leave unexplained


def is_wide(spec: Spec) -> bool:
    """Whether the observation is a list of more than `WIDE` numbers."""
    return spec.observation_dim > WIDE and not spec.sees_pixels


def named_columns(layout: Layout) -> list[int]:
    """The observation columns that the scenario names, with `robot` if that lists only a few."""
    groups = [layout.position_columns, *layout.object_columns, layout.gripper_columns]
    groups += [layout.body.joints, layout.body.steady, layout.body.velocity]
    groups += [list(each.columns) for each in (*layout.rotations, layout.body.base) if each]
    groups += [layout.body.columns] * (len(layout.body.columns) <= WIDE)
    return sorted(
        {each for group in groups for each in group if each < layout.spec.observation_dim}
    )


def choose_columns(layout: Layout, episodes: Sequence[Episode], *, scenery: bool) -> np.ndarray:
    """The named observation columns, and those that respond most to the robot in `episodes`.

    With `scenery`, others that change smoothly fill the places left, since a policy may read them.
    Columns that repeat what is chosen already are left out.
    """
    size = layout.spec.observation_dim
    named = named_columns(layout)
    before = np.concatenate([each.states[:-1, :size] for each in episodes])
    after = np.concatenate([each.states[1:, :size] for each in episodes])
    causes = np.linalg.qr(_standard(np.concatenate([_causes(layout, e) for e in episodes])))[0]
    by_chance = causes.shape[1] / len(causes)
    response = np.square(causes.T @ _standard(after - before)).sum(axis=0) - by_chance
    values = _standard(after)
    smoothness = (values * _standard(before)).sum(axis=0)
    scores = np.where(response > _RESPONSIVE, 1 + response, scenery * (smoothness - _SMOOTH))
    chosen = list(named)
    basis = np.linalg.qr(values[:, named])[0]
    for column in np.argsort(-scores)[: (scores > 0).sum()].tolist():
        left = values[:, column] - basis @ (basis.T @ values[:, column])
        if (share := np.linalg.norm(left)) > _NEW:
            chosen = [*chosen, column]
            basis = np.column_stack([basis, left / share])
        if len(chosen) >= len(named) + _MOST_CHOSEN:
            break
    return np.unique(chosen).astype(np.int64)


def _causes(layout: Layout, episode: Episode) -> np.ndarray:
    """For each step: the last few actions, and how the effector and the objects moved."""
    padded = np.pad(episode.actions, [(_ACTION_HISTORY, 0), (0, 0)])
    past = [padded[age + 1 : age + 1 + len(episode)] for age in range(_ACTION_HISTORY)]
    moves = [np.diff(read(episode.states), axis=0) for read in (layout.effector, layout.objects)]
    return np.hstack(past + moves)


def _standard(rows: np.ndarray) -> np.ndarray:
    """Each column with mean 0 and length 1, or all zeros if it never varies."""
    centred = rows - rows.mean(axis=0)
    return centred / np.where(np.ptp(rows, axis=0) > 0, np.linalg.norm(centred, axis=0), np.inf)


def with_goals(kept: np.ndarray, spec: Spec) -> np.ndarray:
    """The state columns of a narrowed state: the `kept` observation columns, then both goals."""
    return np.r_[kept, spec.observation_dim : spec.state_dim].astype(np.int64)


def narrowed(domain: Domain, kept: np.ndarray) -> Domain:
    """The same domain and environments, with only the `kept` observation columns in its states."""
    layout = domain.layout
    columns = with_goals(kept, domain.spec)
    place = {column: index for index, column in enumerate(columns.tolist())}

    def sampler(wide: Sampler | None) -> Sampler | None:
        if wide is None:
            return None
        robot = cast(GymnasiumRobot, wide.robot).seen_as(_narrow_spec(wide.spec, kept))
        return Sampler(lambda: robot, any_step=wide.any_step)

    return replace(
        domain,
        layout=layout.moved(_narrow_spec(domain.spec, kept), place),
        sampler=sampler(domain.sampler),
        proxy_sampler=sampler(domain.proxy_sampler),
        recordings=[replace(each, states=each.states[:, columns]) for each in domain.recordings],
    )


def _narrow_spec(spec: Spec, kept: np.ndarray) -> Spec:
    form = ObservationForm(spec.own_form.parts, spec.own_form.sources[with_goals(kept, spec)])
    return replace(spec, observation_shape=(len(kept),), form=form)
