"""What demonstrations show of pushing an object: where it is touched, and what each touch does."""

from collections.abc import Sequence

import numpy as np
from scipy.sparse.csgraph import shortest_path
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from dail.geometry.paths import spaced
from dail.geometry.rotations import nearest_rotation
from dail.references.replay.anchors import FIRST_OBJECT, START, WORLD, Anchors, relative
from dail.references.replay.demonstration import Demonstration, weighted
from dail.references.replay.pushing import Pushing

_NUDGE = 0.02  # of the size: a step of the object that shows what the push does
_SURROUNDED = 1.5 * np.pi  # radians of the object's outline that pushes must come from
# Shares of the object's radius: between contacts, between nodes, and from a node to the object.
_CONTACTS, _NODES, _CLEARANCE = 0.08, 0.17, 0.2
_LENGTHS = np.geomspace(0.01, 3, 14)
_CONSISTENT = 0.35  # the most by which like pushes may usually differ, as a share of their effect


def fit_pushing(shown: Sequence[Demonstration], anchors: Anchors) -> Pushing | None:
    """For demonstrations in a plane, with one object that has a rotation.

    None unless the object is pushed from all round, and brought to one pose.
    """
    size = shown[0].size
    samples = np.vstack([_pushes(each) for each in shown])
    if len(samples) < 30:
        return None
    middle = np.percentile(samples[:, :2], [5, 95], axis=0).mean(axis=0)
    radius = float(np.median(np.linalg.norm(samples[:, :2] - middle, axis=1)))
    samples = samples[np.linalg.norm(samples[:, :2] - middle, axis=1) < 2 * radius]  # not bounces
    contacts, twists = _usual_pushes(samples, radius)
    directions = _velocities(contacts, twists)
    headings = np.sort(np.arctan2(directions[:, 1], directions[:, 0]))
    widest_gap = np.diff(headings, append=headings[:1] + 2 * np.pi).max(initial=0)
    anchor, end, spread = _end(shown, radius)
    if len(contacts) < 8 or 2 * np.pi - widest_gap < _SURROUNDED or spread > size / 2:
        return None
    hands = [relative(each.poses[:, FIRST_OBJECT], each.poses[:, START]) for each in shown]
    nodes = _clear_places(samples[:, :2], np.vstack(hands)[:, :2], radius)
    starts = contacts - Pushing.standoff * radius * directions
    places = np.vstack([each.poses[:, START, :2] for each in shown])
    arrays = {
        "end": end,
        "contacts": contacts,
        "directions": directions,
        "lengths": radius * _LENGTHS,
        "effects": _effects(twists, radius * _LENGTHS, middle),
        "middle": middle,
        "nodes": nodes,
        "routes": _routes(nodes, starts, radius),
        "box": np.array([places.min(axis=0), places.max(axis=0)]),
    }
    arrays = {key: each.astype(np.float32) for key, each in arrays.items()}
    return Pushing(anchors=anchors, anchor=anchor, radius=radius, **arrays)


def _pushes(each: Demonstration) -> np.ndarray:
    """[N, 5]: the hand's place, and the object's shift and turn for a unit of the hand's way."""
    hand, thing = each.poses[:, START], each.poses[:, FIRST_OBJECT]
    frames = np.array(spaced(weighted(thing, each.size), _NUDGE * each.size))
    before, now, after = frames[:-2], frames[1:-1], frames[2:]
    places = [relative(thing[at], hand[at])[:, :2] for at in (before, now, after)]
    back, forth = (relative(thing[now], thing[at]) for at in (before, after))
    turns = np.arctan2(forth[:, 6], forth[:, 3]) - np.arctan2(back[:, 6], back[:, 3])
    twists = np.column_stack([(forth - back)[:, :2], turns])
    ways = np.linalg.norm(_velocities(places[1], twists), axis=1)
    slid = np.linalg.norm(np.diff(places, axis=0), axis=2).sum(axis=0)
    return np.hstack([places[1], twists / ways[:, None].clip(1e-12)])[slid < ways]


