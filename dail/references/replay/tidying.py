"""Taking a person's imprecision out of pieces. A soft hand forgives it, and a stiff one does not.

A *row* has the fields of `Pieces` for one piece: its poses are relative to its anchor.
"""

from collections.abc import Sequence

import numpy as np

from dail.geometry.rotations import turn_between, turned
from dail.references.replay.anchors import placed, relative
from dail.references.replay.demonstration import rigid

Row = dict
_SAME_SPOT = 0.12  # of the size: places that are usually this near each other mean one place
_SLIGHT = 0.4  # radians: a smaller tilt or wobble was not meant
_CENTRED = 0.4  # of the hand's span: a grasp or a place this near an object's middle means that
_ABOVE = 0.08  # of the span. Fingers that fold reach further down as they close.
_CLEARANCE = 0.3  # of the span, added to the height at which an object is brought in
_JOINING = 0.4  # the least share of a piece in which the gap to the scene at hand may close


def agree(rows: Sequence[Row], field: str, size: float) -> None:
    """Bend like pieces so that the `field` comes to its end as is usual, as far as they agree."""
    if len(rows) < 3:
        return
    _end_alike(rows, field, size)
    paths = [row[field].copy() for row in rows]
    left = [np.linalg.norm(each[:, :3] - each[-1, :3], axis=1) for each in paths]
    left = [np.minimum.accumulate(each) for each in left]
    for row, path, distances in zip(rows, paths, left, strict=True):
        others = np.array(
            [
                [np.interp(-distances, -theirs, column) for column in each.T]
                for each, theirs in zip(paths, left, strict=True)
            ]
        ).transpose(2, 0, 1)  # [waypoints, rows, 12], each as far from its end as this one
        usual = np.median(others, axis=1)
        spread = np.median(np.linalg.norm((others - usual[:, None])[..., :3], axis=2), axis=1)
        share = np.clip(2 - 2 * spread / (_SAME_SPOT * size), 0, 1)
        share = np.minimum.accumulate(share[::-1])[::-1]
        if np.linalg.norm(usual[-1, :3] - path[-1, :3]) > _SAME_SPOT * size:
            continue  # it ends at a place of its own
        _shift(row, share[:, None] * (usual - path)[:, :3])
        turns = turn_between(path[:, 3:], rigid(usual)[:, 3:])
        is_slight = np.linalg.norm(turns, axis=1, keepdims=True) < _SLIGHT
        row[field][:, 3:] = turned(path[:, 3:], is_slight * share[:, None] * turns)
        soonest = np.clip(1 - np.linspace(0, 1, len(share)) / _JOINING, 0, 1)
        row["blend"] = np.minimum(row["blend"], np.maximum(1 - share, soonest))


def _end_alike(rows: Sequence[Row], field: str, size: float) -> None:
    places = np.array([row[field][-1, :3] for row in rows])
    shifts = np.median(places, axis=0) - places
    distances = np.linalg.norm(shifts, axis=1)
    for row, shift, distance in zip(rows, shifts, distances, strict=True):
        if np.median(distances) < _SAME_SPOT * size and distance < 2 * _SAME_SPOT * size:
            _shift(row, (1 - row["blend"][:, None]) * shift)


def from_above(row: Row, frame: np.ndarray, span: float) -> bool:
    """Whether the hand comes down on its end. The [1, 12] `frame` is the anchor's pose."""
    ways = placed(frame, row["hand"])[:, :3] - placed(frame, row["hand"][-1:])[:, :3]
    last = ways[np.argmax(np.linalg.norm(ways, axis=1) < span / 2)]
    return bool(last[2] > np.linalg.norm(last[:2]))


def fit_grasp(row: Row, frame: np.ndarray, span: float) -> None:
    """Make an approach `from_above` suit other scenes, and other fingers than the person's.

    The hand goes over the object, and comes straight down with a level wrist. It takes the middle
    if the person was near that, and stays a little above it.
    """
    poses = placed(frame, row["hand"])
    grasp = np.hstack([poses[-1:, :3], _levelled(poses[-1:, 3:])])
    way = frame[0, :3] - grasp[0, :3]
    grasp[0, :2] += way[:2] * (np.linalg.norm(way[:2]) < _CENTRED * span)
    grasp[0, 2] += (way[2] + _ABOVE * span) * (-_ABOVE < way[2] / span < _CENTRED)
    is_near = np.linalg.norm(poses[:, :2] - grasp[:, :2], axis=1) < span
    height = np.clip(poses[is_near, 2].max() - grasp[0, 2], span, 1.5 * span)
    shares = np.linspace(0, 1, len(poses))
    poses[:] = grasp
    poses[:, 2] += np.interp(shares, [0.3, 1], [height, 0])
    row["hand"], row["object"] = relative(frame, poses), relative(frame, poses)
    row["blend"] = np.interp(shares, [0, 0.5], [1, 0])
    row["shut"] = 0 * row["shut"]


def fit_place(row: Row, frame: np.ndarray, rest: np.ndarray, span: float, on_object: bool) -> None:
    """Make a carried object come straight down over the [3] place where it came to `rest`.

    If it is set `on_object` at the [1, 12] `frame`, near its middle, that is the place.
    """
    is_centred = on_object and np.linalg.norm(rest[:2] - frame[0, :2]) < _CENTRED * span
    places = placed(frame, row["object"])[:, :3]
    way = ((frame[0, :3] if is_centred else rest) - places[-1]) * [1, 1, 0]
    aside = (places - places[-1]) * [1, 1, 0]
    away = np.linalg.norm(aside, axis=1)
    if places[np.argmax(away < span / 2), 2] - rest[2] < _ABOVE * span:
        return  # it is slid in from the side
    kept = np.clip(away / (_CENTRED * span) - 1, 0, 1)[:, None]
    shifts = (1 - row["blend"][:, None]) * (way * (np.linalg.norm(way) < span) - (1 - kept) * aside)
    clear = np.minimum(places[:, 2] + _CLEARANCE * span, places[:, 2].max() + _ABOVE * span)
    is_late = np.arange(len(places)) >= places[:, 2].argmax()
    shifts[:, 2] = is_late * (clear - places[:, 2]) * np.minimum(away / (_ABOVE * span), 1)
    _shift(row, shifts @ frame[0, 3:].reshape(3, 3))


def steady(row: Row, field: str, frame: np.ndarray) -> None:
    """If the `field` only wobbles on its way to its last rotation, give it that one throughout.

    One that is nearly level is made level.
    """
    poses = placed(frame, row[field])
    vertical = poses[:, 9:]  # as the thing itself sees it
    turns = np.linalg.norm(turn_between(poses[:, 3:], poses[-1:, 3:]), axis=1)
    tilts = np.linalg.norm(vertical - vertical[-1], axis=1)
    if tilts.max() > 2 * _SLIGHT or turns[row["blend"] == 0].max(initial=0) > _SLIGHT:
        return
    poses[:, 3:] = _levelled(poses[-1:, 3:])
    row[field] = relative(frame, poses)


def _levelled(rotation: np.ndarray) -> np.ndarray:
    """The [1, 9] `rotation`, with an axis that is nearly vertical made so."""
    axes = rotation.reshape(3, 3)
    axis = axes[:, np.abs(axes[2]).argmax()]
    tilt = np.cross(axis, [0, 0, np.sign(axis[2])])
    return turned(rotation, tilt[None] * (np.linalg.norm(tilt) < _SLIGHT / 2))


def _shift(row: Row, shifts: np.ndarray) -> None:
    for key in ("hand", "object"):
        row[key][:, :3] += shifts
