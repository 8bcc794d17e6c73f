"""Domains as the methods see them: with each named rotation as a matrix."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import zip_longest
from typing import TypeVar

import numpy as np

from dail.core.episodes import Episode
from dail.core.errors import InputError
from dail.core.observations import NOWHERE, ObservationForm
from dail.geometry.poses import Conversion, Poses
from dail.geometry.rotations import DEGREES
from dail.sampling.viewed import ViewedSampler, viewed
from dail.scenarios.column_groups import PointColumns, RotationColumns
from dail.scenarios.domains import Domain
from dail.scenarios.layout import Layout

STARTS = 8  # resets that show how a domain writes its rotations
NEAR_ZERO = 0.3  # radians
_FASTEST_TURN = 0.5  # radians in a step
_UNIT = 0.1  # how far a quaternion's length, or a matrix's rows, may be from those of a rotation
Located = TypeVar("Located", bound=PointColumns)


def shared_rotations(expert: Layout, learner: Layout) -> list[bool]:
    """For each effector and each object: whether both domains have its rotation."""
    return [all(pair) for pair in zip_longest(expert.rotations, learner.rotations)]


def posed_pair(
    expert: Domain, learner: Domain, starts: Callable[[Domain], np.ndarray], share: bool = True
) -> tuple[Domain, Domain]:
    """Both domains, posed. `starts` gives a few first states of one that has rotations.

    Unless `share`, no rotation is transferred, and the learner's hand keeps its first.
    """
    shared = [share and both for both in shared_rotations(expert.layout, learner.layout)]
    expert, learner = (
        _posed(each, starts(each), shared)
        if any(each.layout.rotations) or each.layout.body.base
        else each
        for each in (expert, learner)
    )
    return expert, learner


def _posed(domain: Domain, starts: np.ndarray, shared: list[bool]) -> Domain:
    layout, spec = domain.layout, domain.spec
    count = len(layout.hands)
    keys = [
        f"[{domain.name}] {key}" for key in ["effector"] * count + ["objects"] * len(layout.things)
    ]
    for index, each in enumerate(layout.rotations):
        if each:
            _check(each, starts[:, each.columns], keys[index])
    if layout.body.base:
        _check(layout.body.base, starts[:, layout.body.base.columns], f"[{domain.name}] base")
    chosen = {
        index: each
        for index, each in enumerate(layout.rotations)
        if each and (shared[index] or _may_jump(each, starts[:, each.columns]))
    }
    if not chosen:
        return domain

    check = partial(_check_angles, keys, chosen)
    check(domain.recordings)

    # Matrices go after the observation, which loses the columns that they stand for.
    own = [column for each in chosen.values() for column in each.columns]
    needed = {*layout.body.joints, *layout.body.steady}
    rewritten = {c: own.index(c) for c in own if c not in needed} | _copies(starts, own, needed)
    kept = [column for column in range(spec.observation_dim) if column not in rewritten]
    added = 9 * len(chosen)
    goals = range(spec.observation_dim, spec.state_dim)
    forth = np.array([*kept, *range(spec.state_dim, spec.state_dim + added), *goals])
    place = {column: index for index, column in enumerate(forth.tolist())}
    back = [
        len(forth) + rewritten[c] if c in rewritten else place[c] for c in range(spec.state_dim)
    ]
    matrices = dict(zip(chosen, len(kept) + np.arange(added).reshape(-1, 9), strict=True))
    conversions = tuple(
        Conversion(np.array(r.columns), matrices[i], r.format, _usual(r, starts[:, r.columns]))
        for i, r in chosen.items()
    )
    poses = Poses(conversions, forth, np.array(back))

    sources = np.append(spec.own_form.sources, [NOWHERE] * added)[forth]
    form = ObservationForm(spec.own_form.parts, sources)
    spec = replace(spec, observation_shape=(len(kept) + added,), form=form)
    layout = layout.moved(spec, place)
    rotations = list(layout.rotations)
    for index, each in chosen.items():
        columns = tuple(matrices[index].tolist())
        rotations[index] = replace(each, columns=columns, posed=True, shared=shared[index])
    robot = [column for column in layout.body.columns if column < len(kept)]
    robot += [c for index, own in matrices.items() if index < count for c in own.tolist()]
    return replace(
        domain,
        layout=replace(
            layout,
            hands=tuple(map(_with_rotation, layout.hands, rotations)),
            things=tuple(map(_with_rotation, layout.things, rotations[count:])),
            body=replace(layout.body, columns=robot),
        ),
        sampler=domain.sampler and ViewedSampler(domain.sampler, poses, spec, check),
        recordings=viewed(domain.recordings, poses),
        poses=poses,
        own_spec=domain.spec,
    )


def _with_rotation(point: Located, rotation: RotationColumns | None) -> Located:
    return replace(point, rotation=rotation)


def _may_jump(rotation: RotationColumns, starts: np.ndarray) -> bool:
    """A rotation vector that is held near zero can be read as it is."""
    is_plain = rotation.format == "rotvec" and not any(rotation.degrees)
    return not (is_plain and np.abs(starts).max() < NEAR_ZERO)


def _copies(starts: np.ndarray, own: list[int], needed: set[int]) -> dict[int, int]:
    """Other columns that repeat one of `own`, as an achieved goal may; and which one."""
    return {
        int(column): index
        for index, values in enumerate(starts[:, own].T)
        if np.ptp(values) > 0.1
        for column in np.flatnonzero((starts == values[:, None]).all(axis=0))
        if column not in needed and column not in own
    }


def _half_turn(rotation: RotationColumns) -> float:
    return 180.0 if rotation.format.endswith(DEGREES) else np.pi


def _usual(rotation: RotationColumns, starts: np.ndarray) -> np.ndarray:
    if rotation.format.startswith(("angle", "euler_xyz")):
        half = _half_turn(rotation)
        low, high = starts.min(axis=0), starts.max(axis=0)
        whole_circle = np.select([high > half, low < -half], [half, -half], 0)
        return np.where(high - low < half / 2, (low + high) / 2, whole_circle).astype("f")
    if rotation.format in ("wxyz", "xyzw") and starts.std(axis=0).max() > 0.2:
        return np.eye(4, dtype="f")[rotation.format.index("w")]  # as most libraries have it
    return starts.mean(axis=0).astype("f")


def _check(rotation: RotationColumns, starts: np.ndarray, key: str) -> None:
    values = starts[starts.any(axis=1)]  # the others are padding
    if rotation.format in ("wxyz", "xyzw"):
        misses = np.linalg.norm(values, axis=1) - 1
    elif rotation.format in ("matrix", "6d_rows", "6d_columns"):
        axes = values.reshape(-1, starts.shape[1] // 3, 3)
        misses = axes @ axes.mT - np.eye(axes.shape[1])
    else:
        misses = np.abs(values) > 4 * _half_turn(rotation)
    if np.abs(misses).max(initial=0) > _UNIT:
        worst = values[np.abs(misses).reshape(len(values), -1).max(axis=1).argmax()]
        raise InputError(
            f"{key}: its `rotation` reads {np.round(worst.astype(float), 2).tolist()}, which is no "
            f"rotation in {rotation.format}; correct its columns or `format`. Angles are in "
            f"radians, unless the format ends in {DEGREES}"
        )


def _check_angles(
    keys: list[str], rotations: dict[int, RotationColumns], episodes: list[Episode]
) -> None:
    """Angles that start near zero show their unit only once they move: by whole turns, and fast."""
    for index, rotation in rotations.items():
        for episode in episodes if rotation.format in ("angle", "euler_xyz", "rotvec") else ():
            angles = episode.states[:, rotation.columns]
            fast = np.percentile(np.abs(np.diff(angles, axis=0)), 75, axis=0)
            if ((np.ptp(angles, axis=0) > 4 * np.pi) & (fast > _FASTEST_TURN)).any():
                raise InputError(
                    f"{keys[index]}: its `rotation` runs from "
                    f"{angles.min():.3g} to {angles.max():.3g} in one episode, as degrees would; "
                    f"give it in radians, or end its `format` in {DEGREES}"
                )
