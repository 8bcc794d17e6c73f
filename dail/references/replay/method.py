"""`replay` as a `Method`: from the demonstrations to their pieces."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from dail.control.gripper.linear import widest_opening
from dail.controllers.behaviours import Acting
from dail.core.arrays import Affine, picking, side_by_side
from dail.core.episodes import Episode
from dail.evaluation.motion import effector_paths, spread_of
from dail.experience.expert import ExpertExperience
from dail.method_base import Fitted, RetargetingMethod, Setup, TransferData
from dail.references.replay.anchors import FIRST_OBJECT, START, WORLD, Anchors, relative
from dail.references.replay.cutting import Demonstration, cut
from dail.references.replay.source import Grasp, Replay, scene_of
from dail.scenarios.layout import Layout

_MOST, _OF_A_POLICY = 100, 10  # demonstrations
_LINGER = 15  # steps after a policy's success, in which it lets go
_FUMBLE = 0.25  # a needless stroke of the fingers counts as a scene this share of the size away
_STEADIER = 0.5  # aiming must leave this share of the spread of where the hand meets the object


class ReplayMethod(RetargetingMethod):
    """For a few demonstrations. A policy gives some of its own."""

    needs_policy = False

    def is_default(self, setup: Setup) -> bool:
        return setup.is_between_effectors and bool(setup.expert.recordings)

    def why_not_this_expert(self, data: TransferData) -> str | None:
        layout = data.expert.layout
        if layout.position_dim not in (2, 3) or layout.objects.size % layout.position_dim:
            return "it needs an effector and objects that are positions in a plane or in space"
        return None

    def source(self, data: TransferData) -> Fitted:
        learner = data.learner.layout
        widest = widest_opening(learner, data.body.play()) if learner.has_gripper else 0.0
        return fit_replay(data.expert.layout, _episodes(data.expert), learner, widest)


def fit_replay(layout: Layout, episodes: list[Episode], learner: Layout, widest: float) -> Fitted:
    """Cut the expert's `episodes`, for a `learner` whose `widest` opening is so many metres."""
    size = max(spread_of(np.concatenate(effector_paths(layout, episodes))), 1e-9)
    anchors, turning = _anchors(layout)
    shown = _demonstrations(layout, episodes, anchors, size)
    moved = [each.moves[0].index for each in shown if each.moves]
    if len(moved) > len(shown) / 2:  # the others, in which nothing moved, have failed
        episodes = [episode for episode, each in zip(episodes, shown, strict=True) if each.moves]
        shown = [each for each in shown if each.moves]
    first = int(np.bincount(moved).argmax()) if moved else WORLD
    if len(moved) > 2 and _has_goal(layout) and not any(turning):
        anchors = replace(anchors, aimed=first if _is_aimed(shown, first) else None)
        shown = _demonstrations(layout, episodes, anchors, size)
    pieces, starts = cut(shown, turning)
    scenes = scene_of(np.array([each.smooth[0] for each in shown]), first, size)
    replay = Replay(
        pieces=pieces,
        scenes=scenes.astype(np.float32),
        costs=np.array([_FUMBLE * each.fumbles for each in shown], np.float32),
        starts=np.array(starts, np.float32),
        first=first,
        anchors=replace(_anchors(learner)[0], aimed=anchors.aimed),
        position_dim=learner.position_dim,
        size=size,
        grasp=Grasp(widest) if widest else None,
        turns=layout.turns_hand,
    )
    objects = [f"object {index + 1}" for index in range(layout.object_count)]
    names = ["the world", "its start", *objects, "the goal"]
    usual = np.argsort([len(each.moves) for each in shown])[len(shown) // 2]
    own = pieces.anchor[starts[usual] + 1 : [*starts, len(pieces.anchor)][usual + 1] - 1]
    return Fitted(
        replay, {"demonstrations": len(shown), "anchors": [names[i] for i in own.argmax(1)]}
    )


def _episodes(expert: ExpertExperience) -> list[Episode]:
    behaviour = Acting(expert.policy)
    return expert.recordings[:_MOST] or expert.episodes(
        "shown",
        lambda rng: expert.sampler.episodes(behaviour, _OF_A_POLICY, rng, until_success=_LINGER),
    )


def _demonstrations(
    layout: Layout, episodes: Sequence[Episode], anchors: Anchors, size: float
) -> list[Demonstration]:
    grips = layout.has_gripper
    openings = [
        layout.effector(each.states)[:, -1].astype(float) if grips else None for each in episodes
    ]
    widest = float(np.percentile(np.concatenate(openings), 98)) if grips else 0.0  # type: ignore[arg-type]
    poses = [anchors(each.states.astype(np.float64)) for each in episodes]
    if anchors.aimed is not None:  # the way to the goal is the one at the start
        for each in poses:
            each[:, FIRST_OBJECT:, 3:] = each[0, FIRST_OBJECT:, 3:]
    return [
        Demonstration(*each, size, widest, layout.object_count)
        for each in zip(poses, openings, strict=True)
    ]


def _has_goal(layout: Layout) -> bool:
    return layout.goal.size == layout.position_dim


def _anchors(layout: Layout) -> tuple[Anchors, list[bool]]:
    """Also, whether each has a rotation."""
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