def _velocities(places: np.ndarray, twists: np.ndarray) -> np.ndarray:
    """Of the object's points at [N, 2] `places`, under [N, 3] shifts and turns."""
    return twists[:, :2] + twists[:, 2:] * places[:, ::-1] * [-1, 1]


def _usual_pushes(samples: np.ndarray, radius: float) -> tuple[np.ndarray, np.ndarray]:
    """Evenly spaced [pushes, 2] contacts, and their [pushes, 3] twists where those agree."""
    groups = KDTree(samples[:, :2]).query_ball_point(samples[:, :2], _CONTACTS * radius)
    is_free = np.ones(len(samples), bool)
    found = []
    for index in np.argsort([-len(each) for each in groups], kind="stable"):
        group = samples[groups[index]]
        usual = np.median(group, axis=0)
        misses = np.linalg.norm((group - usual)[:, 2:] * [1, 1, radius], axis=1)
        if is_free[index] and len(group) > 1 and np.median(misses) < _CONSISTENT:
            is_free[groups[index]] = False
            found.append(usual)
    contacts, twists = np.hsplit(np.reshape(found, (-1, 5)), [2])
    return contacts, twists / np.linalg.norm(_velocities(contacts, twists), axis=1, keepdims=True)


def _effects(twists: np.ndarray, lengths: np.ndarray, middle: np.ndarray) -> np.ndarray:
    """See `Pushing`. A steady push takes the object along an arc."""
    turns = twists[:, 2:] * lengths
    arcs = np.exp(0.5j * turns) * np.sinc(turns / (2 * np.pi)) * lengths
    places = arcs * (twists[:, :1] + 1j * twists[:, 1:2]) + np.exp(1j * turns) * complex(*middle)
    return np.stack([places.real, places.imag, turns])


def _end(shown: Sequence[Demonstration], radius: float) -> tuple[int, np.ndarray, float]:
    """The world or the goal, the object's usual [1, 12] last pose from there, and its spread."""
    lasts = np.array([each.smooth[-1] for each in shown])
    options = []
    for anchor in (WORLD, *range(FIRST_OBJECT + 1, lasts.shape[1])):
        ends = relative(lasts[:, anchor], lasts[:, FIRST_OBJECT])
        usual = np.median(ends, axis=0, keepdims=True)
        usual[:, 3:] = nearest_rotation(usual[:, 3:])
        spread = np.median(np.linalg.norm(weighted(ends - usual, radius), axis=1))
        options.append((anchor, usual, float(spread)))
    return min(options, key=lambda option: option[2])


def _clear_places(contacts: np.ndarray, visited: np.ndarray, radius: float) -> np.ndarray:
    """A grid around the object: beyond every contact, or where the hand has been without one."""
    spacing, clearance = _NODES * radius, _CLEARANCE * radius
    low, high = contacts.min(axis=0), contacts.max(axis=0)
    margin = clearance + 3 * spacing
    axes = [np.arange(a - margin, b + margin, spacing) for a, b in zip(low, high, strict=True)]
    grid = np.stack(np.meshgrid(*axes), axis=2).reshape(-1, 2)
    angles = np.linspace(0, 2 * np.pi, 32, endpoint=False)
    normals = np.array([np.cos(angles), np.sin(angles)])
    beyond = (grid @ normals - (contacts @ normals).max(axis=0)).max(axis=1)
    is_visited = KDTree(visited).query(grid)[0] < 0.7 * spacing
    is_clear = is_visited & (KDTree(contacts).query(grid)[0] > clearance)
    return grid[(is_clear | (beyond > clearance)) & (beyond < margin)]


def _routes(nodes: np.ndarray, starts: np.ndarray, radius: float) -> np.ndarray:
    """[starts, nodes]. A leap across unknown ground is allowed, at a price."""
    spacing = _NODES * radius
    steps, lasts = cdist(nodes, nodes), cdist(starts, nodes)
    between = shortest_path(steps + 20 * np.maximum(steps - 2.3 * spacing, 0))
    lasts += 20 * np.maximum(lasts - 1.5 * spacing - lasts.min(axis=1, keepdims=True) / 2, 0)
    return np.array([(each[:, None] + between).min(axis=0) for each in lasts])
