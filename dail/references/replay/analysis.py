"""What a set of demonstrations shows: which of them to keep, and what their moves are tied to."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from dail.core.arrays import Affine, picking, side_by_side
from dail.core.episodes import Episode
from dail.references.replay.anchors import START, WORLD, Anchors, relative
from dail.references.replay.cutting import destinations
from dail.references.replay.demonstration import Demonstration, demonstrations
from dail.references.replay.screening import left_out
from dail.scenarios.layout import Layout
from dail.scenarios.recorded import Label

_MOST = 100  # demonstrations
_STEADIER = 0.5  # aiming must leave this share of the spread of where the hand meets the object


@dataclass(frozen=True)
class Analysis:
    """The demonstrations that are kept, and their `names`.

    Attributes:
        left_out: The reason for each other one, by its name.
        turning: Whether each anchor has a rotation.
        first: The anchor that most of them move first.
        aimed: See `Anchors`.
    """

    shown: list[Demonstration]
    names: list[str]
    left_out: dict[str, str]
    turning: list[bool]
    first: int
    aimed: int | None

    @property
    def anchor_names(self) -> list[str]:
        """By their index."""
        objects = [f"object {index + 1}" for index in range(self.shown[0].objects)]
        return ["the world", "its start", *objects, "the goal"]

    @property
    def usual_anchors(self) -> list[str]:
        """What the approaches and the moves of a usual demonstration are tied to, in order."""
        usual = np.argsort([len(each.moves) for each in self.shown])[len(self.shown) // 2]
        pairs = zip(self.shown[usual].moves_or_reach, destinations(self.shown)[usual], strict=True)
        anchors = [each for move, end in pairs for each in (move.index, end.anchor)]
        return [self.anchor_names[each] for each in anchors if each != START]


def analyse(layout: Layout, episodes: Sequence[Episode], labels: Sequence[Label]) -> Analysis:
    """Of the first hundred of the expert's `episodes`."""
    episodes, labels = episodes[:_MOST], labels[:_MOST]
    anchors, turning = anchors_of(layout)
    reasons = left_out(demonstrations(layout, episodes, anchors), [e.failed for e in labels])
    kept = [index for index in range(len(episodes)) if index not in reasons]
    episodes = [episodes[index] for index in kept]
    shown = demonstrations(layout, episodes, anchors)
    moved = [each.moves[0].index for each in shown if each.moves]
    first = int(np.bincount(moved).argmax()) if moved else WORLD
    if len(moved) > 2 and _has_goal(layout) and not any(turning) and _is_aimed(shown, first):
        anchors = replace(anchors, aimed=first)
        shown = demonstrations(layout, episodes, anchors)
    reasons_by_name = {labels[index].name: reason for index, reason in reasons.items()}
    names = [labels[index].name for index in kept]
    return Analysis(shown, names, reasons_by_name, turning, first, anchors.aimed)


def _has_goal(layout: Layout) -> bool:
    return layout.goal.size == layout.position_dim


def anchors_of(layout: Layout) -> tuple[Anchors, list[bool]]:
    """The anchors of a domain, and whether each has a rotation."""
    size = layout.position_dim
    nothing = np.zeros((layout.spec.state_dim, 12), np.float32)
    objects = [
        layout.objects.then(picking(range(start, start + size), layout.objects.size))
        for start in range(0, layout.objects.size, size)
    ]
    places = [layout.pick([]), layout.position, *objects, *[layout.goal] * _has_goal(layout)]
    shared = [False, *(bool(each and each.shared) for each in layout.rotations)]
    shared = (shared + [False] * len(places))[: len(places)]
    parts = []
    for index, place in enumerate(places):
        level = Affine(nothing[:, : 3 - place.size], np.zeros(3 - place.size, np.float32))
        upright = Affine(nothing[:, :9], np.eye(3, dtype=np.float32).ravel())
        parts += [place, level, (shared[index] and layout.rotation(index - START)) or upright]
    return Anchors(side_by_side(*parts)), shared


def _is_aimed(shown: Sequence[Demonstration], index: int) -> bool:
    """Whether the hand meets the object on a side that depends on the way to the goal."""
    poses = np.array([each.smooth[each.moves[0].start] for each in shown if each.moves])
    aimed = Anchors(picking(range(poses[0].size), poses[0].size), index)(
        poses.reshape(len(poses), -1)
    )
    plain, turned = (
        relative(x[:, index], x[:, START])[:, :2].std(axis=0).sum() for x in (poses, aimed)
    )
    return bool(turned < _STEADIER * plain)
