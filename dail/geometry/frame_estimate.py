"""Estimating the frame: the change that lays the learner's first scenes over the expert's.

Clouds of play are ambiguous by a quarter turn. The starts say more, since they show where the
effector, the objects and the goal lie relative to each other.

- The scale: a change between metres, centimetres, millimetres and inches, unless every length in
  the scenes agrees on another factor. A change that only one length suggests must show in the
  positions' own size too. A small arm with a model gets the ratio of the two hands' openings.
- The turn: the one that lays the scenes over each other best; 0 or a quarter turn where that fits
  as well. Where positions leave it open, the objects' usual rotations decide, or else the hands',
  or the axes along which their fingers close.
- The shift: brings the objects' means together; with no objects, all points'.
"""

from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist

from dail.geometry.frame import Frame

# Between metres and centimetres, millimetres or inches.
_UNIT_FACTORS = np.array([1, 100, 1000, 1 / 0.0254, 0.01, 0.001, 0.0254])
_SAME_LENGTH = 0.12  # as a logarithm; a spread from 100 scenes is a third of this off
_NEGLIGIBLE = 0.1  # of the scene's longest length
_RESAMPLES, _SIGMAS = 40, 3.0  # a turn is ruled out if it fits this many deviations worse
FEW_SCENES = 8
_COMPARED = 300  # scenes of each domain; the work grows with the square
_DECIDED_DEGREES, _HINTED_DEGREES = 25, 3
_USUAL = 0.6  # a rotation that never varies gives 2, and one that is spread all round gives 0
_OTHER_SHAPE = 0.15  # energy distance over the scenes' size; equal scenes give under 0.01


class Estimate(NamedTuple):
    """The best `frame`, and what the data left open.

    `size` is the scenes' extent in the expert's unit, and `alike` says whether both domains'
    scenes have one shape once they are laid over each other.
    """

    frame: Frame
    size: float
    turn_decided: bool
    alike: bool

    def doubts(self) -> list[str]:
        """What a user should check."""
        doubts = []
        if not self.turn_decided:
            doubts.append(
                "the data cannot decide the frame's turn, since the scenes look the same under "
                "several; declare yaw_degrees if it matters, as it does for a gripper's axis"
            )
        if not self.alike:
            doubts.append(
                "the two domains lay their scenes out differently, so the frame is only the "
                "nearest fit; check it against the robots' real places"
            )
        return doubts


def estimate_frame(
    theirs: np.ndarray,
    ours: np.ndarray,
    objects: int,
    rng: np.random.Generator,
    hint: int | None = None,
    closing: int | None = None,
    in_one_unit: float | None = None,
) -> Estimate:
    """From unpaired [scenes, points, position_dim] starts, each domain's in its own frame.

    The points are the effector, then as many `objects`, then any goals. A `hint` from
    `yaw_between` decides among the turns that the points leave open. Among a few scenes, which
    show little, the turn that lays the fingers' `closing` axes together decides, or its opposite.
    `in_one_unit` is the scale to give if there is no change of unit.
    """
    used = anchor_points(theirs, ours, 0)
    anchors = anchor_points(theirs, ours, objects)
    centres = [each[:, anchors].mean(axis=(0, 1), dtype=np.float64) for each in (theirs, ours)]
    magnitudes = [np.sqrt(np.square(each[:, used]).mean()) + 1e-12 for each in (theirs, ours)]
    theirs, ours = theirs[:, used] - centres[0], ours[:, used] - centres[1]

    scale = _scale(theirs, ours, magnitudes[0] / magnitudes[1])
    scale = in_one_unit if in_one_unit and scale == 1 else scale
    theirs, ours = theirs[:_COMPARED], ours[:_COMPARED]
    yaw, decided = _yaw(theirs, scale * ours, rng, hint) if ours.shape[2] > 1 else (0, True)
    if closing is not None and len(ours) < FEW_SCENES:
        turns = (np.array([closing, closing + 180]) + 179) % 360 - 179
        yaw, decided = int(turns[_apart(turns, yaw).argmin()]), True
    change = Frame(yaw_degrees=yaw, scale=scale).affine(ours.shape[2])
    size = max(float(_lengths(theirs).max()), 1e-9)
    shift = centres[0] - change(centres[1])
    if len(ours) < FEW_SCENES and objects:
        # So few objects have a mean that is far off. Within that error, the hands' starts decide.
        error = 2 * theirs[:, anchors[used]].std(axis=0).mean(axis=0) / np.sqrt(len(ours))
        by_hands = theirs[:, 0].mean(axis=0) - change(ours[:, 0].mean(axis=0))
        shift[:2] += by_hands.clip(-error, error)[:2]
    offset = np.round(shift, 2 - int(np.floor(np.log10(size))))
    x, y = (each.reshape(len(each), -1) for each in (theirs, change(ours)))
    energy = 2 * cdist(x, y).mean() - cdist(x, x).mean() - cdist(y, y).mean()
    frame = Frame(yaw_degrees=yaw, offset=tuple((offset + 0.0).tolist()), scale=scale)
    return Estimate(
        frame, size, decided, bool(energy < _OTHER_SHAPE * size) or len(ours) < FEW_SCENES
    )


def anchor_points(theirs: np.ndarray, ours: np.ndarray, objects: int) -> np.ndarray:
    """Flags the points that decide the shift: the objects, or else all. Padding never does.

    Objects lie on the table in both worlds, wherever each robot happens to hold its hand.
    """
    used = np.array(theirs.any(axis=(0, 2)) & ours.any(axis=(0, 2)))
    used[0] = True
    anchors = used & np.isin(np.arange(len(used)), range(1, 1 + objects))
    return anchors if anchors.any() else used


def _lengths(scenes: np.ndarray) -> np.ndarray:
    """What no turn changes: each point's spread, and the distance between each pair."""
    first, second = np.triu_indices(scenes.shape[1], 1)
    ways = np.concatenate([scenes - scenes.mean(axis=0), scenes[:, first] - scenes[:, second]], 1)
    return np.sqrt(np.square(ways).sum(axis=2).mean(axis=0))


def _scale(theirs: np.ndarray, ours: np.ndarray, magnitude: float) -> float:
    """A change of unit, unless every length agrees on another factor.

    Starts that hardly differ say nothing of a unit. So unless several lengths agree, the ratio of
    the positions' own `magnitude` must bear the change out.
    """
    lengths = np.array([_lengths(theirs), _lengths(ours)])
    telling = (lengths > _NEGLIGIBLE * lengths.max(axis=1, keepdims=True)).all(axis=0)
    if not telling.any():
        return 1.0
    ratios = np.log(lengths[0, telling] / lengths[1, telling])
    middle = np.median(ratios)
    gaps = np.abs(np.log(_UNIT_FACTORS) - middle)
    agree = (
        len(ratios) > 1 and len(ours) >= FEW_SCENES and np.abs(ratios - middle).max() < _SAME_LENGTH
    )
    if agree and gaps.min() > _SAME_LENGTH:
        return float(f"{np.exp(middle):.3g}")
    unit = float(_UNIT_FACTORS[gaps.argmin()])
    return unit if agree or abs(np.log(magnitude / unit)) < abs(np.log(magnitude)) else 1.0


def _yaw(
    theirs: np.ndarray, ours: np.ndarray, rng: np.random.Generator, hint: int | None
) -> tuple[int, bool]:
    """The plainest turn that fits about as well as the best, and whether no far one does."""
    weights = [
        rng.multinomial(len(each), np.full(len(each), 1 / len(each)), _RESAMPLES) / len(each)
        for each in (theirs, ours)
    ]
    degrees = np.arange(-179, 181)
    flat = theirs.reshape(len(theirs), -1)
    costs = np.zeros(360)
    resampled = np.zeros((360, _RESAMPLES))
    for index, yaw in enumerate(degrees.tolist()):
        turned = Frame(yaw_degrees=yaw).affine(ours.shape[2])(ours)
        distances = cdist(flat, turned.reshape(len(ours), -1))  # all that a turn changes
        costs[index] = distances.mean()
        resampled[index] = (weights[0] @ distances * weights[1]).sum(axis=1)
    best = costs.argmin()
    noise = _SIGMAS * (resampled - resampled[best]).std(axis=1) + 1e-6 * costs.max()
    possible = degrees[costs - costs[best] <= noise]
    if hint is not None and _apart(possible, degrees[best]).max() > _DECIDED_DEGREES:
        near = possible[_apart(possible, hint) <= _HINTED_DEGREES]
        possible, best = (
            (near, near[_apart(near, hint).argmin()] + 179) if len(near) else (possible, best)
        )
    plain = [each for each in (0, 90, -90, 180) if each in possible] or [int(degrees[best])]
    return plain[0], bool(_apart(possible, plain[0]).max() <= _DECIDED_DEGREES)


def _apart(degrees: np.ndarray, other: int) -> np.ndarray:
    return np.abs((degrees - other + 180) % 360 - 180)


def yaw_between(theirs: np.ndarray, ours: np.ndarray) -> int | None:
    """The degrees about the vertical from our usual rotations to theirs; None if none is usual.

    Both are [scenes, 9 * points] matrices, each domain's in its own frame.
    """
    first, second = (each.mean(axis=0).reshape(-1, 3, 3) for each in (theirs, ours))
    (xx, xy), (yx, yy) = (first @ second.mT).sum(axis=0)[:2, :2]
    if np.hypot(yx - xy, xx + yy) < _USUAL:
        return None
    return round(np.degrees(np.arctan2(yx - xy, xx + yy)))
